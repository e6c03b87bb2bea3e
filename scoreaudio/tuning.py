"""How far a recording is tuned from A = 440 Hz."""

import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.timebase import RATE_HZ

_WINDOW_SAMPLES = 4096
_MAX_FRAMES = 192
_BAND_HZ = (120, 2500)
_FLOOR_BINS = 32


def estimate_tuning_cents(recording: Recording) -> float:
    """The recording's offset from equal temperament at 440 Hz, -50 to 50 cents; 0 if it has no tones.

    This is the circular mean of the spectral peaks in a bounded sample of frames.
    """
    count = int(np.clip(recording.sample_count // _WINDOW_SAMPLES, 1, _MAX_FRAMES))
    starts = np.linspace(0, max(recording.sample_count - _WINDOW_SAMPLES, 0), count).astype(int)
    frames = np.stack([recording.read(start, start + _WINDOW_SAMPLES) for start in starts])
    frames *= np.hanning(_WINDOW_SAMPLES).astype(np.float32)
    low, high = (hz * _WINDOW_SAMPLES // RATE_HZ for hz in _BAND_HZ)
    high -= (high - low) % _FLOOR_BINS
    level = np.log(np.abs(np.fft.rfft(frames)[:, low - 1 : high + 1]) + 1e-12)
    before, centre, after = level[:, :-2], level[:, 1:-1], level[:, 2:]
    floor = centre.reshape(count, -1, _FLOOR_BINS).mean(axis=2).repeat(_FLOOR_BINS, axis=1)
    peak = (centre > before) & (centre >= after) & (centre > floor + 1.5)
    if not peak.any():
        return 0.0
    offset = (before - after)[peak] / (2 * (before - 2 * centre + after)[peak])
    semitones = 12 * np.log2((np.nonzero(peak)[1] + low + offset) * RATE_HZ / _WINDOW_SAMPLES / 440)
    weight = (centre - floor - 1.5)[peak] * np.exp((centre - centre.max(axis=1, keepdims=True))[peak] / 2)
    return round(float(np.angle(weight @ np.exp(2j * np.pi * semitones)) * 50 / np.pi), 1)
