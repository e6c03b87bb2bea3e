"""One track's HDF5 file: writing, reading and checking it, and finding its audio again."""

from scoreaudio.shard.hdf5 import (
    FRAME_ROWS,
    Shard,
    copy_shard,
    open_shard,
    own_columns,
    read_shard,
    read_uncorrected,
    write_shard,
)

__all__ = [
    "FRAME_ROWS",
    "Shard",
    "copy_shard",
    "open_shard",
    "own_columns",
    "read_shard",
    "read_uncorrected",
    "write_shard",
]
