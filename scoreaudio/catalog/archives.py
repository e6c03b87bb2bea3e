"""Reading zip and tar files that may be damaged, oversized, or name files outside their folder."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path, PureWindowsPath
from typing import IO

from scoreaudio.errors import DatasetError

MAX_ENTRIES = 200_000
MAX_GROWTH = 10  # the releases unpack to about twice their size at most
_SPARE_BYTES = 256 << 20  # text packs far better than audio, so small archives may grow more


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", ".tar.gz", ".tgz", ".tar"))


@contextmanager
def reading(archive: Path) -> Iterator[None]:
    """Report damage that is found inside the block as a `DatasetError`."""
    damage = (
        zipfile.BadZipFile,
        tarfile.TarError,
        BadGzipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        UnicodeError,
    )
    try:
        yield
    except damage as error:
        raise DatasetError(f"{archive}: damaged, or not an archive ({error or 'it ends too soon'})") from error


def zip_entries(archive: Path, file: zipfile.ZipFile, most_bytes: int) -> list[zipfile.ZipInfo]:
    """The files in a zip, if they keep to the limits. Reading one never gives more than its `file_size`."""
    entries = [entry for entry in file.infolist() if not entry.filename.endswith("/")]
    _check_size(archive, len(entries), sum(entry.file_size for entry in entries), most_bytes)
    for entry in entries:
        if entry.header_offset < 0:
            raise zipfile.BadZipFile("a part is missing")
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DatasetError(f"{archive}: {entry.filename!r} is encrypted, or packed by another method than deflate")
    return entries


def unpack(archive: Path, target: Path, advance: Callable[[int], object] = lambda size_bytes: None) -> None:
    """Write the archive's files below `target`, without links or permissions. `advance` is told each file's size."""
    most_bytes = MAX_GROWTH * archive.stat().st_size + _SPARE_BYTES
    files = _zip_files if archive.suffix.lower() == ".zip" else _tar_files
    with reading(archive):
        for name, size_bytes, source in files(archive, most_bytes):
            parts = PureWindowsPath(name)  # which takes both kinds of slash, and drives
            if parts.anchor or ".." in parts.parts or not parts.parts:
                raise DatasetError(f"{archive}: {name!r} would be written outside the folder")
            path = target.joinpath(*parts.parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with source, path.open("wb") as file:
                shutil.copyfileobj(source, file, 1 << 20)
            advance(size_bytes)


def _zip_files(archive: Path, most_bytes: int) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(archive) as file:
        for entry in zip_entries(archive, file, most_bytes):
            yield entry.filename, entry.file_size, file.open(entry)


def _tar_files(archive: Path, most_bytes: int) -> Iterator[tuple[str, int, IO[bytes]]]:
    total_bytes = 0
    with tarfile.open(archive) as file:
        for count, entry in enumerate(file, 1):
            total_bytes += entry.size
            _check_size(archive, count, total_bytes, most_bytes)
            if entry.isfile() and (source := file.extractfile(entry)):
                yield entry.name, entry.size, source
            elif not entry.isdir():
                raise DatasetError(f"{archive}: {entry.name!r} is a link or a device, which is not unpacked")


def _check_size(archive: Path, entries: int, size_bytes: int, most_bytes: int) -> None:
    if entries > MAX_ENTRIES:
        raise DatasetError(f"{archive}: has more than the limit of {MAX_ENTRIES:,} files")
    if size_bytes > most_bytes:
        raise DatasetError(f"{archive}: unpacks to more than the limit of {most_bytes >> 20:,} MiB")
