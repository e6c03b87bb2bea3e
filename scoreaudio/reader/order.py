"""Number the examples of many tracks, and shuffle them without holding a list of them."""

from collections.abc import Iterable

import numpy as np

_ROUNDS = 4


class Examples:
    """All examples of some tracks, held as runs of consecutive places."""

    def __init__(self, usable: Iterable[tuple[int, np.ndarray]]) -> None:
        """`usable` has each track's index, and a flag for each place in it at which an example may start."""
        runs = []
        for track, flags in usable:
            starts, stops = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
            runs.append([np.full(len(starts), track), starts, stops])
        self._tracks, starts, self._stops = np.concatenate(runs, axis=1)
        self._ends = np.cumsum(self._stops - starts)

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self._ends) else 0

    def locate(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The track and the place of each example."""
        run = np.searchsorted(self._ends, numbers, side="right")
        return self._tracks[run], self._stops[run] - (self._ends[run] - numbers)


class Permutation:
    """A seeded shuffle of `range(size)` that can be looked up at any position, in constant memory."""

    def __init__(self, size: int, seed: Iterable[int]) -> None:
        self._size = size
        self._bits = max(size - 1, 3).bit_length()
        self._keys = (np.random.default_rng(list(seed)).integers(2**62, size=(_ROUNDS, 2)) | [1, 0]).tolist()

    def __getitem__(self, position: int) -> int:
        # Each round is one-to-one on numbers of this many bits. Going on until the result is in range keeps it so.
        mask, half = 2**self._bits - 1, self._bits // 2
        while True:
            for factor, term in self._keys:
                position = (position * factor + term) & mask
                position ^= position >> half
            if position < self._size:
                return position
