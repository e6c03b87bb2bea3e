"""Files that appear whole or not at all, locks, folders for caches, and checksums."""

import errno
import getpass
import hashlib
import os
import stat
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".scoreaudio-partial"
STATE_FOLDER = ".scoreaudio"  # in a built dataset, for locks and caches
_CLOCK_STEP_NS = 2 * 10**9  # a file as young as this could change again without getting another time stamp


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `target` only if the block ends without an error."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(errno.ENOTDIR, "is a file, not a folder", error.filename) from error
    partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def sole_writer(lock_path: Path, if_busy: Exception, wait_s: float = 0) -> Iterator[None]:
    """Hold a lock for the block, or raise `if_busy` where another process has it."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_path, timeout=wait_s)
    try:
        lock.acquire()
    except Timeout:
        raise if_busy from None
    try:
        yield
    finally:
        lock.release()


def cache_folder(name: str) -> Path:
    import platformdirs

    return Path(os.environ.get("SCOREAUDIO_CACHE") or platformdirs.user_cache_dir("scoreaudio")) / name


def private_temporary_folder(name: str) -> str:
    """For a cache; the same in each run if possible. Nobody else may write to it, since what it holds may be run."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(tempfile.gettempdir(), f"scoreaudio-{name}-{user}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if os.name == "nt" or (status.st_uid == user and status.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700):
            return str(folder)
    return tempfile.mkdtemp(prefix=f"scoreaudio-{name}-")


def stamp_of(status: os.stat_result) -> list[int]:
    """Size and change time first. Unlike the modification time, the change time cannot be set back."""
    return [status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino]


def is_settled(stamp: list[int]) -> bool:
    return stamp[1] < time.time_ns() - _CLOCK_STEP_NS


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
