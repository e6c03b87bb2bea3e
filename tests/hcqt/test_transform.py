import tracemalloc

import librosa
import numpy as np
import pytest

from scoreaudio.audio import Recording
from scoreaudio.errors import ScoreAudioError
from scoreaudio.hcqt import hcqt, hcqt_blocks

pytestmark = pytest.mark.filterwarnings("ignore:n_fft=.* is too large")

TIME = np.arange(70001) / 22050
NOISE = np.random.default_rng(0).normal(0, 0.1, len(TIME))
SIGNALS = {
    "noise": NOISE,
    "bass": np.cumsum(NOISE) / 50,
    "rumble": NOISE / 100 + 0.3 + 0.5 * np.sin(2 * np.pi * 12 * TIME),
    "tone": np.sin(2 * np.pi * 440 * TIME),
    "clicks": np.arange(len(TIME)) % 9001 == 77,
    "quiet": NOISE / 3000,
    "loud": 64 * np.sin(2 * np.pi * 33 * TIME),
    "one frame": NOISE[:301],
    "whole hops": NOISE[:768],
}


def librosa_hcqt(samples, tuning_cents, hop):
    lowest_hz = librosa.note_to_hz("C1") * 2 ** ((tuning_cents / 100 - 1 / 3) / 12)
    frames = 1 + len(samples) // hop

    def cqt(signal, from_hz, octaves, halvings=0):
        options = {"sr": 22050 / 2**halvings, "hop_length": hop >> halvings, "bins_per_octave": 36, "tuning": 0.0}
        return np.abs(librosa.cqt(signal, fmin=from_hz, n_bins=36 * octaves, **options))[:, :frames]

    one, three = cqt(samples, lowest_hz, 8), cqt(samples, 3 * lowest_hz, 6)
    # Up to 0.11, as for the paper, librosa halved the rate after every octave. Later ones wait an octave at harmonic 5.
    five = []
    for halvings in range(6):
        five.insert(0, cqt(samples, 5 * lowest_hz * 2 ** (5 - halvings), 1, halvings))
        samples = librosa.resample(samples, orig_sr=2, target_sr=1, scale=True)
    return np.stack([one[:216], one[36:252], three, one[72:], np.concatenate(five)]).T


@pytest.mark.parametrize(
    ("name", "tuning_cents", "hop"),
    [
        *zip(SIGNALS, [0, 50, -50, 14, -31.7, 8, 0, 3, -3], [384] * 9, strict=True),
        *(("noise", 6, hop) for hop in [128, 512, 2176, 16384]),
    ],
)
def test_equals_librosa(name, tuning_cents, hop):
    samples = SIGNALS[name].astype(np.float32)
    ours, theirs = (
        hcqt(Recording.from_samples(samples, 22050), tuning_cents, hop),
        librosa_hcqt(samples, tuning_cents, hop),
    )
    assert (ours.shape, ours.dtype) == ((1 + len(samples) // hop, 216, 5), np.float16)
    assert np.linalg.norm(ours - theirs) < 0.002 * np.linalg.norm(theirs)


@pytest.mark.parametrize("block_frames", [1, 7, 16, 100, 10_000])
def test_any_block_size_gives_the_same_values(block_frames):
    recording = Recording.from_samples(NOISE, 22050)
    blocks = list(hcqt_blocks(recording, 10, block_frames=block_frames))
    assert max(map(len, blocks)) <= block_frames
    np.testing.assert_array_equal(np.concatenate(blocks), hcqt(recording, 10))


def test_values_beyond_float16_stop_at_its_ends():
    assert hcqt(Recording.from_samples(SIGNALS["tone"] * 1e20, 22050), 0).max() == np.finfo(np.float16).max
    assert not hcqt(Recording.from_samples(NOISE * 1e-20, 22050), 0).any()


def test_memory_does_not_grow_with_the_recording():
    hcqt(Recording.from_samples(NOISE, 22050), 0)
    peaks = []
    for repeats in (10, 100):
        recording = Recording.from_samples(np.tile(NOISE, repeats), 22050)
        tracemalloc.start()
        assert sum(map(len, hcqt_blocks(recording, 0))) == 1 + recording.sample_count // 384
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(("tuning_cents", "hop", "message"), [(0, 2205, "2176"), (0, 0, "128"), (70, 384, "cents")])
def test_impossible_settings_are_refused(tuning_cents, hop, message):
    with pytest.raises(ScoreAudioError, match=message):
        hcqt(Recording.from_samples(NOISE, 22050), tuning_cents, hop)
