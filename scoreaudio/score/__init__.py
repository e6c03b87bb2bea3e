"""Scores in any format, as one table of notes. Each format's reader is imported when it is first needed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from scoreaudio.errors import ScoreError
from scoreaudio.score.limits import MAX_BYTES, Unreadable, check_limit
from scoreaudio.score.model import GRACE, ORNAMENT, PlayedScore, Score, joined

if TYPE_CHECKING:
    from music21.stream import Stream
    from pretty_midi import PrettyMIDI

__all__ = [
    "GRACE",
    "ORNAMENT",
    "READER_VERSION",
    "SCORE_SUFFIXES",
    "PlayedScore",
    "Score",
    "ScoreSource",
    "read_score",
]

READER_VERSION = 3  # raise it when any file reads differently: cached scores and built tracks are then redone

_MIDI = (".mid", ".midi", ".smf", ".kar", ".rmi")
_TABLE = (".csv", ".tsv", ".txt")
_THROUGH_MUSIC21 = {".capx": "Capella", ".md": "MuseData", ".musedata": "MuseData", ".nwctxt": "NoteWorthy"}
_PRINTED = {
    **dict.fromkeys((".musicxml", ".xml", ".mxl", ".mei", ".mscz", ".mscx"), "xml"),
    **dict.fromkeys((".krn", ".kern"), "kern"),
    ".abc": "abc",
    **_THROUGH_MUSIC21,
}
SCORE_SUFFIXES = (*_MIDI, *_PRINTED, *_TABLE)

ScoreSource: TypeAlias = Union[str, Path, Score, "Stream", "PrettyMIDI", list["ScoreSource"], tuple["ScoreSource", ...]]


def read_score(source: ScoreSource, *, pedal: bool = False) -> Score:
    """Read a file in the format that its suffix names, a music21 stream or a `PrettyMIDI`. Several are movements.

    With `pedal`, MIDI notes last until the sustain pedal is lifted or their key is struck again.
    """
    if isinstance(source, Score):
        return source
    if isinstance(source, list | tuple):
        if not source:
            raise ScoreError("no score file was given")
        movements = [read_score(movement, pedal=pedal) for movement in source]
        with _faults_in(f"{movements[0].name} and the files after it"):
            return joined(movements) if len(movements) > 1 else movements[0]
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with _faults_in(str(path)):
            return _read(path, path.suffix.lower(), pedal)
    return _read_object(source, pedal)


@contextmanager
def _faults_in(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise ScoreError(f"{name}: {error}") from None
    except OSError as error:
        raise ScoreError(f"{name}: {error.strerror}") from None
    except MemoryError:
        raise ScoreError(f"{name}: there is not enough memory to read it") from None


def _read_object(source: Any, pedal: bool) -> Score:
    """Whoever has a library's object has imported the library, so it is never imported just to ask."""
    if "music21" in sys.modules:
        from scoreaudio.score.streams import as_stream, read_stream, stream_name

        if (music := as_stream(source)) is not None:
            with _faults_in(name := stream_name(music)):
                return read_stream(music, name)
    if "pretty_midi" in sys.modules and isinstance(source, sys.modules["pretty_midi"].PrettyMIDI):
        from scoreaudio.score.midi.pretty import read_pretty_midi

        with _faults_in(name := "the PrettyMIDI object"):
            return read_pretty_midi(source, name, pedal)
    raise ScoreError(
        f"a score must be a path, a music21 stream, a PrettyMIDI or a list of those, not {type(source).__name__}"
    )


def _read(path: Path, suffix: str, pedal: bool) -> Score:
    size = path.stat().st_size
    if suffix not in SCORE_SUFFIXES:
        raise Unreadable(f"the suffix must name a score format: {', '.join(SCORE_SUFFIXES)}")
    if not size:
        raise Unreadable("the file is empty")
    check_limit(size, MAX_BYTES, "bytes")
    if suffix in _MIDI:
        from scoreaudio.score.midi import read_midi

        return read_midi(path, pedal)
    if suffix in _TABLE:
        from scoreaudio.score.table import read_note_table

        return read_note_table(path)

    from scoreaudio.score.cache import cached_score

    data, kind = path.read_bytes(), _PRINTED[suffix]
    recipe = f"{kind}-{READER_VERSION}"
    if suffix in _THROUGH_MUSIC21:
        from importlib.metadata import version

        recipe += f"-music21-{version('music21')}"
    return cached_score(path, data, recipe, lambda: _parse_printed(path, data, kind))


def _parse_printed(path: Path, data: bytes, kind: str) -> Score:
    if kind == "abc":
        from scoreaudio.score.abc import read_abc
        from scoreaudio.score.markup import to_text

        return read_abc(to_text(data), str(path))
    if kind in _THROUGH_MUSIC21.values():
        from scoreaudio.score.streams import read_stream
        from scoreaudio.score.streams.parsers import parse

        return read_stream(parse(data, kind), str(path))

    from scoreaudio.score.formats import read_notation

    return read_notation(data, kind == "kern").to_score(str(path))
