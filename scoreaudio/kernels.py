"""Compiled functions, cached on disk even where the installation and the home folder are read-only."""

import os
from collections.abc import Callable
from typing import Any

import numba

from scoreaudio.files import private_temporary_folder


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
