"""A published zip, open for reading, with every file checked against its checksum."""

import hashlib
import json
import os
import types
import typing
import zipfile
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from scoreaudio.catalog.archives import reading, zip_entries
from scoreaudio.catalog.zips.layout import CHECKSUMS, FORMAT_VERSION, INDEX, NOTES, Entry
from scoreaudio.errors import DatasetError, check_format_version
from scoreaudio.tables import MAX_TABLE_BYTES
from scoreaudio.track import SPLITS, TARGETS, id_fault

MAX_UNPACKED_BYTES = 8 << 30
MAX_TRACK_SAMPLES = 2**31  # 27 hours


def open_package(path: Path) -> "Package":
    """Kept open between tracks, since listing a zip again for each would take quadratic time."""
    status = path.stat()
    return _open_package(path, (status.st_ino, status.st_size, status.st_ctime_ns, os.getpid()))


@lru_cache(maxsize=1)
def _open_package(path: Path, stamp: tuple[int, ...]) -> "Package":
    return Package(path)


class Package:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            self._file = zipfile.ZipFile(path)
            entries = zip_entries(path, self._file, MAX_UNPACKED_BYTES)
        # A zip that was unpacked and packed again has gained a folder.
        indexes = [entry.filename for entry in entries if entry.filename.rpartition("/")[2] == INDEX]
        if not indexes:
            raise DatasetError(
                f"{path}: has no {INDEX}, so `scoreaudio publish` did not write it. Unpack a release's own zip"
            )
        prefix = min(indexes, key=len).removesuffix(INDEX)
        self._entries = {entry.filename.removeprefix(prefix): entry for entry in entries}
        self.entries = self._read_index()
        lines = self._unchecked(CHECKSUMS).decode(errors="replace").split("\n")
        self._sha256 = {line[66:]: line[:64] for line in lines if line}

    def __contains__(self, member: str) -> bool:
        return member in self._sha256

    def read(self, member: str) -> bytes:
        data = self._unchecked(member)
        if hashlib.sha256(data).hexdigest() != self._sha256.get(member):
            raise DatasetError(f"{self.path}: {member} does not match its checksum; it was damaged or changed")
        return data

    def verify(self) -> None:
        for member in dict.fromkeys([INDEX, *(NOTES.member(id) for id in self.entries), *self._sha256]):
            self.read(member)

    def _unchecked(self, member: str) -> bytes:
        if not (entry := self._entries.get(member)):
            raise DatasetError(f"{self.path}: {member} is missing")
        if entry.file_size > MAX_TABLE_BYTES:
            raise DatasetError(f"{self.path}: {member} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        with reading(self.path), self._file.open(entry) as file:
            return file.read(entry.file_size + 1)

    def _read_index(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        try:
            index = json.loads(self._unchecked(INDEX))
            check_format_version(self.path, index["format_version"], FORMAT_VERSION)
            for entry in map(_checked_entry, index["tracks"]):
                if entries.setdefault(entry.id, entry) is not entry:
                    raise ValueError(f"the id {entry.id!r} is repeated")
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise DatasetError(f"{self.path}: {INDEX} is damaged: {cause}") from error
        return entries


def _checked_entry(values: dict[str, Any]) -> Entry:
    values = {"review": "", "columns": {}} | values  # which a zip need not have
    for field in fields(Entry):
        if not _has_type(values[field.name], field.type):
            raise ValueError(f"{field.name} cannot be {values[field.name]!r:.60}")
    entry = Entry(**{field.name: values[field.name] for field in fields(Entry)})
    if fault := id_fault(entry.id):
        raise ValueError(fault)
    if entry.split not in (*SPLITS, "unused") or not set(entry.targets) <= set(TARGETS):
        raise ValueError(f"{entry.id} has an unknown split or target")
    if entry.review not in ("", "accepted", "corrected"):
        raise ValueError(f"the review of {entry.id} cannot be {entry.review!r:.60}")
    if not 0 <= entry.sample_count < MAX_TRACK_SAMPLES:
        raise ValueError(f"the length of {entry.id} is not within 0 to {MAX_TRACK_SAMPLES} samples")
    return entry


def _has_type(value: object, kind: Any) -> bool:
    if typing.get_origin(kind) is list:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if typing.get_origin(kind) is dict:
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    if isinstance(kind, types.UnionType):
        return any(_has_type(value, option) for option in typing.get_args(kind))
    return isinstance(value, (int, float) if kind is float else kind)
