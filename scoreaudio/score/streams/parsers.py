"""Formats that music21 parses. Its parsers are called directly: `converter.parse` leaves files in a cache of its own.

They pass over much without a word, so each format's module mends that, or refuses the file.
"""

from music21 import stream

from scoreaudio.score.limits import MAX_MUSIC21_BYTES, Unreadable, check_limit
from scoreaudio.score.markup import to_text, unpack_score
from scoreaudio.score.streams.capella import parse_capella
from scoreaudio.score.streams.musedata import parse_musedata
from scoreaudio.score.streams.noteworthy import parse_noteworthy

_PARSERS = {"Capella": parse_capella, "MuseData": parse_musedata, "NoteWorthy": parse_noteworthy}


def parse(data: bytes, kind: str) -> stream.Score:
    data = unpack_score(data) if kind == "Capella" else data
    check_limit(len(data), MAX_MUSIC21_BYTES, f"bytes for {kind}")
    try:
        return _PARSERS[kind](to_text(data))
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # a damaged file makes music21 raise errors of every class
        cause = error.__cause__ or error
        raise Unreadable(f"music21 cannot read it as {kind} ({type(cause).__name__}: {cause})") from None
