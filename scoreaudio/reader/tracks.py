"""Read a shard's frames straight from their place in the file.

HDF5 is consulted once, for the offsets, so no library handle can go wrong in a forked or spawned worker.
"""

import io
import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.reader.origins import Origin
from scoreaudio.records import NOTE
from scoreaudio.shard import FRAME_ROWS, open_shard, own_columns
from scoreaudio.track import TARGETS

# Copying from a map is up to three times as fast as reading, but each map holds a file open.
_MAPS: "WeakKeyDictionary[StoredTrack, dict[str, np.ndarray]]" = WeakKeyDictionary()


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
    columns: Mapping[str, str]  # the user's own, and `id`, `dataset`, `work` and `version`
    offsets: Mapping[str, int]  # of each array's first byte; empty if the shard has no features
    stamp: tuple[int, int]
    notes_offset: int

    @classmethod
    def open(cls, path: Path | str) -> "StoredTrack":
        path = Path(path).absolute()
        with open_shard(path) as file:
            attributes = file.attrs
            arrays = {name: file[name] for name in FRAME_ROWS} if "hcqt" in file else {}
            frames = len(file["valid"])
            offsets = {name: array.id.get_offset() for name, array in arrays.items()}
            for name, array in arrays.items():
                dtype, shape = FRAME_ROWS[name].base, (frames, *FRAME_ROWS[name].shape)
                if offsets[name] is None or (array.dtype, array.shape) != (dtype, shape):
                    raise ValueError(f"`{name}` is not an uncompressed {dtype} array of shape {shape}")
            notes = file["notes"]
            if notes.dtype != NOTE or (len(notes) and notes.id.get_offset() is None):
                raise ValueError("`notes` is not an uncompressed array of notes")
            return cls(
                path=path,
                id=attributes["id"],
                dataset=attributes["dataset"],
                split=attributes["split"],
                targets=tuple(attributes["targets"]),
                frames=frames,
                hop_samples=int(attributes["hop_samples"]),
                origin=Origin.of_shard(file),
                columns={name: attributes[name] for name in ("id", "dataset", "work", "version")} | own_columns(file),
                offsets=offsets,
                stamp=_stamp(path.stat()),
                notes_offset=notes.id.get_offset() or 0,
            )

    def read(self, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Frames of `hcqt`, `pitch`, `pitch_class` or `valid`, with zeros before and after the track."""
        rows = np.empty((self.frames if stop is None else stop) - start, FRAME_ROWS[name])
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

    def read_notes(self, first: int, stop: int) -> np.ndarray:
        """These rows of `notes`."""
        with self._open(for_features=False) as file:
            file.seek(self.notes_offset + first * NOTE.itemsize)
            return np.frombuffer(file.read(max(stop - first, 0) * NOTE.itemsize), NOTE)

    def _open(self, for_features: bool = True) -> io.FileIO:
        if for_features and not self.offsets:
            raise DatasetError(f"{self.path}: has no HCQT; build it again without --no-features")
        file = io.FileIO(self.path)
        if _stamp(os.fstat(file.fileno())) != self.stamp:
            file.close()
            raise DatasetError(f"{self.path}: was rebuilt while it was being read; start again")
        return file

    def _map(self, file: io.FileIO) -> dict[str, np.ndarray]:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return {name: np.ndarray(self.frames, row, content, self.offsets[name]) for name, row in FRAME_ROWS.items()}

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


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise DatasetError(f"unknown target {target!r}; choose {' or '.join(TARGETS)}")


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
