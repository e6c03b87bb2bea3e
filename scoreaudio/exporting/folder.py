"""The folder of an export. Only files that an export wrote, and that nobody has changed since, are replaced or removed.

A journal gets a line for each file before the file appears, so whatever stops an export, its files are known.
"""

import json
import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from scoreaudio.errors import DatasetError
from scoreaudio.files import STATE_FOLDER, sha256_of, sole_writer, written_whole
from scoreaudio.track import SPLITS


class Record(NamedTuple):
    name: str  # the path within the export
    track_id: str  # empty for a table
    key: str
    size_bytes: int
    modified_ns: int
    sha256: str


@contextmanager
def locked_export(folder: Path) -> Iterator["ExportFolder"]:
    for path in folder, *(folder / split for split in SPLITS):
        if path.exists() and not path.is_dir():
            raise DatasetError(f"{path}: is a file; the output must be a folder")
    staging = folder / STATE_FOLDER / "exporting"
    staging.parent.mkdir(parents=True, exist_ok=True)
    busy = DatasetError(f"{folder}: another export is writing to this folder; wait, or choose another")
    with sole_writer(staging.with_name("export.lock"), busy):
        try:
            staging.mkdir(exist_ok=True)
            yield ExportFolder(folder, staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


class ExportFolder:
    def __init__(self, path: Path, staging: Path) -> None:
        self.path, self._staging, self._journal = path, staging, staging.with_name("export.jsonl")
        earlier = defaultdict(list)
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(ValueError, TypeError):  # a kill may have cut the line off
                record = Record(*json.loads(line))
                if Path(record.name).parent.name in SPLITS and len(Path(record.name).parts) == 2:
                    earlier[record.name].append(record)
        self.files: dict[str, Record] = {}  # those that are as they were written
        self._changed: dict[str, Record] = {}
        for name, records in earlier.items():
            if found := next(filter(self._is_as_written, reversed(records)), None):
                self.files[name] = found._replace(modified_ns=(path / name).stat().st_mtime_ns)
            elif os.path.lexists(path / name):
                self._changed[name] = records[-1]
        with written_whole(self._journal) as partial:
            partial.write_text("".join(map(_line, [*self.files.values(), *self._changed.values()])))

    def has(self, name: str, key: str) -> bool:
        return name in self.files and self.files[name].key == key

    def check_the_way(self, keys: dict[str, str]) -> None:
        """Raise if a file stands where one of these is to go, or if a changed one would have to be removed."""
        for name in sorted({*keys, *self._changed} - set(self.files)):
            if os.path.lexists(self.path / name) and not self._may_be_cut_off(name, keys.get(name)):
                raise self._in_the_way(name)

    def new_path(self) -> Path:
        return self._staging / uuid.uuid4().hex

    def place(self, staged: Path, name: str, track_id: str, key: str) -> None:
        target = self.path / name
        if os.path.lexists(target) and not (
            self._may_be_cut_off(name, key) and staged.read_bytes().startswith(target.read_bytes())
        ):
            raise self._in_the_way(name)
        with staged.open("r+b") as file:
            os.fsync(file.fileno())
        status = staged.stat()
        record = Record(name, track_id, key, status.st_size, status.st_mtime_ns, sha256_of(staged))
        with self._journal.open("a") as journal:
            journal.write(_line(record))
        target.parent.mkdir(exist_ok=True)
        staged.replace(target)
        self.files[name] = record

    def remove(self, name: str) -> None:
        (self.path / self.files.pop(name).name).unlink()
        with suppress(OSError):
            (self.path / name).parent.rmdir()  # if that was the split's last file

    def _is_as_written(self, record: Record) -> bool:
        path = self.path / record.name
        if not path.is_file() or (status := path.stat()).st_size != record.size_bytes:
            return False
        return status.st_mtime_ns == record.modified_ns or sha256_of(path) == record.sha256

    def _may_be_cut_off(self, name: str, key: str | None) -> bool:
        """As by a copy that broke off. Writing the whole of it again then loses nothing."""
        record, path = self._changed.get(name), self.path / name
        return bool(record and record.key == key and path.is_file() and path.stat().st_size < record.size_bytes)

    def _in_the_way(self, name: str) -> DatasetError:
        cause = "has been changed since it was exported" if name in self._changed else "was not written by an export"
        return DatasetError(f"{self.path / name}: is in the way, and {cause}; move or delete it")


def _line(record: Record) -> str:
    return json.dumps(record) + "\n"
