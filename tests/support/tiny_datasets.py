"""Built datasets whose HCQT is drawn from their labels, so that no audio is needed."""

import zlib

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.manifest import row_of, shard_path, write_manifest
from scoreaudio.records import SPAN, make_notes
from scoreaudio.shard.hdf5 import Shard, frame_arrays, write_shard


def track(name, split="train", seconds=3.0, masked=(), **fields):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    starts = np.arange(0, seconds - 0.2, 0.2)
    notes = make_notes(starts, starts + 0.55, rng.integers(36, 84, len(starts)))
    spans = np.array([(start, end, b"test") for start, end in masked], SPAN)
    defaults = {"work": name, "alignment": Alignment(notes, masked=spans), "sample_count": round(seconds * 22050)}
    return Shard(id=name, split=split, **(defaults | fields))


def write_dataset(folder, shards, features=True):
    for shard in shards:
        hcqt = np.random.default_rng(zlib.crc32(shard.id.encode())).uniform(0, 0.02, (shard.frames, 216, 5))
        hcqt[:, 1::3, 0] += frame_arrays(shard)["pitch"]
        write_shard(shard_path(folder, shard.id), shard, [hcqt] if features else None)
    write_manifest(folder, map(row_of, shards))
    return folder


def three_splits(folder, seconds=1.0, **fields):
    names = {"a": "train", "b": "train", "v": "validation", "t": "test"}
    return write_dataset(folder, [track(folder.name + n, split, seconds, **fields) for n, split in names.items()])
