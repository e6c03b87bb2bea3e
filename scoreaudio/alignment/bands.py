"""The note detector's input: level-independent band magnitudes on the semitone grid of the recording's tuning."""

from functools import lru_cache

import numba
import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.timebase import HOP_SAMPLES, LOWEST_PITCH, RATE_HZ, frame_count

FRAME_S = HOP_SAMPLES / RATE_HZ
ROWS = 96  # semitones from LOWEST_PITCH, up to 8 kHz
CHANNELS = 5  # three narrow bands and one wide band per semitone, and the row's height
_FFT_FRAMES = 256
_EDGE_FRAMES = 8  # the filters' reach, lost at both ends of each transform
STRIDE_FRAMES = _FFT_FRAMES - 2 * _EDGE_FRAMES
_LEVEL_FRAMES = 171


def frame_powers(recording: Recording) -> np.ndarray:
    """The samples' variance around each frame."""
    powers = np.empty(frame_count(recording.sample_count), np.float32)
    for first in range(0, len(powers), 1024):
        count = min(1024, len(powers) - first)
        start = first * HOP_SAMPLES - HOP_SAMPLES // 2
        frames = recording.read(start, start + count * HOP_SAMPLES).reshape(count, -1)
        mean = frames @ np.full(HOP_SAMPLES, 1 / HOP_SAMPLES, np.float32)
        powers[first : first + count] = np.vecdot(frames, frames) / HOP_SAMPLES - mean**2
    return powers.clip(0)


def reference_levels(powers: np.ndarray) -> np.ndarray:
    """The amplitude that each frame is measured against: that of the seconds around it, but not that of silence."""
    window = np.hanning(_LEVEL_FRAMES)
    nearby = np.convolve(powers, window / window.sum())[_LEVEL_FRAMES // 2 :][: len(powers)]
    return np.sqrt(nearby + 1e-3 * powers.mean() + 1e-30).astype(np.float32)


def band_features(
    recording: Recording, tuning_cents: float, levels: np.ndarray, first_frame: int, strides: int
) -> np.ndarray:
    """Features of `strides * STRIDE_FRAMES` frames from `first_frame` on: float32 (frames, ROWS, CHANNELS)."""
    frames = strides * STRIDE_FRAMES
    start = (first_frame - _EDGE_FRAMES) * HOP_SAMPLES
    samples = recording.read(start, start + (frames + 2 * _EDGE_FRAMES) * HOP_SAMPLES)
    windows = np.lib.stride_tricks.sliding_window_view(samples, _FFT_FRAMES * HOP_SAMPLES)
    spectra = np.fft.rfft(windows[:: STRIDE_FRAMES * HOP_SAMPLES], norm="forward")
    # Folding a filtered spectrum onto _FFT_FRAMES bins samples the filter's output once per frame.
    first_bins, bounds, gains = _filters(tuning_cents)
    folded = np.zeros((strides, len(first_bins), _FFT_FRAMES), np.complex64)
    _fold(spectra.view(np.float32), first_bins, bounds, gains, folded.view(np.float32))
    bands = np.abs(np.fft.ifft(folded, out=folded))[..., _EDGE_FRAMES:-_EDGE_FRAMES]
    level = levels.take(np.arange(first_frame, first_frame + frames), mode="clip")
    bands *= (300 * _FFT_FRAMES / level).reshape(strides, 1, -1)
    bands += 1
    np.log(bands, out=bands)
    features = np.empty((frames, ROWS, CHANNELS), np.float32)
    _interleave(bands, features)
    return features


@lru_cache(maxsize=2)
def _filters(tuning_cents: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaussian responses end to end, each gain twice (for re and im), with their first bins and their bounds."""
    pitch = LOWEST_PITCH + np.arange(ROWS)[:, None] + np.array([-1 / 3, 0, 1 / 3, 0]) + tuning_cents / 100
    centre_hz = 440 * 2 ** ((pitch - 69) / 12)
    # The constant part of each width keeps low notes sharp in time.
    width_hz = np.hypot(centre_hz * [0.01, 0.01, 0.01, 0.02], [3.5, 3.5, 3.5, 12.0])
    bins_per_hz = _FFT_FRAMES * FRAME_S
    centre, width = centre_hz.ravel() * bins_per_hz, width_hz.ravel() * bins_per_hz
    first = np.maximum(centre - 3.2 * width, 1).astype(np.int64)
    lengths = (centre + 3.2 * width).astype(np.int64) - first
    bounds = np.r_[0, np.cumsum(lengths)]
    bins = np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], lengths)
    gains = np.exp(-0.5 * ((bins - np.repeat(centre, lengths)) / np.repeat(width, lengths)) ** 2)
    return 2 * first, 2 * bounds, np.repeat(gains.astype(np.float32), 2)


@numba.njit(cache=True, fastmath=True)
def _fold(spectra: np.ndarray, first_bins: np.ndarray, bounds: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    size = out.shape[2]
    for block in range(len(spectra)):
        for band in range(len(first_bins)):
            target = out[block, band]
            for at in range(bounds[band], bounds[band + 1], size):
                source, weights = spectra[block, first_bins[band] + at - bounds[band] :], gains[at:]
                for index in range(min(size, bounds[band + 1] - at)):
                    target[index] += source[index] * weights[index]


@numba.njit(cache=True, fastmath=True)
def _interleave(bands: np.ndarray, out: np.ndarray) -> None:
    for block in range(len(bands)):
        for frame in range(STRIDE_FRAMES):
            target = out[block * STRIDE_FRAMES + frame]
            for row in range(ROWS):
                for channel in range(CHANNELS - 1):
                    target[row, channel] = np.float32(0.5) * bands[block, row * (CHANNELS - 1) + channel, frame]
                target[row, CHANNELS - 1] = row * np.float32(1 / ROWS)
