"""A recording of which only the parts that are read get decoded, so that hours open as quickly as minutes."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from scoreaudio.audio.recording import Recording, decode_into
from scoreaudio.timebase import RATE_HZ

_BLOCK_SAMPLES = 20 * RATE_HZ
_KEPT_BLOCKS = 32


class SeekingRecording(Recording):
    """For files that were read whole before, so that their length is known. Any thread may read it."""

    def __init__(self, files: Sequence[Path], start_s: float, sample_count: int) -> None:
        super().__init__(str(files[0]))
        self._files, self._first, self.sample_count = files, round(start_s * RATE_HZ), sample_count
        self._block, self._lock = lru_cache(_KEPT_BLOCKS)(self._decode), Lock()

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = np.zeros(max(stop - start, 0), np.float32)
        for first in range(max(start - start % _BLOCK_SAMPLES, 0), min(stop, self.sample_count), _BLOCK_SAMPLES):
            with self._lock:  # or two threads would each count a long file's packets
                part = self._block(first)[max(start - first, 0) : stop - first]
            samples[max(first - start, 0) :][: len(part)] = part
        return samples

    def _decode(self, first: int) -> np.ndarray:
        count = min(_BLOCK_SAMPLES, self.sample_count - first)
        with Recording(self.name) as block:
            decode_into(block, self._files, self._first + first, self._first + first + count)
            return block.read(0, count)
