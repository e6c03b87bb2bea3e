import numpy as np
import pytest
import soundfile
import soxr
from small_corpus import written_notes

from scoreaudio.audio import Recording, open_recording
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.fingerprint import LANDMARK, find_copies, fingerprint
from scoreaudio.timebase import RATE_HZ


def same_recording(first, second):
    return find_copies([first], [second]) == {(0, 0)}


def landmarks_of(samples):
    return fingerprint(Recording.from_samples(samples, RATE_HZ))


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
