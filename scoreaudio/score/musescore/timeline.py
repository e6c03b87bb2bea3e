"""When each element of a staff happens.

From version 3 on, a bar holds a <voice> for each voice, and <location> moves from one place to another. Version 2 has
one list for the bar: elements name their <track>, <tick> sets the time, and tuplets and lines go by their ids.
"""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import dotted, number, unsupported
from scoreaudio.score.musescore.bars import Bars
from scoreaudio.score.musescore.values import fraction_quarters, integer, is_on, note_value_quarters

VOICES = 4  # in a staff
BAR_REPEATS = ("MeasureRepeat", "RepeatMeasure")
_GRACES_AFTER = frozenset(("grace8after", "grace16after", "grace32after"))
_GRACES = _GRACES_AFTER | {"acciaccatura", "appoggiatura", "grace4", "grace16", "grace32"}
_LINES = ("Ottava", "Trill", "Volta")

Place = tuple[int, float]  # the index of a bar, and quarters into it


class Event(NamedTuple):
    element: Element
    voice: int
    onset: float  # in quarters into the bar
    length: float = 0  # in quarters; 0 for all but chords, and for grace notes
    scale: float = 1  # from written lengths to real ones
    lag: float = 0  # of grace notes that follow their main note: its length


class Line(NamedTuple):
    """An ottava, a trill line or an ending's bracket. It reaches up to `stop`, and no further."""

    element: Element
    voice: int
    start: Place
    stop: Place


class Timeline:
    def __init__(self, bars: Bars, division: str | None, version: float) -> None:
        self.bars = bars
        self.ticks_per_quarter = number(division or "480", "<Division>", positive=True)
        self.marks_courtesies = version >= 4.5  # before, every time signature at a bar's end was only a warning
        self.stretch = 1.0
        self.next_signature: Element | None = None
        self.tuplet_scales: dict[str | None, float] = {}  # by id
        self.opened: list[Line] = []
        self.stops: dict[str | None, Place] = {}  # by id

    def read_bar(self, bar: int, measure: Element) -> list[Event]:
        """Voice by voice, with grace notes in the order in which they are played."""
        if self.next_signature is not None:
            self.stretch, self.next_signature = self.bars.set_metre(bar, measure, self.next_signature), None
        events: list[Event] = []
        for voice, elements in enumerate(measure.findall("voice") or [measure]):
            self._read_voice(bar, measure, voice % VOICES, elements, events)
        return events

    def lines(self) -> list[Line]:
        """Sorted by start, once all bars are read."""
        lines = [line._replace(stop=self.stops.get(line.element.get("id"), line.stop)) for line in self.opened]
        return sorted(lines, key=lambda line: line.start)

    def _read_voice(self, bar: int, measure: Element, voice: int, elements: Element, events: list[Event]) -> None:
        now = 0.0
        scales = [1.0]  # of the open tuplets
        trailing: list[Element] = []
        for element in elements:
            tag, onset = element.tag, round(now, 7)
            own_voice = integer(element, "track", voice) % VOICES
            if tag == "Chord" and (grace := next((child.tag for child in element if child.tag in _GRACES), None)):
                if grace in _GRACES_AFTER:
                    trailing.append(element)
                else:
                    events.append(Event(element, own_voice, onset))
            elif tag in ("Chord", "Rest"):
                scale = self._tuplet_scale(element, scales[-1]) / self.stretch
                length = self._length(bar, element, scale)
                now += length
                if tag == "Chord":
                    events.append(Event(element, own_voice, onset, length, scale))
                    # They are stored before their main note, the last one first.
                    events += [Event(chord, own_voice, onset, lag=length) for chord in reversed(trailing)]
                    trailing.clear()
            elif tag == "Tuplet":
                played, written = (
                    number(element.findtext(name), f"<{name}>", positive=True)
                    for name in ("normalNotes", "actualNotes")
                )
                scale = self._tuplet_scale(element, scales[-1]) * played / written
                if elements is measure:
                    self.tuplet_scales[element.get("id")] = scale
                else:
                    scales.append(scale)
            elif tag == "endTuplet":
                scales = scales[:-1] or scales
            elif tag == "location":
                now += _shift_quarters(element)
                voice = (voice + integer(element, "voices", 0)) % VOICES
            elif tag == "tick":
                now = number(element.text, "<tick>") / self.ticks_per_quarter - self.bars.edges_quarters[bar]
            elif tag == "move":
                now = fraction_quarters(element.text, "<move>")
            elif tag == "TimeSig":
                self._time_signature(bar, measure, element, onset)
            elif tag == "Spanner":
                self._spanner(element, voice, (bar, onset))
            elif tag in _LINES:
                self.opened.append(Line(element, own_voice, (bar, onset), (bar, math.inf)))
            elif tag == "endSpanner":
                self.stops[element.get("id", "")] = bar, onset
            elif tag in BAR_REPEATS:
                events.append(Event(element, own_voice, onset))
                now += self.bars.length_quarters(bar)
            elif element.find("durationType") is not None or element.find("Note") is not None:
                raise unsupported(f"<{tag[:40]}>")
            else:
                events.append(Event(element, own_voice, onset))

    def _tuplet_scale(self, element: Element, enclosing: float) -> float:
        return self.tuplet_scales.get(element.findtext("Tuplet", ""), enclosing)

    def _length(self, bar: int, element: Element, scale: float) -> float:
        """<duration> overrules the printed value, as in a tremolo between two chords."""
        if (stated := element.find("duration")) is not None:
            fraction = f"{stated.get('z')}/{stated.get('n')}" if stated.get("z") else stated.text
            return scale * fraction_quarters(fraction, "<duration>")
        if element.tag == "Rest" and element.findtext("durationType", "measure") == "measure":
            return self.bars.length_quarters(bar)
        return scale * dotted(note_value_quarters(element), max(integer(element, "dots", 0), 0))

    def _time_signature(self, bar: int, measure: Element, signature: Element, onset: float) -> None:
        if not onset:
            self.stretch = self.bars.set_metre(bar, measure, signature)
        elif self.marks_courtesies and not is_on(signature, "isCourtesy"):
            self.next_signature = signature  # it stands before the bar line

    def _spanner(self, spanner: Element, voice: int, start: Place) -> None:
        line = next((child for child in spanner if child.tag in _LINES), None)
        if line is not None:
            reach = spanner.find("next/location")
            stop = start[0], math.inf
            if reach is not None:
                stop = start[0] + integer(reach, "measures", 0), round(start[1] + _shift_quarters(reach), 7)
            self.opened.append(Line(line, voice, start, stop))


def _shift_quarters(location: Element) -> float:
    return fraction_quarters(location.findtext("fractions", "0"), "<fractions>", signed=True)
