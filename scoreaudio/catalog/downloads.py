"""Download a release into a folder. Its files appear there only when they are all verified and unpacked."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from scoreaudio.catalog.archives import is_archive, unpack
from scoreaudio.catalog.releases import Download, Release, read_release
from scoreaudio.catalog.transfer import fetch, md5_of
from scoreaudio.errors import DatasetError
from scoreaudio.files import sole_writer, written_whole

WORK_FOLDER = ".scoreaudio-download"
_UNPACKED_GROWTH = 2.1  # MusicNet's, which is the highest


def download(
    dataset: str | Release, folder: str | Path, *, mirror: str | None = None, keep_archives: bool = False
) -> list[str]:
    """Fetch, verify and unpack what is free of a dataset. Returns the names of the files that were not there yet.

    An archive that lies in `folder` already is used, and left there. `mirror` is the address of a folder that has
    the release's files under their own names. Nothing in `folder` is ever overwritten.
    """
    release, folder = read_release(dataset) if isinstance(dataset, str) else dataset, Path(folder)
    if not release.downloads:
        raise DatasetError(f"{release.name} has no files that are free to download")
    work = folder / WORK_FOLDER
    if not any(_placed_names(file, folder) for file in release.downloads) and (roots := release.roots_in(folder)):
        raise DatasetError(f"{roots[0]}: has a folder {release.annotation_folder} already; choose an empty folder")
    work.mkdir(parents=True, exist_ok=True)
    with sole_writer(work / "lock", DatasetError(f"{folder}: another download is writing to this folder")):
        wanted = [file for file in release.downloads if not _is_in_place(file, folder)]
        _check_space(wanted, folder)
        for file in wanted:
            source = replace(file, url=f"{mirror.rstrip('/')}/{file.name}") if mirror else file
            _install(source, release, folder, keep_archives)
    return [file.name for file in wanted]


def _record_path(file: Download, folder: Path) -> Path:
    return folder / WORK_FOLDER / f"{file.md5}.json"


def _placed_names(file: Download, folder: Path) -> list[str]:
    """What this download has put into `folder`, or was about to."""
    record = _record_path(file, folder)
    return json.loads(record.read_text(encoding="utf-8")) if record.is_file() else []


def _is_in_place(file: Download, folder: Path) -> bool:
    names = _placed_names(file, folder)
    return bool(names) and all((folder / name).exists() for name in names)


def _check_space(files: list[Download], folder: Path) -> None:
    needed_bytes = 0.0
    for file in files:
        copies = (path for path in (folder / file.name, folder / WORK_FOLDER / file.name) if path.is_file())
        fetched_bytes = max((path.stat().st_size for path in copies), default=0)
        needed_bytes += file.size_bytes * (1 + _UNPACKED_GROWTH * is_archive(file.name)) - fetched_bytes
    if needed_bytes > (free_bytes := shutil.disk_usage(folder).free):
        raise DatasetError(
            f"{folder}: the archives and their content need up to {needed_bytes / 1e9:.1f} GB, "
            f"and {free_bytes / 1e9:.1f} GB are free"
        )


def _install(file: Download, release: Release, folder: Path, keep_archive: bool) -> None:
    given, fetched = folder / file.name, folder / WORK_FOLDER / file.name
    if not given.exists():
        fetch(file, fetched)
    elif (md5 := md5_of(given)) != file.md5:
        raise DatasetError(f"{given}: wrong checksum (md5 {md5}, not {file.md5}); move it away to download it anew")
    if not given.exists() and (keep_archive or not is_archive(file.name)):
        fetched.rename(given)
    if is_archive(file.name):
        _unpack_into(folder, given if given.exists() else fetched, file, release)
    else:
        _record(file, folder, [file.name])
    fetched.unlink(missing_ok=True)


def _unpack_into(folder: Path, archive: Path, file: Download, release: Release) -> None:
    staging = folder / WORK_FOLDER / "unpacking"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        with tqdm(desc="unpacking", unit="B", unit_scale=True, disable=None) as bar:
            unpack(archive, staging, bar.update)
        # A release is known by its annotation folder, so that one comes last.
        names = sorted((path.name for path in staging.iterdir()), key=lambda name: name == release.annotation_folder)
        placed = _placed_names(file, folder)
        if taken := [name for name in names if name not in placed and (folder / name).exists()]:
            raise DatasetError(
                f"{folder / taken[0]}: is in the way of the release's own. Move it, and run this command again: "
                "the archive is not fetched twice"
            )
        _record(file, folder, names)
        for name in names:
            if not (folder / name).exists():
                (staging / name).rename(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _record(file: Download, folder: Path, names: list[str]) -> None:
    with written_whole(_record_path(file, folder)) as partial:
        partial.write_text(json.dumps(names), encoding="utf-8")
