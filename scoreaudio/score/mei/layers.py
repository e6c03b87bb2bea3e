"""The events of one layer in one bar, with the values that are written or carried over."""

from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import NOTE_VALUES, dotted, first_number, number
from scoreaudio.score.mei.staves import Voice
from scoreaudio.score.timing import Metre

BEAT_REPEATS = ("beatRpt", "halfmRpt")
_VALUED = {"note", "chord", "rest", "space"}
_SIGNS = {"barLine", "keySig", "meterSig", "meterSigGrp", "clef", "accid", "mRpt"}
_GROUPS = {"beam", "tuplet", "graceGrp", "bTrem", "fTrem", "ligature", "clefGrp"}
_CONTROLS = {"tie", "tupletSpan", "octave", "trill", "tempo", "dir", "repeatMark", "reh", "cpMark"}
# These take no time and change no note. A rest or space of a whole bar leaves its length to the other layers.
_PASSED_OVER = {"mRest", "mSpace", "pad", "custos", "mensur", "midi", "sb", "pb", "cb", "colLayout", "handShift"}
_PASSED_OVER |= {"annot", "anchoredText", "curve", "line", "div", "artic", "lyrics", "verse", "syl", "harm", "dynam"}
_PASSED_OVER |= {"hairpin", "slur", "phrase", "lv", "beamSpan", "bracketSpan", "fermata", "breath", "caesura", "fing"}
_PASSED_OVER |= {"fingGrp", "pedal", "harpPedal", "arpeg", "gliss", "bend", "mordent", "turn", "ornam", "metaMark"}


class Context(NamedTuple):
    """What the enclosing elements do to a note."""

    grace: bool = False
    cue: bool = False
    hidden: bool = False
    tremolo: Element | None = None

    def within(self, element: Element) -> "Context":
        return Context(
            self.grace or element.tag == "graceGrp",
            self.cue or element.get("cue") == "true",
            self.hidden or element.get("visible") == "false",
            element if element.tag in ("bTrem", "fTrem") else self.tremolo,
        )


@dataclass(slots=True, eq=False)
class Event:
    element: Element
    context: Context
    heads: list[Element]  # the <note>s
    is_timed: bool = False  # not a sign or a grace note
    value: float | None = None  # in quarters, without dots; None for a space that fills the bar
    quarters: float = 0  # as written
    scale: float = 1  # by tuplets and tremolos
    alternation: int = 0
    onset: float = 0  # in quarters from the bar's start

    @property
    def length(self) -> float:
        return self.quarters * self.scale

    def get(self, attribute: str) -> str | None:
        """A chord's attributes are often written on its notes."""
        found = self.element.get(attribute)
        if found is None and self.element.tag == "chord":
            return next((head.attrib[attribute] for head in self.heads if attribute in head.attrib), None)
        return found


@dataclass(eq=False)
class Layer:
    staff: str
    name: str
    voice: Voice
    defaults: dict[str, str]
    events: list[Event] = field(default_factory=list)
    timed: list[Event] = field(default_factory=list)
    brackets: list[tuple[Element, list[Event]]] = field(default_factory=list)  # each <tuplet> and its timed events
    controls: list[Element] = field(default_factory=list)  # that belong after the staves, but stand here

    def collect(self, parent: Element, context: Context) -> None:
        for child in parent:
            tag = child.tag
            if tag in _VALUED or tag in BEAT_REPEATS:
                event = Event(child, context, [child] if tag == "note" else child.findall("note"))
                if tag == "chord" and child.find("gap") is not None:
                    raise ValueError("<gap> is not supported here")
                self.events.append(event)
                if not context.grace and event.get("grace") is None:
                    event.is_timed = True
                    self.timed.append(event)
            elif tag in _GROUPS:
                first = len(self.timed)
                self.collect(child, context.within(child))
                if tag == "tuplet":
                    self.brackets.append((child, self.timed[first:]))
                for half, event in enumerate(self.timed[first : first + 2] if tag == "fTrem" else (), 1):
                    event.alternation, event.scale = half, 0.5
            elif tag in _SIGNS:
                self.events.append(Event(child, context, []))
            elif tag in _CONTROLS:
                self.controls.append(child)
            elif tag not in _PASSED_OVER:
                raise ValueError(f"<{tag}> is not supported in a layer")

    def carry_octaves(self) -> None:
        """Write its octave on each note that has none. The default is for a bar's first note."""
        voice = self.voice
        octave = self.defaults.get("oct.default", voice.octave)
        for event in self.events:
            for head in event.heads:
                if "oct" in head.attrib:
                    octave = voice.octave = head.attrib["oct"]
                elif "oct.ges" in head.attrib:
                    octave = voice.octave = head.attrib["oct.ges"]
                elif octave and "pnum" not in head.attrib:
                    head.attrib["oct"] = voice.octave = octave

    def carry_values(self, metre: Metre) -> list[list[float]]:
        """Give each timed event its written length. Returns the other lengths that they may mean, if there are any.

        MEI leaves open whether dots are carried with a value, whether a grace note's value is, and what a beat of 6/8
        is. The reading that is set says no, yes and an eighth.
        """
        value = self.voice.value or 1.0
        if default := self.defaults.get("dur.default"):
            count, base = (first_number(self.defaults.get(f"{name}.default")) for name in ("num", "numbase"))
            value = note_value(default) * (base / count if base and count else 1)
        elif len(self.timed) == 1 and self.timed[0].element.tag == "rest" and not self.timed[0].get("dur"):
            self.events.remove(self.timed.pop())  # a whole bar's rest
        others: dict[Event, tuple[float, float]] = {}
        main_value, last_dots = value, 0
        for event in self.events:
            tag, written = event.element.tag, event.get("dur")
            if tag in BEAT_REPEATS:
                event.value = event.quarters = _repeated_quarters(event.element, metre)
                if tag == "beatRpt" and event.quarters == metre.beat_quarters:
                    others[event] = 3 * event.quarters, 3 * event.quarters
            elif tag == "space":
                event.value = note_value(written) if written else None
                event.quarters = dotted(event.value or 0, dots_of(event.element)) if event.is_timed else 0
            elif tag in _VALUED:
                event.value = value = self.voice.value = note_value(written) if written else value
                if event.is_timed:
                    dots = _dots(event)
                    last_dots, main_value = (dots, value) if written else (last_dots, main_value)
                    event.quarters = dotted(value, dots)
                    others[event] = dotted(value, dots or last_dots), dotted(main_value, dots)
        as_set = [event.quarters for event in self.timed]
        readings = [[others[event][n] if event in others else event.quarters for event in self.timed] for n in (0, 1)]
        return [reading for reading in readings if reading != as_set]


def note_value(text: str) -> float:
    """In quarters."""
    return NOTE_VALUES.get(text) or 4 / number(text, "a duration", positive=True)


def stated_quarters(element: Element) -> float | None:
    """The `dur` of a sign that covers a stretch, which may be a sum such as "2 8" or "4."."""
    values = [value for value in element.get("dur", "").split() if "m+" not in value]
    return sum(dotted(note_value(value.rstrip(".")), value.count(".") or dots_of(element)) for value in values) or None


def dots_of(element: Element) -> int:
    dots = element.get("dots")
    return int(first_number(dots) or 0) if dots else len(element.findall("dot"))


def _dots(event: Event) -> int:
    """A chord has those of its notes, if they agree."""
    element = event.element
    if element.tag != "chord" or "dots" in element.attrib:
        return dots_of(element)
    value = event.get("dur")
    return min((dots_of(head) for head in event.heads if head.get("dur", value) == value), default=0)


def _repeated_quarters(sign: Element, metre: Metre) -> float:
    if sign.tag == "halfmRpt":
        return stated_quarters(sign) or metre.bar_quarters / 2
    return (first_number(sign.get("beatdef") or sign.get("beatDef")) or 1) * metre.beat_quarters
