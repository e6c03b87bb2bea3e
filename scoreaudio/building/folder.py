"""The output folder. Only the build that holds its lock changes it, and only files that a build wrote."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from scoreaudio.building.job import description, digest
from scoreaudio.building.ledger import Ledger, ShardRecord, shard_stamp
from scoreaudio.building.one_track import Staged
from scoreaudio.errors import DatasetError
from scoreaudio.files import PARTIAL_SUFFIX, STATE_FOLDER, sole_writer
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, row_of, shard_path, write_manifest
from scoreaudio.shard import Shard, copy_shard, open_shard, read_shard
from scoreaudio.shard.checks import check_shard
from scoreaudio.track import Track

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_LOCK_WAIT_S = 1.0  # a killed build's workers take a moment to follow it


@contextmanager
def locked_folder(out: Path) -> Iterator["BuildFolder"]:
    if out.exists() and not out.is_dir():
        raise DatasetError(f"{out}: is a file; the output must be a folder")
    _earlier_rows(out)  # refuse a foreign folder before anything is made in it
    state = out / STATE_FOLDER
    state.mkdir(parents=True, exist_ok=True)
    busy = DatasetError(f"{out}: another build is writing to this folder; wait for it, or choose another")
    with sole_writer(state / "lock", busy, _LOCK_WAIT_S):
        try:
            _clear_leftovers(out)
            yield BuildFolder(out)
        finally:
            _clear_leftovers(out)


def _clear_leftovers(out: Path) -> None:
    shutil.rmtree(out / STATE_FOLDER / "staging", ignore_errors=True)
    for partial in (out / STATE_FOLDER).glob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink()


def _earlier_rows(out: Path) -> list[ManifestRow]:
    try:
        return read_manifest(out) if (out / MANIFEST_NAME).exists() else []
    except DatasetError as error:
        raise DatasetError(f"{error}. It is left as it is: move it away, or choose another folder") from error


class BuildFolder:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.staging = out.absolute() / STATE_FOLDER / "staging"
        self.ledger = Ledger.of_dataset(out)
        self.earlier_rows = _earlier_rows(out)

    def earlier_ids(self) -> set[str]:
        return {row.id for row in self.earlier_rows} | set(self.ledger.shards)

    def stale_path(self, track_id: str) -> Path:
        return self.out / f"{track_id}.h5.stale"

    def earlier_size_bytes(self, track_id: str) -> int:
        paths = shard_path(self.out, track_id), self.stale_path(track_id)
        return sum(path.stat().st_size for path in paths if path.is_file())

    def current_row(self, track: Track, key: str) -> ManifestRow | None:
        """The track's row, if its shard is in place and needs no change."""
        record = self._record(track.id, shard_path(self.out, track.id), key)
        return record.row if record and record.description == digest(description(track)) else None

    def obstacle(self, track_id: str) -> str | None:
        """Why the track's shard cannot be put in its place, if it cannot."""
        path = shard_path(self.out, track_id)
        if (path.exists() or path.is_symlink()) and not self._is_ours(track_id, path):
            return f"{path}: is in the way and is not a shard that this release wrote; move or delete it"
        return None

    def set_aside(self, track_id: str) -> bool:
        """Rename the track's shard, so that nothing reads it as current and nothing is lost. False if there is none."""
        path, stale = shard_path(self.out, track_id), self.stale_path(track_id)
        if not self._is_ours(track_id, path):
            return False
        if stale.exists() and not self._is_ours(track_id, stale):
            raise DatasetError(f"{stale}: is in the way and is not a shard that this release wrote; move or delete it")
        path.replace(stale)
        return True

    def restage(self, track: Track, key: str) -> Staged | None:
        """A shard that was set aside but has the right arrays, with the track's present split, work and paths."""
        stale = self.stale_path(track.id)
        if not (record := self._record(track.id, stale, key)):
            return None
        if record.description == digest(description(track)):
            return Staged(stale, record.row, key)
        shard = replace(read_shard(stale), **description(track))
        copy_shard(stale, copy := self.staging / uuid.uuid4().hex, shard)
        return Staged(copy, row_of(shard), key)

    def commit(self, track: Track, staged: Staged) -> None:
        path, stale = shard_path(self.out, track.id), self.stale_path(track.id)
        if obstacle := self.obstacle(track.id):
            raise DatasetError(obstacle)
        staged.path.replace(path)
        if self._is_ours(track.id, stale):
            stale.unlink()
        self.ledger.shards[track.id] = ShardRecord(
            shard_stamp(path), staged.key, digest(description(track)), staged.row
        )

    def fingerprint(self, track_id: str) -> np.ndarray:
        with open_shard(shard_path(self.out, track_id)) as file:
            return file["fingerprint"][:]

    def save(self, rows: Iterable[ManifestRow]) -> None:
        # Written out of sight, so that not even a kill leaves a partial file among the shards.
        write_manifest(self.out / STATE_FOLDER, rows)
        (self.out / STATE_FOLDER / MANIFEST_NAME).replace(self.out / MANIFEST_NAME)
        self.ledger.save()

    def _record(self, track_id: str, path: Path, key: str) -> ShardRecord | None:
        """The record of the shard at `path`, if that has this key and is sound."""
        try:
            stamp = shard_stamp(path)
            record = self.ledger.shards.get(track_id)
            if record and record.stamp == stamp:
                return record if record.key == key else None
            shard = read_shard(path)
            if shard.build_key != key or shard.id != track_id:
                return None
            check_shard(path, shard)
        except (OSError, DatasetError):
            return None
        self.ledger.shards[track_id] = ShardRecord(stamp, key, digest(_description_of(shard)), row_of(shard))
        return self.ledger.shards[track_id]

    def _is_ours(self, track_id: str, path: Path) -> bool:
        """Whether `path` is this track's shard, or what is left of the one that was written here."""
        if not path.is_file():
            return False
        record = self.ledger.shards.get(track_id)
        if record and record.stamp == shard_stamp(path):
            return True
        with suppress(DatasetError), open_shard(path) as file:
            return "build_key" in file.attrs and file.attrs["id"] == track_id
        if not record:
            return False
        with suppress(OSError), h5py.File(path, "r", locking=False):
            return False  # whole, so it is someone else's or a later release's
        with path.open("rb") as remains:
            return _HDF5_SIGNATURE.startswith(remains.read(len(_HDF5_SIGNATURE)))


def _description_of(shard: Shard) -> dict[str, object]:
    return {name: getattr(shard, name) for name in description(Track(id=shard.id))}
