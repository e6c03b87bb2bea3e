"""Whether two fingerprints hold one recording, given a place at which they seem to."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.fingerprint.landmarks import frequency_bins
from scoreaudio.timebase import RATE_HZ

TOLERANCE_SAMPLES = 128

_FASTEST = 1.045  # a copy that is 4% slower has an original that is 4.2% faster
_FEWEST_SHARED = 5
_SHARED_FRACTION = 0.4
_SHORTEST_OVERLAP_SAMPLES = 10 * RATE_HZ
_CONCLUSIVE_SHARED = 24  # in one stretch, whatever the rest does: it may lie beyond a gap, or have drifted
_HOPELESS_FRACTION = 0.25
_FITTED_BY_SPEED = 3


@dataclass(frozen=True)
class Landmarks:
    """A fingerprint, or several in a row, as signed integers."""

    samples: np.ndarray
    bins: np.ndarray

    @classmethod
    def of(cls, fingerprint: np.ndarray) -> "Landmarks":
        return cls(fingerprint["sample"].astype(np.int64), frequency_bins(fingerprint))

    @property
    def length_samples(self) -> int:
        return int(self.samples[-1] - self.samples[0])

    def nearest(self, samples: np.ndarray) -> np.ndarray:
        """The index of the landmark that lies nearest to each of the samples."""
        after = np.minimum(np.searchsorted(self.samples, samples), len(self.samples) - 1)
        before = np.maximum(after - 1, 0)
        return np.where(samples - self.samples[before] < self.samples[after] - samples, before, after)


def same_pitch(our_bins: np.ndarray, their_bins: np.ndarray, speed: np.ndarray | float) -> np.ndarray:
    """Whether both may be one frequency, rounded, if theirs is played `speed` times as fast."""
    return np.abs(their_bins - speed * our_bins) < 0.98


def agree(ours: Landmarks, theirs: Landmarks, our_first: int, their_first: int) -> bool:
    """Whether the two hold one recording, if three landmarks in a row, from these indices on, are the same.

    A line from our time to theirs is fitted to those three, and then to the shared landmarks of ever longer stretches.
    """
    shared, partners = our_first + np.arange(3), their_first + np.arange(3)
    shortest = min(_SHORTEST_OVERLAP_SAMPLES, ours.length_samples // 2, theirs.length_samples // 2)
    middle, reach, whole = our_first + 1, 4, False
    while not whole:
        slope, offset = _line(ours.samples[shared], theirs.samples[partners])
        stretch = np.arange(max(middle - reach, 0), min(middle + reach + 1, len(ours.samples)))
        reach, whole = 2 * reach, len(stretch) == len(ours.samples)
        expected = slope * ours.samples[stretch] + offset
        nearest = theirs.nearest(expected)
        hit = np.abs(theirs.samples[nearest] - expected) <= TOLERANCE_SAMPLES
        hit &= same_pitch(ours.bins[stretch], theirs.bins[nearest], 1 / slope)
        shared, partners = stretch[hit], nearest[hit]

        start, end = max(expected[0], theirs.samples[0]), min(expected[-1], theirs.samples[-1])
        overlapping = np.count_nonzero(hit | ((start <= expected) & (expected <= end)))
        if len(shared) < max(3, _HOPELESS_FRACTION * overlapping) or not 1 / _FASTEST < slope < _FASTEST:
            return False
        # A free choice of speed lines up a few landmarks of any two performances, so those do not count.
        evidence = len(shared) - _FITTED_BY_SPEED * (abs(slope - 1) * (end - start) > TOLERANCE_SAMPLES)
        fewest = _FEWEST_SHARED if whole and end - start >= shortest else _CONCLUSIVE_SHARED
        enough = len(shared) >= fewest and evidence >= _SHARED_FRACTION * overlapping
        if enough and _pitch_follows_speed(ours.bins[shared], theirs.bins[partners], 1 / slope):
            return True
    return False


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Slope and offset by least squares, in a fraction of the time that `np.polyfit` takes."""
    mean_x, mean_y = x.sum() / len(x), y.sum() / len(y)
    centred = x - mean_x
    slope = centred @ (y - mean_y) / (centred @ centred)
    return slope, mean_y - slope * mean_x


def _pitch_follows_speed(our_bins: np.ndarray, their_bins: np.ndarray, speed: float) -> bool:
    """Whether about half as many notes have changed their bin as the speed predicts, or more. Tempo changes none."""
    # A note that returns is rounded in the same way again, and so counts once.
    ours, theirs = np.unique([our_bins, their_bins], axis=1)
    predicted = np.minimum(abs(speed - 1) * ours, 1).sum()
    return bool(np.count_nonzero(ours != theirs) >= predicted / 2 - 1)
