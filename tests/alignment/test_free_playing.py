"""What performers do and scores do not say: fermatas, rolls, pauses, and music that goes on after the score."""

import numpy as np
import pytest
from made_up import later, noise, perform, recording_of, share_found, share_masked, silence, write_score

from scoreaudio.alignment import align_score
from scoreaudio.audio import open_recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import AlignmentError
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ


def with_bars(path, score_path, before=(), after=()):
    """The kern score at `score_path`, with further lines at both ends."""
    lines = score_path.read_text().splitlines()
    path.write_text("\n".join([*lines[:2], *before, *lines[2:-2], *after, *lines[-2:], ""]))
    return read_score(path)


@pytest.fixture
def short_piece(tmp_path):
    write_score(tmp_path / "short.krn", 6)
    return tmp_path / "short.krn"


def test_a_fading_fermata_over_rumble_keeps_its_length_and_stays_valid(score, truth):
    at_s = truth["start"][truth["measure"] == 7][0]
    played = np.r_[truth[truth["measure"] < 7], later(truth[truth["measure"] >= 7], 3)]
    held = np.abs(truth["end"] - at_s) < 0.01
    played["end"][held] += 3
    samples = synthesize(played)
    rumble = np.convolve(noise(len(samples) / RATE_HZ + 1), np.hanning(900), "same")[: len(samples)]
    found = align_score(score, recording_of(samples + rumble * samples.std() / rumble.std()))

    assert share_found(played, found.notes) > 0.97
    assert np.count_nonzero((found.notes["start"] < at_s) & (found.notes["end"] > at_s + 2)) == held.sum()
    assert not len(found.masked)
    assert found.trust > 0.9


def test_each_note_of_a_slowly_rolled_chord_gets_its_own_onset(tmp_path, short_piece):
    score = with_bars(tmp_path / "rolled.krn", short_piece, before=["=0\t=0", "1C 1G 1e\t1b- 1dd 1ff#"])
    played = later(perform(score), 1)
    played["start"][:6] += np.linspace(-0.5, 0.5, 6)

    assert share_found(played[:6], align_score(score, recording_of(played)).notes) == 1


def test_repeated_closing_chords_do_not_slip_into_the_silence(tmp_path, short_piece):
    bars = [line for bar in range(7, 12) for line in (f"={bar}\t={bar}", "4C 4G\t4e 4cc", "2.r\t2.r")]
    score = with_bars(tmp_path / "closing.krn", short_piece, after=bars)
    played = perform(score)
    found = align_score(score, recording_of(played, silence(6)))

    assert len(found.notes) == len(played)
    assert share_found(played, found.notes) == 1


@pytest.mark.parametrize("pause_s", [1.5, 4, 15])
def test_a_soloist_may_pause_anywhere(tmp_path, pause_s):
    rng = np.random.default_rng(0)
    melody = [f"{rng.choice([4, 8, 8])}{rng.choice(['g', 'a', 'b', 'cc', 'dd', 'ee', 'ff#'])}" for _ in range(40)]
    (tmp_path / "solo.krn").write_text("\n".join(["**kern", *melody, "*-", ""]))
    score = read_score(tmp_path / "solo.krn")
    first, second = np.split(perform(score), [21])
    found = align_score(score, recording_of(np.r_[first, later(second, pause_s)]))

    assert share_found(np.r_[first, later(second, pause_s)], found.notes) == 1
    assert found.notes["end"][20] < first["end"][-1] + 0.4
    assert not len(found.masked)


def test_an_excerpt_starts_at_its_own_tempo(tmp_path):
    score = write_score(tmp_path / "long.krn", 30)
    played = perform(score)
    for first_s in 13.1, 21.7, 30.4:
        found = align_score(score, recording_of(synthesize(played)[int(first_s * RATE_HZ) :][: 12 * RATE_HZ]))
        assert share_found(found.notes[found.notes["start"] > 0.1], later(played, -first_s)) == 1


def test_earlier_bars_are_not_laid_over_what_follows_the_score(score, truth, other_music):
    varied = perform(score, range(9))
    varied["pitch"][::9] += 2
    end_s = truth["end"].max()
    found = align_score(score, recording_of(truth, varied, other_music, other_music))

    assert found.bar_runs() == [(1, 12)]
    assert share_masked(found, end_s + 2, end_s + 35) == 1
    assert found.trust < 0.5


def test_a_da_capo_that_the_score_lacks_is_followed_although_applause_comes_after(tmp_path):
    score = write_score(tmp_path / "aria.krn", 20)
    played = perform(score, [*range(20), *range(9)])
    found = align_score(score, recording_of(played, silence(1), noise(20)))

    assert found.bar_runs() == [(1, 20), (1, 9)]
    assert share_found(played, found.notes) > 0.97


def test_bars_that_differ_are_masked_although_they_stand_elsewhere_in_the_score(tmp_path):
    score = write_score(tmp_path / "long.krn", 26)
    played = perform(score, [*range(12), *range(1, 9), *range(20, 26)])
    found = align_score(score, recording_of(played))
    twice = played[played["repeat_pass"] == 2]

    assert found.bars["repeat_pass"].max() == 1
    assert share_masked(found, twice["start"].min(), twice["end"].max()) > 0.9


@pytest.mark.parametrize("seed", range(20, 28))
def test_a_clip_of_another_piece_with_the_same_notes_is_refused(tmp_path, seed):
    score, other = write_score(tmp_path / "long.krn", 120), write_score(tmp_path / "other.krn", 7, seed=seed)

    with pytest.raises(AlignmentError, match="another piece"):
        align_score(score, recording_of(perform(other)))


def test_real_recordings_stay_valid_and_are_refused_for_the_next_score(real_data):
    cases = sorted(path.parent for path in (real_data / "bench/real").rglob("audio.*"))
    assert cases
    scores = [read_score(min(case.glob("score.*"))) for case in cases]
    for case, score, wrong in zip(cases, scores, scores[5:] + scores[:5], strict=True):
        with open_recording(next(case.glob("audio.*"))) as recording:
            found, opening = align_score(score, recording), recording.read(0, 20 * RATE_HZ)
        assert found.trust > 0.85, case.name
        assert share_masked(found, found.notes["start"][0], found.notes["end"].max()) < 0.03, case.name
        with pytest.raises(AlignmentError):
            align_score(wrong, recording_of(opening))
