"""The folder in which `Clips` keeps decoded audio, and the checksums of the files that it came from.

An entry is named by all that its content depends on, and appears whole or not at all. So it is never out of date, any
number of processes and datasets can share the folder, and any part of it may be deleted at any time.
"""

import errno
import hashlib
import logging
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from scoreaudio.files import PARTIAL_SUFFIX, is_settled, sha256_of, stamp_of, written_whole

_SAMPLE_BYTES = 4
_SPARE_BYTES = 10**9  # left free on the disk, for checkpoints and other programs
_UNUSED_S = 30 * 24 * 3600  # a limit in bytes would make a larger corpus evict itself in every epoch
_DIGEST = "[0-9a-f]" * 64  # as a pattern, so that nothing of the user's is removed from a folder of theirs
_log = logging.getLogger(__name__)


class SampleEntry:
    """The place of one track's float32 samples."""

    def __init__(self, cache_folder: Path, rate_hz: int, key: object, sample_count: int) -> None:
        self._cache, self._size_bytes = cache_folder, sample_count * _SAMPLE_BYTES
        self._path = cache_folder / f"{rate_hz}-hz" / _digest(key) / "samples"
        _mark_as_used(self._path.parent)

    def read_into(self, first: int, samples: np.ndarray) -> bool:
        """False if they are not stored."""
        with suppress(OSError), self._path.open("rb") as file:
            if os.fstat(file.fileno()).st_size == self._size_bytes:
                file.seek(first * _SAMPLE_BYTES)
                return file.readinto(samples.data) == samples.nbytes
        return False

    def store(self, blocks: Iterable[np.ndarray]) -> None:
        """Takes no block if another process has just stored them, or if the cache cannot, which the log then says."""
        from filelock import FileLock

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_name("lock")):
                if not self.read_into(0, np.empty(1, np.float32)):
                    self._make_room()
                    self._write(blocks)
        except (OSError, NotImplementedError) as error:  # the latter where a file system has no locks
            _warn_once(self._cache, getattr(error, "strerror", None) or str(error))

    def _make_room(self) -> None:
        for left_by_a_kill in self._path.parent.glob(f".*{PARTIAL_SUFFIX}"):
            left_by_a_kill.unlink()
        _remove_unused_once(self._cache)
        if shutil.disk_usage(self._cache).free < self._size_bytes + _SPARE_BYTES:
            raise OSError(errno.ENOSPC, "Its disk is nearly full")

    def _write(self, blocks: Iterable[np.ndarray]) -> None:
        with written_whole(self._path) as partial, partial.open("wb") as file:
            file.writelines(block.data for block in blocks)
            file.flush()
            os.fsync(file.fileno())


def remembered_sha256(cache_folder: Path, path: Path) -> str:
    """Reads the file only if no process has noted its checksum since it last changed."""
    stamp = stamp_of(path.stat())
    return _settled_sha256(cache_folder, path.absolute(), tuple(stamp)) if is_settled(stamp) else sha256_of(path)


@cache
def _settled_sha256(cache_folder: Path, path: Path, stamp: tuple[int, ...]) -> str:
    note = cache_folder / "checksums" / _digest((str(path), stamp))
    with suppress(OSError):
        if len(known := note.read_bytes()) == 32 and any(known):  # a crash can leave zeros
            _mark_as_used(note)
            return known.hex()
    sha256 = sha256_of(path)
    with suppress(OSError), written_whole(note) as partial:
        partial.write_bytes(bytes.fromhex(sha256))
    return sha256


def _digest(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()


def _mark_as_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


@cache
def _remove_unused_once(cache_folder: Path) -> None:
    for pattern, remove in (f"*-hz/{_DIGEST}", shutil.rmtree), (f"checksums/{_DIGEST}", os.unlink):
        for path in cache_folder.glob(pattern):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _UNUSED_S:
                    remove(path)


@cache
def _warn_once(folder: Path, cause: str) -> None:
    _log.warning("%s: %s, so further clips are decoded one by one, which is slow; give another cache=", folder, cause)
