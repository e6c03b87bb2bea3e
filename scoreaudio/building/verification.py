"""Check a built dataset: its manifest, every byte of its arrays, and its splits."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from scoreaudio.building.summary import counted, failures_by_cause, leaks, progress_bar
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, row_of, shard_path
from scoreaudio.shard import HCQT_SHAPE, Shard, frame_arrays, open_shard, read_shard
from scoreaudio.splits import copies_across_splits
from scoreaudio.timebase import PITCH_COUNT
from scoreaudio.track import SPLITS

_BLOCK_ROWS = 8192
_FRAME_SHAPES = {"pitch": (PITCH_COUNT,), "pitch_class": (12,), "valid": (), "hcqt": HCQT_SHAPE}
_TABLES = ("notes", "bars", "masked", "chords", "keys", "fingerprint")


@dataclass(frozen=True)
class Verification:
    out: Path
    checked: int  # shards
    faults: tuple[str, ...]
    warnings: tuple[str, ...]  # things that may be meant

    def __str__(self) -> str:
        verdict = counted(len(self.faults), "fault") if self.faults else "no faults"
        return f"Checked {counted(self.checked, 'shard')} in {self.out}: {verdict}."


def verify(out: Path | str) -> Verification:
    """Check the dataset that was built in `out`. It is sound if the result has no `faults`."""
    out = Path(out)
    rows = read_manifest(out)
    ok = [row for row in rows if row.status == "ok"]
    faults = [f"{out / MANIFEST_NAME}: not built: {failure}" for failure in failures_by_cause(rows)]
    fingerprints = {}
    with progress_bar("Verifying", len(ok), "shard") as advance:
        for row in ok:
            path = shard_path(out, row.id)
            try:
                shard = read_shard(path)
                check_shard(path, shard)
                _check_row(path, row, shard)
                fingerprints[row.id] = shard.fingerprint
            except DatasetError as error:
                faults.append(str(error))
            advance(1)
    splits = {row.id: row.split for row in ok}
    faults += [f"{out}: {leak}" for leak in leaks(sorted(copies_across_splits(splits, fingerprints)), splits)]

    listed = {shard_path(out, row.id) for row in ok}
    warnings = [f"{path}: is not part of the dataset" for path in sorted(set(out.glob("*.h5")) - listed)]
    return Verification(out, len(ok), tuple(faults), (*warnings, *_shared_works(out, ok)))


def check_shard(path: Path, shard: Shard, *, features: bool = True) -> None:
    """Raise `DatasetError` unless the arrays are as they were written, and the frame labels follow from the notes.

    Without `features`, the HCQT is not read.
    """

    def fault(cause: str) -> DatasetError:
        return DatasetError(f"{path}: {cause}; delete it and build again")

    with open_shard(path) as file:
        if shard.settings.get("features") and not shard.has_features:
            raise fault("`hcqt` is missing")
        for name, row_shape in _FRAME_SHAPES.items():
            if name in file and file[name].shape != (shard.frames, *row_shape):
                raise fault(f"`{name}` has the shape {file[name].shape}, but the audio has {shard.frames} frames")
        for name in [*_TABLES, *_FRAME_SHAPES]:
            wanted = name != "hcqt" or (features and shard.has_features)
            if wanted and _crc32(file[name]) != file[name].attrs.get("crc32"):
                raise fault(f"`{name}` has changed since it was written")
        for name, expected in frame_arrays(shard).items():
            if not np.array_equal(file[name], expected):
                raise fault(f"`{name}` does not follow from the notes and masks")


def _crc32(array: h5py.Dataset) -> int:
    crc32 = 0
    for start in range(0, len(array), _BLOCK_ROWS):
        crc32 = zlib.crc32(array[start : start + _BLOCK_ROWS].tobytes(), crc32)
    return crc32


def _check_row(path: Path, row: ManifestRow, shard: Shard) -> None:
    stored = row_of(shard)
    for name in "id", "split", "seconds", "trust":
        if (listed := getattr(row, name)) != (actual := getattr(stored, name)):
            raise DatasetError(f"{path}: its {name} is {actual}, but the manifest says {listed}; build again")


def _shared_works(out: Path, rows: list[ManifestRow]) -> list[str]:
    splits = defaultdict(set)
    for row in rows:
        if row.work and row.split in SPLITS:
            splits[row.work].add(row.split)
    shared = [work for work, names in splits.items() if len(names) > 1]
    return [f"{out}: {counted(len(shared), 'work')} in more than one split, such as {shared[0]}"] if shared else []
