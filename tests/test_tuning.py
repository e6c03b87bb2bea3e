import numpy as np
import pytest

from scoreaudio.audio import Recording, open_recording
from scoreaudio.tuning import estimate_tuning_cents

TIME = np.arange(20 * 22050) / 22050


def melody(cents, vibrato_cents=0.0):
    pitch = np.random.default_rng(0).integers(52, 76, 30)[(TIME * 1.5).astype(int)]
    pitch = pitch + (cents + vibrato_cents * np.sin(2 * np.pi * 5.7 * TIME)) / 100
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / 22050
    return 0.1 * sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 7))


def miss_cents(samples, cents):
    found = estimate_tuning_cents(Recording.from_samples(samples, 22050))
    assert -50 <= found <= 50
    return abs((found - cents + 50) % 100 - 50)


@pytest.mark.parametrize("cents", [-49, -20, 0, 33, 50])
def test_steady_tones(cents):
    assert miss_cents(melody(cents), cents) < 2.5


@pytest.mark.parametrize("vibrato_cents", [30, 60, 80, 110])
def test_wide_vibrato_does_not_pull_towards_its_extremes(vibrato_cents):
    assert miss_cents(melody(17, vibrato_cents), 17) < 9


def test_noise_and_hum_around_and_under_the_music():
    music = np.r_[np.zeros(2 * len(TIME)), melody(-12)]
    time = np.arange(len(music)) / 22050
    hum = 0.02 * sum(np.sin(2 * np.pi * 60 * harmonic * time) / harmonic for harmonic in range(1, 9))
    assert miss_cents(music + hum + np.random.default_rng(1).normal(0, 0.1, len(music)), -12) < 3


def test_one_held_tone_and_a_very_short_one():
    tone = np.sin(2 * np.pi * 440 * 2 ** (21 / 1200) * TIME)
    assert miss_cents(tone, 21) < 1
    assert miss_cents(tone[:4000], 21) < 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [np.zeros(30000), [0.5], []])
def test_no_tones_give_no_offset(samples):
    assert estimate_tuning_cents(Recording.from_samples(samples, 22050)) == 0


@pytest.mark.parametrize(("song", "cents"), [(18, 8), (19, 6), (22, 14)])
def test_close_to_the_authors_values(real_data, song, cents):
    with open_recording(real_data / f"datasets/swd/01_RawData/audio_wav/Schubert_D911-{song}_HU33.wav") as recording:
        assert estimate_tuning_cents(recording) == pytest.approx(cents, abs=3)
