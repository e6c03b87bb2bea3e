"""CapXML. music21 converts the notes; its own walk through the systems would drop every staff with two voices."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any
from xml.etree.ElementTree import Element

from music21 import bar, duration, expressions, instrument, interval, meter, spanner, stream, tempo
from music21.base import Music21Object
from music21.capella.fromCapellaXML import CapellaImporter
from music21.common import opFrac

from scoreaudio.score.limits import MAX_BARS, MAX_PASSES, Unreadable, check_limit
from scoreaudio.score.markup import parse_xml
from scoreaudio.score.model import Score
from scoreaudio.score.streams.parsing import check_metre, read_with

_MUSIC_FONT_SIGNS = {"y": "segno", "$": "segno", "n": "coda", "o": "coda", "d": "D.C.", "e": "D.S."}
_METRES = {"C": "4/4", "allaBreve": "2/2", "longAllaBreve": "4/2"}


def read_capella(text: str) -> Score:
    return read_with(_parse, text, "Capella")


def _parse(text: str) -> stream.Score:
    root = parse_xml(text)
    if root.find("systems") is None:
        raise Unreadable("not a Capella score (it has no <systems>)")
    layouts = {layout.get("description", ""): layout for layout in root.iterfind("layout/staves/staffLayout")}
    voices: dict[tuple[str, int], _Voice] = {}
    score = stream.Score()
    start = Fraction(0)
    for number, system in enumerate(root.iterfind("systems/system"), 1):
        if rate := float(system.get("tempo", 0)):
            score.insert(start, tempo.MetronomeMark(number=rate))
        ends = [start]
        for staff in system.iterfind("staves/staff"):
            layout = staff.get("layout", "")
            for place, objects in enumerate(staff.iterfind("voices/voice/noteObjects")):
                if (layout, place) not in voices:
                    voices[layout, place] = _Voice(layouts.get(layout, Element("")))
                    score.insert(0, voices[layout, place].part)
                try:
                    ends.append(voices[layout, place].read(objects, start, staff.get("defaultTime", "4/4")))
                except Unreadable as error:
                    raise Unreadable(f"system {number}: {error}") from None
        start = max(ends)
    score.clearCache()
    return score


class _Voice(CapellaImporter):
    def __init__(self, layout: Element) -> None:
        super().__init__()
        self.part = stream.Part()
        self.part.atSoundingPitch = False
        self.metre = ""
        player = instrument.Instrument()
        player.partName = layout.findtext("instrument/name") or _attribute(layout, "instrument", "name")
        player.transposition = interval.Interval(int(_attribute(layout, "sound", "transpose") or 0))
        self.part.insert(0, player)

    def read(self, objects: Element, now: Fraction, metre: str) -> Fraction:
        """One system of the voice, from `now` on. Returns where it ends, in quarters."""
        self._set_metre(now, metre)
        for element in objects:
            if element.tag == "timeSign":
                self._set_metre(now, element.get("time", ""))
                continue
            if element.tag not in ("clefSign", "keySign", "barline", "rest", "chord"):
                raise Unreadable(f"<{element.tag}> is not supported")
            holder = Element("noteObjects")
            holder.append(element)
            made = list(self.streamFromNoteObjects(holder)) or [bar.Barline()] * (element.tag == "barline")
            for each in [*made, *self._signs(element, made)]:
                self.part.coreInsert(opFrac(now), each)
            now += sum(Fraction(each.duration.quarterLength) for each in made)
        self.part.coreElementsChanged()
        return now

    def _set_metre(self, now: Fraction, metre: str) -> None:
        check_metre(metre := _METRES.get(metre, metre))
        if metre != self.metre and metre != "infinite":
            self.part.coreInsert(opFrac(now), meter.TimeSignature(metre))
            self.metre = metre

    def _signs(self, element: Element, made: list[Any]) -> Iterator[Music21Object]:
        for drawn in element.iterfind("drawObjects/drawObj/*"):
            if drawn.tag == "volta":
                first = int(drawn.get("firstNumber", 0))
                passes = list(range(first, min(max(first, int(drawn.get("lastNumber", 0))), MAX_PASSES) + 1))
                if not (first and made):
                    raise Unreadable("an ending with no number is not supported")
                yield spanner.RepeatBracket(made[0], number=passes)
            elif drawn.tag in ("text", "trill"):
                words = drawn.findtext("content", "t")
                if drawn.tag == "text" and not _attribute(drawn, "font", "face").startswith("capella"):
                    yield expressions.TextExpression(drawn.findtext("content", ""))
                elif words == "t" and element.tag == "chord":
                    made[0].expressions.append(expressions.Trill())
                elif words in _MUSIC_FONT_SIGNS:
                    yield expressions.TextExpression(_MUSIC_FONT_SIGNS[words])
            elif drawn.tag == "octaveClef":
                raise Unreadable("an octave line (<octaveClef>) is not supported")

    def durationFromDuration(self, element: Element) -> duration.Duration:
        base = element.get("base", "")
        if base.isdigit():  # a rest of so many bars
            check_limit(int(base), MAX_BARS, "bars")
            return duration.Duration(int(base) * 4 * Fraction(self.metre or "4/4"))
        if element.get("noDuration") == "true":
            return duration.Duration(0)
        quarters = 4 * Fraction(base) * (2 - Fraction(1, 2 ** min(int(element.get("dots", 0)), 9)))
        for tuplet in element.iterfind("tuplet"):
            count, unit = int(tuplet.get("count", 3)), 3 if tuplet.get("tripartite") == "true" else 1
            doublings = math.floor(math.log2(count / unit)) + (tuplet.get("prolong") == "true")
            quarters *= Fraction(unit * 2 ** max(doublings, 0), count)
        return duration.Duration(quarters)


def _attribute(parent: Element, child: str, name: str) -> str:
    return next((element.get(name, "") for element in parent.iterfind(child)), "")
