"""Find the copies among many fingerprints, through an index of triples: three landmarks in a row."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scoreaudio.fingerprint.agreement import TOLERANCE_SAMPLES, Landmarks, agree, same_pitch

MATCHING_VERSION = 2  # raised when the same fingerprints give other copies, so that built folders are searched again

_SPEEDS = np.linspace(0.96, 1.04, 9)[:, None]  # at which a triple is looked up
_BINS_PER_CELL = 2
_SPAN_CELL = 0.06  # in the logarithm of a triple's length
_RHYTHM_STEPS = 2**12
_NEIGHBOURS = np.r_[-6:0, 3:9]  # counted from a triple's first landmark
_FEWEST_NEIGHBOURS = 2
_TRACK_SAMPLES = 2**34  # the room for each fingerprint on the index's one time axis

# These bound the work for one fingerprint, however many others resemble it.
_HITS_PER_LANDMARK = 8
_FEWEST_HITS = 2**13
_MOST_BARE_TRIPLES = 64  # without a fourth landmark in a row
_MOST_FAILURES = 8
_MOST_FAILURES_PER_PAIR = 3


def find_copies(firsts: Sequence[np.ndarray], seconds: Sequence[np.ndarray]) -> set[tuple[int, int]]:
    """All `(i, j)` where the fingerprints `firsts[i]` and `seconds[j]` share a stretch of one recording.

    Their speeds may differ by 4%. The work for each fingerprint is bounded, however many others there are.
    """
    if not len(firsts) or not len(seconds):
        return set()
    index = _Index(seconds)
    return {(i, j) for i, first in enumerate(firsts) for j in index.copies_of(Landmarks.of(first))}


class _Index:
    def __init__(self, fingerprints: Sequence[np.ndarray]) -> None:
        self._fingerprints = fingerprints
        counts = [len(fingerprint) for fingerprint in fingerprints]
        self._starts = np.cumsum(counts) - counts
        self._owners = np.repeat(np.arange(len(counts)), counts)
        joined = Landmarks.of(np.concatenate(fingerprints))
        self._all = Landmarks(joined.samples + self._owners * _TRACK_SAMPLES, joined.bins)
        triples = np.flatnonzero(self._owners[:-2] == self._owners[2:])
        keys = (_cells(self._all, 1.0) + _rhythms(self._all))[triples]
        order = np.argsort(keys)
        self._keys, self._triples = keys[order], triples[order]

    def copies_of(self, ours: Landmarks) -> set[int]:
        our_triples, their_triples = _likeliest(ours, self._all, self._look_up(ours)).T
        owners = self._owners[their_triples]
        their_triples = their_triples - self._starts[owners]
        copies: set[int] = set()
        failures: Counter[int] = Counter()
        for owner, our_first, their_first in np.c_[owners, our_triples, their_triples].tolist():
            if owner in copies or failures[owner] == _MOST_FAILURES_PER_PAIR:
                continue
            if agree(ours, Landmarks.of(self._fingerprints[owner]), our_first, their_first):
                copies.add(owner)
            else:
                failures[owner] += 1
                if failures.total() == _MOST_FAILURES:
                    break
        return copies

    def _look_up(self, ours: Landmarks) -> np.ndarray:
        """Pairs of a triple of ours and one of theirs, by first landmark, with one key at one of the speeds."""
        keys = _cells(ours, _SPEEDS) + _rhythms(ours)
        keys, places = np.unique(keys, return_index=True)
        triples = places % max(len(ours.samples) - 2, 1)
        slack = _RHYTHM_STEPS * TOLERANCE_SAMPLES // _spans(ours)[triples]
        low = np.searchsorted(self._keys, keys - slack, "left")
        counts = np.searchsorted(self._keys, keys + slack, "right") - low
        # Common keys say little and cost much, so the rarest are followed first.
        rarest = np.argsort(counts, kind="stable")
        spent = np.cumsum(counts[rarest]) - counts[rarest]
        counts[rarest[spent > max(_FEWEST_HITS, _HITS_PER_LANDMARK * len(ours.samples))]] = 0
        hits = np.repeat(low + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
        return np.c_[np.repeat(triples, counts), self._triples[hits]]


def _likeliest(ours: Landmarks, theirs: Landmarks, pairs: np.ndarray) -> np.ndarray:
    """The pairs of triples that fit one speed and whose neighbours agree too, those with most such neighbours first."""
    pairs = pairs[_in_step(ours, theirs, pairs, np.arange(3)).all(axis=1)]
    # A fourth landmark in a row is quick to test, and leaves few pairs for the search among the neighbours.
    fourth = _in_step(ours, theirs, pairs, np.array([-1, 3])).any(axis=1)
    pairs = np.concatenate([pairs[fourth], pairs[~fourth][:_MOST_BARE_TRIPLES]])
    support = _in_step(ours, theirs, pairs, _NEIGHBOURS, search=True).sum(axis=1)
    # Where a passage returns exactly, the right place is the one at the distance that most other pairs have.
    _, distance, votes = np.unique(pairs[:, 1] - pairs[:, 0], return_inverse=True, return_counts=True)
    return pairs[np.lexsort((-votes[distance], -support))[: np.count_nonzero(support >= _FEWEST_NEIGHBOURS)]]


def _in_step(
    ours: Landmarks, theirs: Landmarks, pairs: np.ndarray, steps: np.ndarray, search: bool = False
) -> np.ndarray:
    """(pairs, steps): whether our landmark so many steps on from a triple's first is theirs too, at the pair's speed.

    Theirs is the one as many steps on, or with `search` the one nearest in time.
    """
    our_first, their_first = pairs[:, :1], pairs[:, 1:]
    spans = _spans(ours)[our_first]
    speeds = spans / (theirs.samples[their_first + 2] - theirs.samples[their_first])
    our_index = (our_first + steps).clip(0, len(ours.samples) - 1)
    distances = ours.samples[our_index] - ours.samples[our_first + 1]
    expected = theirs.samples[their_first + 1] + (distances / speeds).astype(np.int64)
    their_index = theirs.nearest(expected) if search else (their_first + steps).clip(0, len(theirs.samples) - 1)
    # So short a stretch gives the speed only roughly, which matters more with distance.
    slack = TOLERANCE_SAMPLES * (1 + np.abs(distances) / (2 * spans))
    on_time = np.abs(theirs.samples[their_index] - expected) <= slack
    exists = our_index == our_first + steps
    return exists & on_time & same_pitch(ours.bins[our_index], theirs.bins[their_index], speeds)


def _spans(landmarks: Landmarks) -> np.ndarray:
    """The length of each triple, in samples."""
    return landmarks.samples[2:] - landmarks.samples[:-2]


def _rhythms(landmarks: Landmarks) -> np.ndarray:
    """The lower part of each triple's key: how far through it the middle landmark lies, at any speed."""
    return _RHYTHM_STEPS * np.diff(landmarks.samples[:-1]) // _spans(landmarks)


def _cells(landmarks: Landmarks, speed: np.ndarray | float) -> np.ndarray:
    """The upper part of each triple's key: roughly its frequencies and its length, when played at that speed."""
    pitch = np.rint(landmarks.bins * speed).astype(np.int64) // _BINS_PER_CELL
    length = (np.log(_spans(landmarks) / speed) / _SPAN_CELL).astype(np.int64)
    return pitch[..., :-2] << 48 | pitch[..., 1:-1] << 36 | pitch[..., 2:] << 24 | length << 14
