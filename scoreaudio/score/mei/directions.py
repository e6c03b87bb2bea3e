"""Tempos, bar lines and the words that steer a performer."""

from xml.etree.ElementTree import Element

from scoreaudio.score.markup import dotted, first_number
from scoreaudio.score.mei.layers import note_value
from scoreaudio.score.signs import Mark, Sign, sign_in_words

DIRECTIONS = ("tempo", "dir", "repeatMark", "reh")
BAR_LINES = {
    "rptstart": [Mark.REPEAT_START],
    "rptend": [Mark.REPEAT_END],
    "rptboth": [Mark.REPEAT_END, Mark.REPEAT_START],
    "end": [Mark.FINAL_BAR_LINE],
}
_REPEAT_MARKS = {
    "segno": Mark.SEGNO,
    "coda": Mark.CODA,
    "fine": Mark.FINE,
    "daCapo": Mark.DA_CAPO,
    "dalSegno": Mark.DAL_SEGNO,
}


def sign_of(direction: Element) -> Sign | None:
    symbols = [symbol.get("glyph.name", "") for symbol in direction.iter("symbol")]
    mark = _REPEAT_MARKS.get(direction.get("func", ""))
    return sign_in_words(" ".join([*direction.itertext(), *symbols])) or (Sign(mark) if mark else None)


def tempo_of(element: Element) -> float | None:
    """In quarters a minute."""
    if rate := first_number(element.get("midi.bpm")):
        return rate
    if microseconds := first_number(element.get("midi.mspb")):
        return 60e6 / microseconds
    if rate := first_number(element.get("mm")):
        return rate * dotted(note_value(element.get("mm.unit", "4")), int(first_number(element.get("mm.dots")) or 0))
    return None
