"""Compiled functions, cached on disk even where the installation and the home folder are read-only."""

import getpass
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with a cache. That is renewed when the function's own file changes, and not for any other."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # numba has nowhere to write
            # Through the environment, it also serves worker processes and librosa's kernels.
            os.environ["NUMBA_CACHE_DIR"] = private_temporary_folder("kernels")
            numba.core.config.reload_config()
            return numba.njit(cache=True, **options)(function)

    return compiled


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
