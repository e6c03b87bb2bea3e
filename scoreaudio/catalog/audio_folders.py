"""Finding recordings in a folder by name, whatever their format."""

import re
from collections.abc import Sequence
from pathlib import Path

from scoreaudio.errors import DatasetError

LOSSLESS_SUFFIXES = (".wav", ".flac", ".aiff", ".aif")
AUDIO_SUFFIXES = (*LOSSLESS_SUFFIXES, ".m4a", ".ogg", ".opus", ".aac", ".mp3")  # of one stem, the earliest is taken


def recordings_in(folder: Path) -> dict[str, Path]:
    """The audio files directly in `folder` by stem, and its subfolders (which may hold CD tracks) by name."""
    entries = list(folder.iterdir()) if folder.is_dir() else []
    files = sorted(filter(_is_audio, entries), key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower()), reverse=True)
    subfolders = [path for path in entries if not _is_audio(path) and path.is_dir()]
    return {path.name: path for path in subfolders} | {path.stem: path for path in files}


def files_to_play(path: Path) -> tuple[Path, ...]:
    """A file alone, or a folder's audio files in the order of their names, with track 2 before track 10."""
    if not path.is_dir():
        return (path,)
    files = (file for file in recordings_in(path).values() if not file.is_dir())
    return tuple(sorted(files, key=_natural_order))


def named_files(paths: Sequence[str | Path]) -> tuple[Path, ...]:
    """The files of one recording, from files or folders that a user named in playing order."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.exists():
            raise DatasetError(f"{path}: no such file or folder")
        if not (found := files_to_play(path)):
            raise DatasetError(f"{path}: no audio files in this folder")
        files += found
    return tuple(files)


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", path.stem)]
