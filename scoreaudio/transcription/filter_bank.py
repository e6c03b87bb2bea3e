"""The note detector's input: level-independent band magnitudes on the semitone grid of the recording's tuning."""

from functools import lru_cache

import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.kernels import kernel
from scoreaudio.timebase import HOP_SAMPLES, LOWEST_PITCH, RATE_HZ, frame_count

FRAME_S = HOP_SAMPLES / RATE_HZ
ROWS = 96  # semitones from LOWEST_PITCH, up to 8 kHz
BANDS = 4  # for each semitone: three narrow ones and a wide one
ROW_HEIGHT = np.arange(ROWS, dtype=np.float32) / ROWS  # one more input, since timbre and resolution change with it
LARGEST_LOG_MAGNITUDE = 4.0  # ten times the level; only rumble reaches it
_LARGEST_MAGNITUDE = np.float32(np.exp(2 * LARGEST_LOG_MAGNITUDE))
_FFT_FRAMES = 256
_EDGE_FRAMES = 8  # the filters' reach, lost at both ends of each transform
STRIDE_FRAMES = _FFT_FRAMES - 2 * _EDGE_FRAMES
_LEVEL_FRAMES = 171
_BRIEF_SAMPLES = 48


def frame_powers(recording: Recording) -> np.ndarray:
    """The samples' power around each frame. It is their variance within 2 ms, in which rumble counts for little."""
    powers = np.empty(frame_count(recording.sample_count), np.float32)
    for first in range(0, len(powers), 1024):
        count = min(1024, len(powers) - first)
        start = first * HOP_SAMPLES - HOP_SAMPLES // 2
        samples = recording.read(start, start + count * HOP_SAMPLES)
        means = samples.reshape(-1, _BRIEF_SAMPLES) @ np.full(_BRIEF_SAMPLES, 1 / _BRIEF_SAMPLES, np.float32)
        frames, means = samples.reshape(count, -1), means.reshape(count, -1)
        powers[first : first + count] = np.vecdot(frames, frames) / HOP_SAMPLES - (means**2).mean(axis=1)
    return powers.clip(0)


def reference_levels(powers: np.ndarray) -> np.ndarray:
    """The amplitude that each frame is measured against: that of the seconds around it, but not that of silence."""
    window = np.hanning(_LEVEL_FRAMES)
    nearby = np.convolve(powers, window / window.sum())[_LEVEL_FRAMES // 2 :][: len(powers)]
    return np.sqrt(nearby + 1e-3 * powers.mean() + 1e-30).astype(np.float32)


def log_magnitudes(
    recording: Recording, tuning_cents: float, levels: np.ndarray, first_frame: int, strides: int
) -> np.ndarray:
    """The bands from `first_frame` on: float32 (strides, ROWS, BANDS, STRIDE_FRAMES)."""
    frames = strides * STRIDE_FRAMES
    start = (first_frame - _EDGE_FRAMES) * HOP_SAMPLES
    samples = recording.read(start, start + (frames + 2 * _EDGE_FRAMES) * HOP_SAMPLES)
    windows = np.lib.stride_tricks.sliding_window_view(samples, _FFT_FRAMES * HOP_SAMPLES)
    spectra = np.fft.rfft(windows[:: STRIDE_FRAMES * HOP_SAMPLES], norm="forward")
    # Folding a filtered spectrum onto _FFT_FRAMES bins samples the filter's output once per frame.
    first_bins, bounds, gains = _filters(tuning_cents)
    folded = np.zeros((strides, len(first_bins), _FFT_FRAMES), np.complex64)
    _fold(spectra.view(np.float32), first_bins, bounds, gains, folded.view(np.float32))
    np.fft.ifft(folded, out=folded)  # type: ignore[arg-type]
    level = levels.take(np.arange(first_frame, first_frame + frames), mode="clip").reshape(strides, -1)
    bands = np.empty((strides, len(first_bins), STRIDE_FRAMES), np.float32)
    _magnitudes(folded.view(np.float32), 300 * _FFT_FRAMES / level, bands)
    np.log(bands, out=bands)
    bands *= 0.5
    return bands.reshape(strides, ROWS, BANDS, STRIDE_FRAMES)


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


@kernel(fastmath=True)
def _fold(spectra: np.ndarray, first_bins: np.ndarray, bounds: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    size = out.shape[2]
    for block in range(len(spectra)):
        for band in range(len(first_bins)):
            target = out[block, band]
            for at in range(bounds[band], bounds[band + 1], size):
                source, weights = spectra[block, first_bins[band] + at - bounds[band] :], gains[at:]
                for index in range(min(size, bounds[band + 1] - at)):
                    target[index] += source[index] * weights[index]


@kernel(fastmath=True)
def _magnitudes(outputs: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    """One plus `gain` times the magnitude of each pair of values in `outputs`, without the edges."""
    for block in range(len(out)):
        for band in range(out.shape[1]):
            parts, target = outputs[block, band, 2 * _EDGE_FRAMES :], out[block, band]
            for frame in range(STRIDE_FRAMES):
                real, imaginary = parts[2 * frame], parts[2 * frame + 1]
                magnitude = np.float32(1) + gain[block, frame] * np.sqrt(real * real + imaginary * imaginary)
                target[frame] = min(magnitude, _LARGEST_MAGNITUDE)


def as_cells(magnitudes: np.ndarray) -> np.ndarray:
    """`log_magnitudes` as the network's input, (frames, ROWS, BANDS + 1)."""
    cells = magnitudes.transpose(0, 3, 1, 2).reshape(-1, ROWS, BANDS)
    return np.dstack([cells, np.broadcast_to(ROW_HEIGHT, cells.shape[:2])])
