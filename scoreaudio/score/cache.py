"""Parsed scores on disk, so that a work is parsed once however many performances, jobs and builds use it."""

import hashlib
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from scoreaudio.files import cache_folder, written_whole
from scoreaudio.score.model import Repeat, Score


def cached_score(path: Path, data: bytes, recipe: str, parse: Callable[[], Score]) -> Score:
    """`recipe` names everything but `data` that the result depends on. A cache that cannot be used is passed over."""
    folder = cache_folder("scores")
    entry = folder / f"{hashlib.sha256(data).hexdigest()}-{recipe}.npz"
    if score := _load(entry, path):
        return score
    import filelock

    with ExitStack() as held:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(filelock.FileLock(entry.with_suffix(".lock")))
        if score := _load(entry, path):  # another job parsed it while this one waited
            return score
        score = parse()
        with suppress(OSError), written_whole(entry) as partial, partial.open("wb") as file:
            np.savez(file, notes=score.written_notes, bars=score.written_bars, route=score.route, repeats=score.repeats)
        return score


def _load(entry: Path, path: Path) -> Score | None:
    try:
        with entry.open("rb") as file, np.load(file) as arrays:
            repeats = tuple(Repeat(last, resume, bool(written)) for last, resume, written in arrays["repeats"].tolist())
            return Score(str(path), arrays["notes"], arrays["bars"], tuple(arrays["route"].tolist()), repeats)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
