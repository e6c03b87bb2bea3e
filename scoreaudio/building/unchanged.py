"""A job's checksums are taken when the build is planned. They must also be those of the bytes that it reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from scoreaudio.building.job import Job
from scoreaudio.building.ledger import input_stamp
from scoreaudio.errors import DatasetError
from scoreaudio.files import is_settled, sha256_of
from scoreaudio.track import input_files


@contextmanager
def inputs_unchanged(job: Job) -> Iterator[None]:
    """Raise unless the job's files have its checksums from the start of the block to its end."""
    planned = {
        path: job.checksums[role][i] for role, paths in input_files(job.track).items() for i, path in enumerate(paths)
    }
    stamps = {path: input_stamp(path) for path in planned}
    # A settled stamp shows any later edit, even one that is undone. A younger file has to be compared again.
    young = {path for path, stamp in stamps.items() if not is_settled(stamp)}

    def check() -> None:
        for path, stamp in stamps.items():
            if path in young:
                same = sha256_of(path) == planned[path]
            else:
                same = stamp == job.stamps.get(path) or _settled_sha256(path, tuple(stamp)) == planned[path]
            if not same or input_stamp(path) != stamp:
                raise DatasetError(f"{path}: changed during the build; build again")

    check()
    yield
    check()


@lru_cache(maxsize=1024)
def _settled_sha256(path: Path, stamp: tuple[int, ...]) -> str:
    """Many tracks may share one zip or CD."""
    return sha256_of(path)
