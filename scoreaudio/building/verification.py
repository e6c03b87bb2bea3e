"""Check a built dataset: its manifest, every byte of its arrays, and its splits."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.building.summary import failures_by_cause, leaks, progress_bar
from scoreaudio.catalog.splits import copies_across_splits
from scoreaudio.corrections import unbuilt_corrections
from scoreaudio.errors import DatasetError, counted
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, row_of, shard_path
from scoreaudio.shard import Shard, read_shard
from scoreaudio.shard.checks import check_shard
from scoreaudio.track import SPLITS, spelled_alike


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
    sound = [row for row in ok if row.id in fingerprints]
    faults += unbuilt_corrections(out, sound)
    splits = {row.id: row.split for row in ok}
    faults += [f"{out}: {leak}" for leak in leaks(sorted(copies_across_splits(splits, fingerprints)), splits)]

    listed = {shard_path(out, row.id) for row in ok}
    warnings = [f"{path}: is not part of the dataset" for path in sorted(set(out.glob("*.h5")) - listed)]
    return Verification(out, len(ok), tuple(faults), (*warnings, *_shared_works(out, ok)))


def _check_row(path: Path, row: ManifestRow, shard: Shard) -> None:
    stored = row_of(shard)
    for name in "id", "split", "seconds", "trust":
        if (listed := getattr(row, name)) != (actual := getattr(stored, name)):
            raise DatasetError(f"{path}: its {name} is {actual}, but the manifest says {listed}; build again")


def _shared_works(out: Path, rows: list[ManifestRow]) -> list[str]:
    splits = defaultdict(set)
    for row, work in zip(rows, spelled_alike([row.work for row in rows]), strict=True):
        if work and row.split in SPLITS:
            splits[work].add(row.split)
    shared = [work for work, names in splits.items() if len(names) > 1]
    return [f"{out}: {counted(len(shared), 'work')} in more than one split, such as {shared[0]}"] if shared else []
