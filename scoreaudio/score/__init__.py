"""Scores in any format, as one table of notes. Each format's reader is imported when it is first needed."""

from pathlib import Path

from scoreaudio.errors import ScoreError
from scoreaudio.score.limits import MAX_BYTES, Unreadable, check_limit
from scoreaudio.score.model import GRACE, ORNAMENT, PlayedScore, Score, joined

__all__ = [
    "GRACE",
    "ORNAMENT",
    "READER_VERSION",
    "SCORE_SUFFIXES",
    "PlayedScore",
    "Score",
    "ScoreSource",
    "notes",
    "read_score",
]

READER_VERSION = 3  # raise it when any file reads differently: cached scores and built tracks are then redone

_MIDI = (".mid", ".midi", ".smf", ".kar", ".rmi")
_KERN = (".krn", ".kern")
_XML = (".musicxml", ".xml", ".mxl", ".mei", ".mscz", ".mscx")
_TABLE = (".csv", ".tsv", ".txt")
SCORE_SUFFIXES = _MIDI + _XML + _KERN + _TABLE

ScoreSource = str | Path | Score | list["ScoreSource"] | tuple["ScoreSource", ...]


def read_score(source: ScoreSource, *, pedal: bool = False) -> Score:
    """Read MIDI, MusicXML, MuseScore, kern, MEI or a note table, as the suffix says. Several files are movements.

    With `pedal`, notes of a MIDI file last until the sustain pedal is lifted or their key is struck again.
    """
    if isinstance(source, Score):
        return source
    if isinstance(source, list | tuple):
        if not source:
            raise ScoreError("no score file was given")
        movements = [read_score(movement, pedal=pedal) for movement in source]
        try:
            return joined(movements) if len(movements) > 1 else movements[0]
        except Unreadable as error:
            raise ScoreError(f"{movements[0].name} and the files after it: {error}") from None
    path = Path(source)
    try:
        return _read(path, path.suffix.lower(), pedal)
    except Unreadable as error:
        raise ScoreError(f"{path}: {error}") from None
    except OSError as error:
        raise ScoreError(f"{path}: {error.strerror}") from None
    except MemoryError:
        raise ScoreError(f"{path}: there is not enough memory to read it") from None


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

    data = path.read_bytes()
    recipe = f"{'kern' if suffix in _KERN else 'xml'}-{READER_VERSION}"
    return cached_score(path, data, recipe, lambda: _parse_printed(path, data, suffix in _KERN))


def _parse_printed(path: Path, data: bytes, is_kern: bool) -> Score:
    from scoreaudio.score.formats import read_notation

    return read_notation(data, is_kern).to_score(str(path))
