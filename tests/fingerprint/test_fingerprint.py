from itertools import product

import numpy as np
import pytest
import soundfile
import soxr
from small_corpus import written_notes

from scoreaudio.audio import Recording, open_recording
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.fingerprint import LANDMARK, copies, find_copies, fingerprint
from scoreaudio.timebase import RATE_HZ


def same_recording(first, second):
    return find_copies([first], [second]) == {(0, 0)}


def landmarks_of(samples):
    return fingerprint(Recording.from_samples(samples, RATE_HZ))


def faster(samples, percent):
    return soxr.resample(samples, RATE_HZ * (1 + percent / 100), RATE_HZ)


def each_alone(prints):
    return {(i, i) for i in range(len(prints))}


@pytest.fixture(scope="module")
def samples():
    return synthesize(with_rubato(written_notes(1, 20), 1))


@pytest.mark.parametrize(("suffix", "rate_hz"), [(".mp3", 44100), (".flac", 8000), (".wav", 48000)])
def test_a_copy_with_another_format_gain_and_lead_in_is_recognised(samples, tmp_path, suffix, rate_hz):
    soundfile.write(
        tmp_path / f"copy{suffix}", soxr.resample(np.r_[np.zeros(12345), samples / 3], RATE_HZ, rate_hz), rate_hz
    )
    assert same_recording(landmarks_of(samples), fingerprint(open_recording(tmp_path / f"copy{suffix}")))


def test_an_excerpt_is_a_copy_but_the_next_excerpt_is_not(samples):
    whole, first, second = map(landmarks_of, (samples, samples[: 10 * RATE_HZ], samples[10 * RATE_HZ :]))
    assert find_copies([first, second], [whole, second]) == {(0, 0), (1, 0), (1, 1)}


def test_another_performance_is_not_a_copy(samples):
    assert not same_recording(landmarks_of(samples), landmarks_of(synthesize(with_rubato(written_notes(1, 20), 2))))


def test_another_piece_in_the_same_strict_rhythm_is_not_a_copy():
    prints = [landmarks_of(synthesize(written_notes(seed, 10))) for seed in range(6)]
    assert find_copies(prints, prints) == {(i, i) for i in range(6)}


def test_silence_and_absent_audio_match_nothing(samples):
    prints = [np.zeros(0, LANDMARK), landmarks_of(np.zeros(100)), landmarks_of(samples)]
    assert find_copies(prints, prints) == {(2, 2)}
    assert find_copies([], prints) == find_copies(prints, prints[:2]) == set()


def test_every_one_of_many_copies_is_found(samples):
    assert len(find_copies([landmarks_of(samples)], [landmarks_of(samples)] * 200)) == 200


@pytest.mark.parametrize("percent", [-4, -2.5, -1, -0.1, 0.1, 0.3, 1.5, 4])
def test_a_copy_at_another_speed_is_recognised_from_either_side(samples, percent):
    prints = [landmarks_of(samples), landmarks_of(faster(samples, percent))]
    assert find_copies(prints, prints) == set(product((0, 1), repeat=2))


def test_a_faster_copy_may_be_trimmed_filtered_and_encoded_as_well(samples, tmp_path):
    dull = np.convolve(faster(samples, 3)[5 * RATE_HZ : 17 * RATE_HZ], np.hanning(9) / 8)
    soundfile.write(tmp_path / "copy.mp3", dull, RATE_HZ)
    assert same_recording(landmarks_of(samples), fingerprint(open_recording(tmp_path / "copy.mp3")))


def test_a_slower_copy_with_several_gaps_is_recognised():
    whole = synthesize(with_rubato(written_notes(3, 80), 3))
    gapped = np.concatenate([np.r_[part, np.zeros(9000)] for part in np.array_split(whole, 4)])
    assert same_recording(landmarks_of(whole), landmarks_of(faster(gapped, -2)))


def test_a_speed_far_past_the_limit_is_not_looked_for(samples):
    assert not same_recording(landmarks_of(samples), landmarks_of(faster(samples, 8)))


def test_many_short_performances_of_one_piece_stay_apart():
    prints = [landmarks_of(synthesize(with_rubato(written_notes(1, 10), seed))) for seed in range(60)]
    assert find_copies(prints, prints) == each_alone(prints)


def test_another_strict_tempo_at_the_same_pitch_is_not_a_copy():
    prints = []
    for stretch in 0.97, 1.0, 1.02:
        notes = written_notes(1, 20)
        notes["start"] *= stretch
        notes["end"] *= stretch
        prints.append(landmarks_of(synthesize(notes)))
    assert find_copies(prints, prints) == each_alone(prints)


def test_a_crowd_of_similar_performances_neither_hides_a_copy_nor_is_tried_in_full(samples, monkeypatch):
    original = landmarks_of(samples)
    crowd = np.tile(original, (500, 1))
    crowd["sample"] += np.random.default_rng(0).integers(0, 1500, crowd.shape, dtype="u4")
    tried, agree = [], copies.agree
    monkeypatch.setattr(copies, "agree", lambda *pair: tried.append(pair) or agree(*pair))
    assert find_copies([landmarks_of(faster(samples, 2))], [*crowd, original]) == {(0, 500)}
    assert len(tried) < 20


def test_real_recordings_are_known_at_another_speed_and_told_from_each_other(real_data):
    originals, changed = [], []
    for number, path in enumerate(sorted((real_data / "bench/cases").glob("*/*/audio.flac"))):
        with open_recording(path) as recording:
            originals.append(fingerprint(recording))
            changed.append(landmarks_of(faster(recording.read(3 * RATE_HZ, 23 * RATE_HZ), number % 9 - 4)))
    assert originals
    assert find_copies(changed, originals) == each_alone(originals)


@pytest.mark.parametrize("seed", range(8))
def test_a_refrain_that_returns_exactly_does_not_lead_the_search_astray(seed):
    rng = np.random.default_rng(seed)
    gaps, bins = rng.integers(5000, 20000, (8, 40)), rng.integers(10, 60, (8, 40))
    gaps[:, :20], bins[:, :20] = gaps[0, :20], bins[0, :20] // 2
    rondo = np.zeros(gaps.size, LANDMARK)
    rondo["sample"], rondo["frequency_hz"] = np.cumsum(gaps), bins.ravel() * RATE_HZ // 1024
    prints = [rondo, rondo[130:]]
    assert find_copies(prints, prints) == set(product((0, 1), repeat=2))
