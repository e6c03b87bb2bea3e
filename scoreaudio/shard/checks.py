"""Check every byte of a shard's arrays."""

import zlib
from pathlib import Path

import h5py
import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.shard.hdf5 import FRAME_ROWS, Shard, frame_arrays, open_shard

_BLOCK_ROWS = 8192
_TABLES = ("notes", "bars", "masked", "chords", "keys", "fingerprint")


def check_shard(path: Path, shard: Shard, *, features: bool = True) -> None:
    """Raise `DatasetError` unless the arrays are as they were written, and the frame labels follow from the notes.

    Without `features`, the HCQT is not read.
    """

    def fault(cause: str) -> DatasetError:
        return DatasetError(f"{path}: {cause}; delete it and build again")

    with open_shard(path) as file:
        if shard.settings.get("features") and not shard.has_features:
            raise fault("`hcqt` is missing")
        for name, row in FRAME_ROWS.items():
            if name in file and file[name].shape != (shard.frames, *row.shape):
                raise fault(f"`{name}` has the shape {file[name].shape}, but the audio has {shard.frames} frames")
        for name in dict.fromkeys([*_TABLES, *FRAME_ROWS, *filter(_is_for_corrections, file)]):
            wanted = name != "hcqt" or (features and shard.has_features)
            if wanted and _crc32(file[name]) != file[name].attrs.get("crc32"):
                raise fault(f"`{name}` has changed since it was written")
        for name, expected in frame_arrays(shard).items():
            if not np.array_equal(file[name], expected):
                raise fault(f"`{name}` does not follow from the notes and masks")


def _is_for_corrections(name: str) -> bool:
    return name.startswith(("uncorrected_", "itinerary_"))


def _crc32(array: h5py.Dataset) -> int:
    crc32 = 0
    for start in range(0, len(array), _BLOCK_ROWS):
        crc32 = zlib.crc32(array[start : start + _BLOCK_ROWS].tobytes(), crc32)
    return crc32
