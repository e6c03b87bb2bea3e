"""The files in a folder, and in those below it, that may be scores or recordings."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from scoreaudio.catalog.audio_folders import AUDIO_SUFFIXES
from scoreaudio.errors import DatasetError

RECORDING_SUFFIXES = (
    *AUDIO_SUFFIXES,
    *(".aifc", ".ape", ".au", ".caf", ".m4b", ".mka", ".oga", ".rf64", ".w64", ".wave", ".wma", ".wv"),
    *(".mkv", ".mov", ".mp4", ".webm"),
)
_HIDDEN = re.compile(r"\.|__MACOSX$|@eaDir$|\$RECYCLE\.BIN$")
_NOT_IN_A_TABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def files_below(folder: Path, suffixes: Collection[str], faults: dict[Path, str]) -> list[Path]:
    """In the order of their names. Links are followed, but no folder is searched twice. Adds to `faults`."""
    if not folder.is_dir():
        raise DatasetError(f"{folder}: {'is a file, not a folder' if folder.exists() else 'no such folder'}")
    found, seen, waiting = [], set(), [folder]
    linked: list[Path] = []
    while waiting or linked:
        here = (waiting or linked).pop()  # links last, so that a file goes by its own path if it has one here
        if (real := here.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(here), key=lambda entry: entry.name)
        except OSError as error:
            faults[here] = str(error.strerror)
            continue
        for entry in entries:
            if _HIDDEN.match(entry.name):
                continue
            if os.path.isdir(entry):  # noqa: PTH112, since pathlib's raises where it may not look
                (linked if entry.is_symlink() else waiting).append(here / entry.name)
            elif (path := here / entry.name).suffix.lower() in suffixes:
                found.append(path)
    return sorted(found)


def name_fault(cell: str) -> str | None:
    if _NOT_IN_A_TABLE.search(cell):
        return "a table cannot hold its name, which is not UTF-8 or has a control character; rename it"
    return None
