"""How MusicXML writes numbers, note values and accidentals."""

from functools import lru_cache
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import NOTE_VALUES, dotted, number

_ALTERS = {"flat-flat": -2, "flat": -1, "natural": 0, "sharp": 1, "double-sharp": 2, "sharp-sharp": 2}


@lru_cache(maxsize=1024)
def duration(text: str | None, tag: str) -> float:
    """In divisions."""
    return number(text, f"the duration of a {tag}", signed=True)


@lru_cache(maxsize=64)
def integer(text: str | None, what: str) -> int:
    return round(number(text, what, signed=True))


def printed_alter(accidental: str | None) -> int | None:
    return _ALTERS.get((accidental or "").strip())


def printed_value(note: Element) -> tuple[float | None, int]:
    """In quarters, and the number of dots."""
    return NOTE_VALUES.get(note.findtext("type", "")), len(note.findall("dot"))


def printed_quarters(note: Element) -> float:
    """For a note whose duration cannot be right."""
    value, dots = printed_value(note)
    if value is None:
        raise ValueError("a note has a negative <duration>, and no <type> that gives its length")
    actual, normal = (
        number(note.findtext(f"time-modification/{name}", "1"), name, positive=True)
        for name in ("actual-notes", "normal-notes")
    )
    return dotted(value, dots) * normal / actual
