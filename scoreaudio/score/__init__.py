"""Scores in any format, as one table of notes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from scoreaudio.errors import ScoreError
from scoreaudio.score.formats import READER_VERSION, SCORE_SUFFIXES, read_file
from scoreaudio.score.limits import Unreadable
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
            return read_file(path, pedal)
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
