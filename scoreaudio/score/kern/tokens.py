"""What one field of a **kern spine holds: a note, a rest or a chord."""

import re
from functools import lru_cache
from typing import NamedTuple

from scoreaudio.score.markup import dotted
from scoreaudio.score.spelling import midi_pitch


class Token(NamedTuple):
    """One note of a chord, or a rest."""

    quarters: float | None
    pitch: int | None
    grace: bool
    trill_semitones: int
    stroke_quarters: float


def duration_quarters(per_whole: str, wholes: str | None) -> float:
    """Of a duration such as 4, 3%2 (two thirds of a whole note) or 00 (a long)."""
    return 4 * (int(wholes or 1) or 1) / int(per_whole) if int(per_whole) else 4 * 2 ** len(per_whole)


@lru_cache(maxsize=4096)
def read_chord(field: str) -> tuple[tuple[Token, ...], bool, float | None, float]:
    """A chord's notes, whether they are grace notes, and its length and that of its strokes in quarters."""
    tokens = tuple(map(_token, field.split()))
    quarters = next((token.quarters for token in tokens if token.quarters), None)
    stroke_quarters = max((token.stroke_quarters for token in tokens), default=0)
    return tokens, any(token.grace for token in tokens), quarters, stroke_quarters


@lru_cache(maxsize=4096)
def _token(text: str) -> Token:
    tremolo = re.search(r"@+(\d{1,3})@+", text)
    text = text.replace(tremolo[0], "") if tremolo else text
    duration = re.search(r"(\d{1,4})(?:%(\d{1,4}))?", text)
    letters = re.search(r"([a-gA-G])\1*", text)
    pitch = None
    if letters and "r" not in text and "R" not in text:
        octave = 3 + len(letters[0]) if letters[0].islower() else 4 - len(letters[0])
        pitch = midi_pitch(letters[1].upper(), octave, text.count("#") - text.count("-"))
    return Token(
        dotted(duration_quarters(duration[1], duration[2]), text.count(".")) if duration else None,
        pitch,
        "q" in text.lower(),
        2 if "T" in text else 1 if "t" in text else 0,
        duration_quarters(tremolo[1], None) if tremolo else 0,
    )
