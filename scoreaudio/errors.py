"""Errors for bad input. Each message names the file and the cause; any other exception is a bug."""

from collections.abc import Collection, Sequence
from pathlib import Path


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int) -> str:
    """The first of `names` for a message, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def check_suffix(path: Path | str | None, suffixes: Collection[str]) -> None:
    """Refuse the name of an output, if one is given, before the work begins."""
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise ScoreAudioError(f"{path}: the name must end in {' or '.join(suffixes)}")


class ScoreAudioError(Exception):
    """Input or settings that cannot be used."""


class ScoreError(ScoreAudioError):
    """A score that cannot be read."""


class AudioError(ScoreAudioError):
    """A recording that cannot be read, or holds no sound."""


class TableError(ScoreAudioError):
    """A table (measures, notes, chords, pairs) that cannot be read."""


class AlignmentError(ScoreAudioError):
    """A score, recording or measure file that does not fit the others."""


class DatasetError(ScoreAudioError):
    """A release, build folder, shard, zip or checkpoint that cannot be used."""


def check_format_version(path: Path, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise DatasetError(
            f"{path}: has format {version}, and this release reads up to {newest_known}; upgrade scoreaudio"
        )
