"""The grid that features and labels share. Frame `i` is centred on sample `i * hop_samples`."""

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
    return np.arange(frames) * hop_samples / RATE_HZ
