"""Check a built dataset: its manifest, every byte of its arrays, and its splits."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from scoreaudio.building.summary import counted, progress_bar
from scoreaudio.errors import DatasetError
from scoreaudio.fingerprint import find_copies
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, row_of, shard_path
from scoreaudio.shard import HCQT_SHAPE, Shard, frame_arrays, open_shard, read_shard
from scoreaudio.track import SPLITS

_BLOCK_ROWS = 8192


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
    faults = [f"{out / MANIFEST_NAME}: {row.id} is not built: {row.message}" for row in rows if row.status == "failed"]
    prints: dict[str, dict[str, np.ndarray]] = {split: {} for split in SPLITS}
    with progress_bar("Verifying", len(ok), "shard") as bar:
        for row in ok:
            path = shard_path(out, row.id)
            try:
                shard = read_shard(path)
                check_shard(path, shard)
                _check_row(path, row, shard)
                prints.get(row.split, {})[row.id] = shard.fingerprint
            except DatasetError as error:
                faults.append(str(error))
            bar.update(1)
    for first, second in ("test", "train"), ("validation", "train"), ("test", "validation"):
        first_ids, second_ids = list(prints[first]), list(prints[second])
        faults += [
            f"{out}: {first_ids[i]} ({first}) and {second_ids[j]} ({second}) hold the same recording"
            for i, j in sorted(find_copies(list(prints[first].values()), list(prints[second].values())))
        ]

    listed = {shard_path(out, row.id) for row in ok}
    warnings = [f"{path}: is not part of the dataset" for path in sorted(set(out.glob("*.h5")) - listed)]
    return Verification(out, len(ok), tuple(faults), (*warnings, *_shared_works(out, ok)))


def check_shard(path: Path, shard: Shard) -> None:
    """Raise `DatasetError` unless the arrays are as they were written, and the frame labels follow from the notes."""

    def fault(cause: str) -> DatasetError:
        return DatasetError(f"{path}: {cause}; delete it and build again")

    with open_shard(path) as file:
        if shard.settings.get("features") and not shard.has_features:
            raise fault("`hcqt` is missing")
        if shard.has_features and file["hcqt"].shape != (shard.frames, *HCQT_SHAPE):
            raise fault(f"`hcqt` has the shape {file['hcqt'].shape}, but the audio has {shard.frames} frames")
        for name, array in file.items():
            if array is None or ("crc32" in array.attrs and _crc32(array) != array.attrs["crc32"]):
                raise fault(f"`{name}` has changed since it was written")
        for name, expected in frame_arrays(shard).items():
            if not np.array_equal(file[name], expected):
                raise fault(f"`{name}` does not follow from the notes and masks")
        if shard.has_features and "crc32" not in file["hcqt"].attrs:
            raise fault("`hcqt` has been replaced since it was written")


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
