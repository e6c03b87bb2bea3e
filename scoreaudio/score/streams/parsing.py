"""Formats that music21 parses. Its parsers are called directly: `converter.parse` leaves files in a cache of its own.

They pass over much without a word, so each format's module mends that, or refuses the file.
"""

import re
from collections.abc import Callable

from music21 import stream

from scoreaudio.score.limits import MAX_MUSIC21_BYTES, Unreadable, check_limit
from scoreaudio.score.model import Score
from scoreaudio.score.streams import read_stream


def check_metre(signature: str) -> None:
    """music21 would spend minutes on dividing such a bar."""
    if re.search(r"\d{3}\s*/", signature):
        raise Unreadable("a metre of more than 99 beats is not supported")


def read_with(parse: Callable[[str], stream.Score], text: str, format_name: str) -> Score:
    check_limit(len(text), MAX_MUSIC21_BYTES, f"bytes for {format_name}")
    try:
        music = parse(text)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # a damaged file makes music21 raise errors of every class
        cause = error.__cause__ or error
        raise Unreadable(f"music21 cannot read it as {format_name} ({type(cause).__name__}: {cause})") from None
    return read_stream(music, format_name)
