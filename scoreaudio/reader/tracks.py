"""Read a shard's frames straight from their place in the file.

HDF5 is consulted once, for the offsets, so no library handle can go wrong in a forked or spawned worker.
"""

import io
import json
import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.shard import HCQT_SHAPE, open_shard
from scoreaudio.timebase import PITCH_COUNT

BINS, HARMONICS = HCQT_SHAPE
BINS_PER_SEMITONE = BINS // PITCH_COUNT
# Where each bin of each harmonic lies, in octaves above the lowest bin.
BIN_OCTAVES = np.arange(BINS)[:, None] / (12 * BINS_PER_SEMITONE) + np.log2(np.arange(1, HARMONICS + 1))
TARGET_SIZES = {"pitch_class": 12, "pitch": PITCH_COUNT}

_ROWS: dict[str, tuple[np.dtype, tuple[int, ...]]] = {
    "hcqt": (np.dtype("f2"), HCQT_SHAPE),
    "valid": (np.dtype("u1"), ()),
    **{name: (np.dtype("u1"), (size,)) for name, size in TARGET_SIZES.items()},
}
# Copying from a map is up to three times as fast as reading, but each map holds a file open.
_MAPS: "WeakKeyDictionary[StoredTrack, dict[str, np.ndarray]]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Origin:
    """What tells whether two tracks hold the same music."""

    work: str
    audio_key: str  # the audio files' checksums and the part used; empty if unknown
    fingerprint: np.ndarray


@dataclass(frozen=True, eq=False)
class StoredTrack:
    """One shard, ready to be read."""

    path: Path
    id: str
    dataset: str
    split: str
    targets: tuple[str, ...]
    frames: int
    hop_samples: int
    origin: Origin
    offsets: Mapping[str, int]  # of each array's first byte; empty if the shard has no features
    stamp: tuple[int, int]

    @classmethod
    def open(cls, path: Path | str) -> "StoredTrack":
        path = Path(path).absolute()
        with open_shard(path) as file:
            attributes = file.attrs
            arrays = {name: file[name] for name in _ROWS} if "hcqt" in file else {}
            frames = len(file["valid"])
            offsets = {name: array.id.get_offset() for name, array in arrays.items()}
            for name, array in arrays.items():
                dtype, row_shape = _ROWS[name]
                if offsets[name] is None or array.dtype != dtype or array.shape != (frames, *row_shape):
                    raise ValueError(f"`{name}` is not an uncompressed {dtype} array of shape {(frames, *row_shape)}")
            checksums = json.loads(attributes["checksums"]).get("audio")
            audio_key = f"{checksums} {attributes['audio_start_s']} {attributes['audio_end_s']}" if checksums else ""
            return cls(
                path=path,
                id=attributes["id"],
                dataset=attributes["dataset"],
                split=attributes["split"],
                targets=tuple(attributes["targets"]),
                frames=frames,
                hop_samples=int(attributes["hop_samples"]),
                origin=Origin(attributes["work"], audio_key, file["fingerprint"][:]),
                offsets=offsets,
                stamp=_stamp(path.stat()),
            )

    def read(self, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Frames of `hcqt`, `pitch`, `pitch_class` or `valid`, with zeros before and after the track."""
        rows = empty_rows(name, (self.frames if stop is None else stop) - start)
        with self._open() as file:
            self._fill(file, name, start, rows)
        return rows

    def read_into(self, *requests: tuple[str, int, np.ndarray]) -> None:
        """For many small reads: fill the contiguous rows of each (array's name, first frame, rows), as `read` does."""
        if (arrays := _MAPS.get(self)) is None:
            with self._open() as file:
                if len(_MAPS) >= _most_maps():
                    for request in requests:
                        self._fill(file, *request)
                    return
                arrays = _MAPS[self] = self._map(file)
        for request in requests:
            self._fill(arrays, *request)

    def _open(self) -> io.FileIO:
        if not self.offsets:
            raise DatasetError(f"{self.path}: has no HCQT; build it again without --no-features")
        file = io.FileIO(self.path)
        if _stamp(os.fstat(file.fileno())) != self.stamp:
            file.close()
            raise DatasetError(f"{self.path}: was rebuilt while it was being read; start again")
        return file

    def _map(self, file: io.FileIO) -> dict[str, np.ndarray]:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return {
            name: np.ndarray((self.frames, *row_shape), dtype, content, self.offsets[name])
            for name, (dtype, row_shape) in _ROWS.items()
        }

    def _fill(self, source: io.FileIO | dict[str, np.ndarray], name: str, start: int, rows: np.ndarray) -> None:
        if start < 0 or start + len(rows) > self.frames:
            first, stop = max(0, -start), max(0, self.frames - start)
            rows[:first].view(np.uint8)[:] = rows[stop:].view(np.uint8)[:] = 0
            rows, start = rows[first:stop], max(0, start)
        if isinstance(source, dict):
            rows[:] = source[name][start : start + len(rows)]
            return
        source.seek(self.offsets[name] + start * rows.strides[0])
        unread = rows.reshape(-1).view(np.uint8)
        while len(unread):  # one call reads 2 GB at most
            if not (count := source.readinto(unread.data)):
                raise DatasetError(f"{self.path}: ends within `{name}`; build again")
            unread = unread[count:]


def _most_maps() -> int:
    """Half of the open-file limit, which leaves the other half to the caller."""
    return min(os.sysconf("SC_OPEN_MAX") // 2, 16_384) if hasattr(os, "sysconf") else 256


def empty_rows(name: str, *counts: int) -> np.ndarray:
    dtype, row_shape = _ROWS[name]
    return np.empty((*counts, *row_shape), dtype)


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
