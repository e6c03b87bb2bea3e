"""The rhythm of MEI layers: when each note, chord and sign comes, and for how long."""

from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_NOTES, check_limit
from scoreaudio.score.markup import NOTE_VALUES, dotted, first_number, number
from scoreaudio.score.notation import Bar
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.timing import Metre

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_MAX_DEPTH = 50
_EDITORIAL = (
    "add",
    "corr",
    "damage",
    "expan",
    "lem",
    "orig",
    "rdg",
    "reg",
    "restore",
    "sic",
    "subst",
    "supplied",
    "unclear",
)
_PREFERRED = ("lem", "corr", "reg", "expan")
_SIGNS = ("barLine", "keySig", "meterSig")


@dataclass
class Event:
    element: Element
    onset: float  # in quarters from the bar's start
    length: float
    in_cue: bool = False
    stroke_quarters: float = 0
    alternation: int = 0


class _Context(NamedTuple):
    """What the enclosing elements do to a note."""

    scale: float = 1
    in_tuplet: bool = False
    grace: bool = False
    cue: bool = False
    tremolo: Element | None = None
    depth: int = 0


def note_value(text: str) -> float:
    """In quarters."""
    return NOTE_VALUES.get(text) or 4 / number(text, "a duration", positive=True)


def chosen_children(parent: Element) -> list[Element]:
    """The children with editorial markup taken off: one reading of each variant, and nothing that was struck out."""
    chosen, waiting = [], list(reversed(parent))
    while waiting:
        child = waiting.pop()
        if child.tag in ("app", "choice"):
            waiting += sorted(child, key=lambda reading: reading.tag not in _PREFERRED)[:1]
        elif child.tag in _EDITORIAL:
            waiting += reversed(child)
        else:
            chosen.append(child)
    return chosen


class LayerReader:
    def __init__(self, root: Element, by_id: dict[str, Element]) -> None:
        self.by_id = by_id
        self.tuplet_spans = {span.get("startid", "").lstrip("#"): span for span in root.iter("tupletSpan")}
        self.default_duration = next((value for e in root.iter() if (value := e.get("dur.default"))), "4")
        resolutions = {first_number(element.get("ppq")) for element in root.iter() if "ppq" in element.attrib}
        self.ticks_per_quarter = resolutions.pop() if len(resolutions) == 1 else None
        self.events: list[Event] = []
        self.now = 0.0
        self.open_span: Element | None = None
        self.visits = 0

    def read(self, layer: Element, bar: Bar, metre: Metre) -> list[Event]:
        """The events in order. Also notes how far they fill the bar."""
        self.events, self.now, self.open_span = [], 0.0, None
        self._walk(self._original(layer), _Context(cue=layer.get("cue") == "true"), metre)
        for event in self.events:
            end = event.onset + event.length
            if event.element.tag == "space":
                bar.padded_quarters = max(bar.padded_quarters, end)
            elif len(self.events) == 1 and event.element.tag == "rest" and event.element.get("dur") == "1":
                bar.resting_quarters = max(bar.resting_quarters, end)
            else:
                bar.filled_quarters = max(bar.filled_quarters, end)
        return self.events

    def _original(self, element: Element) -> Element:
        return element if len(element) else self.by_id.get(element.get("copyof", "-").lstrip("#"), element)

    def _walk(self, parent: Element, context: _Context, metre: Metre) -> None:
        if context.depth > _MAX_DEPTH:
            raise ValueError("elements are nested too deeply, or copy themselves")
        context = context._replace(depth=context.depth + 1)
        for child in map(self._original, chosen_children(parent)):
            self.visits += 1
            check_limit(self.visits, 4 * MAX_NOTES, "elements")
            tag = child.tag
            if tag in ("note", "chord", "rest", "space"):
                self._timed(child, context)
            elif tag == "tuplet":
                self._walk(child, context._replace(scale=context.scale * _tuplet_scale(child), in_tuplet=True), metre)
            elif tag in ("beam", "graceGrp", "ligature"):
                self._walk(child, context._replace(grace=context.grace or tag == "graceGrp"), metre)
            elif tag in ("bTrem", "fTrem"):
                first = len(self.events)
                self._walk(child, context._replace(tremolo=child, scale=context.scale / (1 + (tag == "fTrem"))), metre)
                for half, event in enumerate(self.events[first : first + 2] if tag == "fTrem" else (), 1):
                    event.alternation = half
            elif tag in ("beatRpt", "halfmRpt"):
                beats = first_number(child.get("beatdef")) or 1
                self._advance(
                    Event(child, self.now, beats * metre.beat_quarters if tag == "beatRpt" else metre.bar_quarters / 2)
                )
            elif tag in (*_SIGNS, "mRpt", "mRpt2", "multiRest"):
                self._advance(Event(child, self.now, 0))

    def _timed(self, element: Element, context: _Context) -> None:
        heads = [element, *element.iterfind("note")]
        ids = {head.get(XML_ID) for head in heads}
        timed = next((head for head in heads if "dur" in head.attrib), element)
        value = note_value(timed.get("dur", self.default_duration))
        dots = int(first_number(timed.get("dots", element.get("dots"))) or len(timed.findall("dot")))
        self.open_span = next((self.tuplet_spans[name] for name in ids if name in self.tuplet_spans), self.open_span)
        scale = context.scale
        if self.open_span is not None:
            scale *= 1 if context.in_tuplet else _tuplet_scale(self.open_span)  # some files give both
            if self.open_span.get("endid", "").lstrip("#") in ids:
                self.open_span = None
        grace = context.grace or any("grace" in head.attrib for head in heads)
        event = Event(element, self.now, 0 if grace else dotted(value, dots) * scale, context.cue)
        if self.ticks_per_quarter and not grace and (ticks := first_number(timed.get("dur.ppq"))):
            event.length = ticks / self.ticks_per_quarter  # converters keep unprinted tuplets only here

        tremolo = Element("bTrem") if context.tremolo is None else context.tremolo
        scale *= 1 + (tremolo.tag == "fTrem")
        slashes = first_number(tremolo.get("beams", tremolo.get("slash")))
        if unit := tremolo.get("unitdur", tremolo.get("measperf")):
            event.stroke_quarters = note_value(unit) * scale
        elif slashes:
            event.stroke_quarters = stroke_quarters(1, int(slashes)) * scale
        elif element.get("stem.mod", "").endswith("slash") and not grace:
            event.stroke_quarters = stroke_quarters(value, int(first_number(element.get("stem.mod")) or 1)) * scale
        elif context.tremolo is not None:
            event.stroke_quarters = stroke_quarters(1, 3)
        self._advance(event)

    def _advance(self, event: Event) -> None:
        self.events.append(event)
        self.now = round(self.now + event.length, 9)


def _tuplet_scale(tuplet: Element) -> float:
    """Without `numbase`, a duplet stands for three notes and others for the power of two below."""
    count = number(tuplet.get("num", "3"), "a tuplet's num", positive=True)
    usual = 3 if count in (2, 4) else 2 ** max(int(count).bit_length() - 1, 0)
    return number(tuplet.get("numbase", str(usual)), "a tuplet's numbase", positive=True) / count
