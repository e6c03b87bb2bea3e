"""Recognise another copy of a recording: in another format, at another rate or gain, with another lead-in, or in part.

A fingerprint lists landmarks: the moments at which the loudness peaks, each with the strongest frequency there. Copies
have the same landmarks to a few milliseconds, which two performances do not.
"""

from collections.abc import Sequence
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
_GAP_UNIT_SAMPLES = 512
_TOLERANCE_SAMPLES = 128
_FEWEST_SHARED = 5
_SHARED_FRACTION = 0.4
_SHORTEST_OVERLAP_SAMPLES = 10 * RATE_HZ
_MOST_HITS_PER_KEY = 64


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


def _peaks(loudness: np.ndarray) -> np.ndarray:
    """Indices of the values that are the largest within reach, and no more than 50 dB below the largest of all."""
    highest = np.pad(loudness, _PEAK_REACH_STEPS)
    width = 1
    while width <= _PEAK_REACH_STEPS:
        highest = np.maximum(highest[:-width], highest[width:])
        width *= 2
    peaks = np.flatnonzero((loudness >= highest[: len(loudness)]) & (loudness > 1e-5 * loudness.max()))
    return peaks[np.diff(peaks, prepend=-_PEAK_REACH_STEPS) >= _PEAK_REACH_STEPS]


def find_copies(firsts: Sequence[np.ndarray], seconds: Sequence[np.ndarray]) -> set[tuple[int, int]]:
    """All `(i, j)` where the fingerprints `firsts[i]` and `seconds[j]` share a stretch of one recording.

    The time grows with the number of landmarks, not with the number of pairs.
    """
    if not len(firsts) or not len(seconds):
        return set()
    keys = [_keys(landmarks) for landmarks in seconds]
    owners = np.repeat(np.arange(len(seconds)), [len(own) for own in keys])
    samples = np.concatenate([landmarks["sample"][: len(own)] for landmarks, own in zip(seconds, keys, strict=True)])
    index = np.concatenate(keys)
    order = np.argsort(index, kind="stable")
    index = index[order]

    copies = set()
    for i, landmarks in enumerate(firsts):
        own_keys, rarest = np.unique(_keys(landmarks), return_index=True)
        low, high = np.searchsorted(index, own_keys, "left"), np.searchsorted(index, own_keys, "right")
        # Where a key is very common, a few such keys are enough to find the recordings that have them.
        common = np.flatnonzero(high - low > _MOST_HITS_PER_KEY)
        high[common[_MOST_HITS_PER_KEY:]] = low[common[_MOST_HITS_PER_KEY:]]
        counts = high - low
        hits = order[np.repeat(high - np.cumsum(counts), counts) + np.arange(counts.sum())]
        lags = samples[hits].astype(np.int64) - np.repeat(landmarks["sample"][rarest], counts)
        for j, lag in _likeliest_lags(owners[hits], lags):
            if _agree(landmarks, seconds[j], lag):
                copies.add((i, j))
    return copies


def _keys(landmarks: np.ndarray) -> np.ndarray:
    """For each landmark but the last two: its frequency, those of the next two, and the two gaps, as one number."""
    gaps = np.minimum(np.diff(landmarks["sample"]) // _GAP_UNIT_SAMPLES, 4095).astype(np.int64)
    hz = landmarks["frequency_hz"].astype(np.int64)
    return hz[:-2] << 48 | hz[1:-1] << 36 | hz[2:] << 24 | gaps[:-1] << 12 | gaps[1:]


def _likeliest_lags(owners: np.ndarray, lags: np.ndarray) -> list[tuple[int, int]]:
    """For each owner, the lag that most of its other lags lie close to."""
    places = np.sort(owners * 2**34 + lags + 2**33)
    votes = np.searchsorted(places, places + _TOLERANCE_SAMPLES, "right") - np.arange(len(places))
    ranked = np.argsort(-votes, kind="stable")
    best = ranked[np.unique(places[ranked] // 2**34, return_index=True)[1]]
    return [(place // 2**34, place % 2**34 - 2**33) for place in places[best + votes[best] // 2].tolist()]


def _agree(first: np.ndarray, second: np.ndarray, lag_samples: int) -> bool:
    """Whether enough landmarks coincide where the two overlap, when `first` is moved later by the lag."""
    ours, theirs = first["sample"].astype(np.int64) + lag_samples, second["sample"].astype(np.int64)
    start, end = max(ours[0], theirs[0]), min(ours[-1], theirs[-1])
    if end - start < min(_SHORTEST_OVERLAP_SAMPLES, np.ptp(ours) // 2, np.ptp(theirs) // 2):
        return False
    nearest = np.minimum(np.searchsorted(theirs, ours - _TOLERANCE_SAMPLES), len(theirs) - 1)
    on_time = np.abs(theirs[nearest] - ours) <= _TOLERANCE_SAMPLES
    shared = np.count_nonzero(on_time & (second["frequency_hz"][nearest] == first["frequency_hz"]))
    overlapping = np.count_nonzero((start <= ours) & (ours <= end))
    return bool(shared >= max(_FEWEST_SHARED, _SHARED_FRACTION * overlapping))
