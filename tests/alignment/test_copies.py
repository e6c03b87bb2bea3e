import numpy as np
import pytest
import soxr
from made_up import later, perform, recording_of, silence

from scoreaudio.alignment import find_offset_s
from scoreaudio.alignment.copies import fit_copy
from scoreaudio.alignment.listening import listen
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import AlignmentError
from scoreaudio.timebase import RATE_HZ


def at_speed(notes, speed):
    return soxr.resample(synthesize(notes), RATE_HZ * speed, RATE_HZ)


@pytest.mark.parametrize("offset_s", [3.217, 0.0, -1.84])
def test_the_offset_of_another_copy_is_found(truth, offset_s):
    assert find_offset_s(truth, recording_of(later(truth, offset_s))) == pytest.approx(offset_s, abs=0.01)


def test_a_copy_with_a_gap_has_no_one_offset(truth):
    with_gap = np.r_[truth[truth["measure"] < 7], later(truth[truth["measure"] >= 7], 2)]
    with pytest.raises(AlignmentError, match="no single shift"):
        find_offset_s(truth, recording_of(with_gap))


@pytest.mark.parametrize("speed", [0.96, 0.99, 1.003, 1.04])
def test_speed_and_pitch_are_found(truth, speed):
    listening = listen(recording_of(silence(1), at_speed(truth, speed)))
    fit = fit_copy(truth, listening)
    assert fit.moved(truth)["start"] == pytest.approx(1 + np.sort(truth["start"]) / speed, abs=0.02)
    assert 100 * fit.semitones + listening.tuning_cents == pytest.approx(1200 * np.log2(speed), abs=5)


@pytest.mark.parametrize("jump_s", [0.4, 6, -0.4, -3])
def test_a_gap_or_cut_is_found(truth, jump_s):
    samples, at_s = synthesize(truth), 11
    rest = samples[round((at_s - min(jump_s, 0)) * RATE_HZ) :]
    fit = fit_copy(truth, listen(recording_of(samples[: at_s * RATE_HZ], silence(max(jump_s, 0)), rest)))
    assert fit.offsets_s == pytest.approx([0, jump_s], abs=0.02)
    assert fit.seams_s.tolist() == [pytest.approx([at_s, at_s - min(jump_s, 0)], abs=1)]
    assert (len(fit.moved(truth)) < len(truth)) >= (jump_s < -1)


def test_the_last_two_fifths_are_found(truth):
    samples = synthesize(truth)
    first = int(0.6 * len(samples))
    assert find_offset_s(truth, recording_of(samples[first:])) == pytest.approx(-first / RATE_HZ, abs=0.02)


def test_what_is_no_copy_is_refused_with_the_cause(score, truth, other_music):
    others = [("another performance", perform(score, seed=seed)) for seed in (5, 6, 7)]
    for cause, sound in *others, ("another p", other_music), ("speed differs by [+]6.0%", at_speed(truth, 1.06)):
        with pytest.raises(AlignmentError, match=cause):
            fit_copy(truth, listen(recording_of(sound)))


def test_a_few_chords_in_common_make_no_copy(truth, other_music):
    with pytest.raises(AlignmentError, match="another p"):
        fit_copy(truth, listen(recording_of(other_music, truth[truth["start"] < 4])))
