"""The moments at which a recording's loudness peaks, each with the strongest frequency there."""

from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.timebase import RATE_HZ

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

LANDMARK = np.dtype([("sample", "u4"), ("frequency_hz", "u2")])

# Stored fingerprints depend on these five.
_STEP_SAMPLES = 32
_SMOOTHING_STEPS = 63
_PEAK_REACH_STEPS = 128
_SPECTRUM_SAMPLES = 1024
_BINS = slice(4, 140)  # 86 Hz to 3 kHz, which every codec and rate keeps

_BLOCK_SAMPLES = 2**20


def fingerprint(recording: "Recording") -> np.ndarray:
    """`LANDMARK` rows in order of time, about two a second."""
    end = (recording.sample_count // _STEP_SAMPLES + _SMOOTHING_STEPS) * _STEP_SAMPLES
    blocks = (recording.read(start, min(start + _BLOCK_SAMPLES, end)) for start in range(0, end, _BLOCK_SAMPLES))
    steps = (block.reshape(-1, _STEP_SAMPLES) for block in blocks)
    energy = np.concatenate([np.einsum("ij,ij->i", step, step) for step in steps])
    loudness = np.convolve(energy, np.hanning(_SMOOTHING_STEPS).astype(np.float32), "same")
    centres = _peaks(loudness) * _STEP_SAMPLES

    landmarks = np.zeros(len(centres), LANDMARK)
    landmarks["sample"] = centres
    window, half = np.hanning(_SPECTRUM_SAMPLES).astype(np.float32), _SPECTRUM_SAMPLES // 2
    for first in range(0, len(centres), 512):
        frames = np.array([recording.read(at - half, at + half) for at in centres[first : first + 512].tolist()])
        strongest = np.abs(np.fft.rfft(frames * window)[:, _BINS]).argmax(axis=1) + _BINS.start
        landmarks["frequency_hz"][first : first + 512] = strongest * RATE_HZ // _SPECTRUM_SAMPLES
    return landmarks


def frequency_bins(landmarks: np.ndarray) -> np.ndarray:
    """The bin of the spectrum that each frequency stands for. The true frequency lies within half a bin of it."""
    return np.rint(landmarks["frequency_hz"] * (_SPECTRUM_SAMPLES / RATE_HZ)).astype(np.int64)


def _peaks(loudness: np.ndarray) -> np.ndarray:
    """Indices of the values that are the largest within reach, and no more than 50 dB below the largest of all."""
    highest = np.pad(loudness, _PEAK_REACH_STEPS)
    width = 1
    while width <= _PEAK_REACH_STEPS:
        highest = np.maximum(highest[:-width], highest[width:])
        width *= 2
    peaks = np.flatnonzero((loudness >= highest[: len(loudness)]) & (loudness > 1e-5 * loudness.max()))
    return peaks[np.diff(peaks, prepend=-_PEAK_REACH_STEPS) >= _PEAK_REACH_STEPS]
