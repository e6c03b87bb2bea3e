"""The grid that features and labels share. Frame `i` is centred on sample `i * hop_samples`."""

from typing import NamedTuple

import numpy as np

RATE_HZ = 22050
HOP_SAMPLES = 384
LOWEST_PITCH = 24
PITCH_COUNT = 72
BINS_PER_SEMITONE = 3
HCQT_BINS = PITCH_COUNT * BINS_PER_SEMITONE
HARMONICS = 5


def frame_count(sample_count: int, hop_samples: int = HOP_SAMPLES) -> int:
    return 1 + sample_count // hop_samples


def frame_times_s(frames: int, hop_samples: int = HOP_SAMPLES) -> np.ndarray:
    return Grid(hop_samples=hop_samples).times_s(0, frames)


class Grid(NamedTuple):
    """Frames at any rate: frame `i` is centred on sample `i * hop_samples + shift_samples`."""

    rate_hz: int = RATE_HZ
    hop_samples: float = HOP_SAMPLES
    shift_samples: float = 0.0

    def times_s(self, first: int, stop: int) -> np.ndarray:
        return (np.arange(first, stop) * self.hop_samples + self.shift_samples) / self.rate_hz

    def nearest(self, times_s: np.ndarray) -> np.ndarray:
        """The number of the frame nearest each time; of two, the earlier."""
        return np.ceil((times_s * self.rate_hz - self.shift_samples) / self.hop_samples - 0.5).astype(np.int64)
