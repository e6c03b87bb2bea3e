"""MusicXML staves in different metres, such as 6/8 against 2/4, of which each counts durations in its own way.

Their durations are rewritten in the score's metre before they are read. MuseScore gives rests and backups in that metre
already, and names only the metre of a part's top staff. So a staff's own is known by what its voices add up to.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import faults_in_bar, first_number
from scoreaudio.score.musicxml.part import Part
from scoreaudio.score.notation import Notation
from scoreaudio.score.timing import ROUNDING_QUARTERS, Metre


@dataclass
class _Voice:
    """What lies between two backups."""

    rests_are_stretched: bool
    staff: str = ""
    note_quarters: float = 0
    rest_quarters: float = 0

    def fills(self, quarters: float, factor: float = 1) -> bool:
        rest_quarters = self.rest_quarters * (1 if self.rests_are_stretched else factor)
        return abs(self.note_quarters * factor + rest_quarters - quarters) < ROUNDING_QUARTERS


class MixedMetres:
    """The bars for which the parts, as first read, state different lengths."""

    def __init__(self, notation: Notation, parts: Mapping[str, Part]) -> None:
        self.notation, self.parts = notation, parts
        stated: dict[int, dict[float, Metre]] = defaultdict(dict)
        for part in parts.values():
            for bar, metres in part.metres_of_bar.items():
                for metre in metres.values():
                    stated[bar].setdefault(metre.bar_quarters, metre)
        self.stated = stated  # by bar, then by length
        self.bars = {bar for bar, metres in stated.items() if len(metres) > 1}
        self.stretches: dict[tuple[str, int], dict[str, float]] = {}  # by part and bar, then by staff
        self.metres: dict[int, Metre] = {}  # the score's, by bar

    def compare(self, measures: Iterable[tuple[str, int, Element]]) -> None:
        """Find the score's metre and each staff's stretch, given the part's id, the bar and the content of all."""
        voices = {
            (part, bar): _voices(measure, self.parts[part], bar) for part, bar, measure in measures if bar in self.bars
        }
        votes: Counter[tuple[frozenset[float], float]] = Counter()
        for (_, bar), own in voices.items():
            lengths = frozenset(self.stated[bar])
            for full in lengths:  # needing no stretch at all counts a little more
                votes[lengths, full] += sum(3 if v.fills(full) else 2 * any(_fits(v, lengths, full)) for v in own)
        for bar, metres in self.stated.items():
            self.metres[bar] = metres[max(metres, key=lambda full: votes[frozenset(metres), full])]
        for (part, bar), own in voices.items():
            if stretches := self._stretches(part, bar, own):
                self.stretches[part, bar] = stretches
        if self.stretches and not self._share_bar_lines():
            part, bar = min(self.stretches, key=lambda place: place[1])
            with faults_in_bar(self.notation.bars[bar].measure, self.parts[part].name):
                raise ValueError("<time> differs between parts with different bar lines, which is not supported")

    def _stretches(self, part: str, bar: int, voices: list[_Voice]) -> dict[str, float]:
        """A staff with no voice that fills the bar goes on as in the bar before."""
        full = self.metres[bar].bar_quarters
        unstretched = {voice.staff for voice in voices if voice.fills(full)}
        # In a short bar, a voice may be as long as another part's metre by chance.
        own = [metre.bar_quarters for metre in self.parts[part].metres_of_bar[bar].values()]
        lengths = [*own, *self.stated[bar]] if unstretched else own
        goes_on = self.stated.get(bar - 1) == self.stated[bar]
        stretches = dict(self.stretches.get((part, bar - 1), {})) if goes_on else {}
        for voice in reversed(voices):
            if factors := _fits(voice, lengths, full):
                stretches[voice.staff] = factors[0]
        return {staff: stretch for staff, stretch in stretches.items() if staff not in unstretched}

    def _share_bar_lines(self) -> bool:
        """They do not if they differ in their number of bars, or if other bars add up to just the same time."""
        parts = self.parts.values()
        bars = {tuple(max(own.values(), default=(0,))[0] for own in part.metres_of_bar.values()) for part in parts}
        if any(part.from_musescore for part in parts) or len(bars) == 1:
            return True
        return len(set(map(len, bars))) == 1 and len(set(map(sum, bars))) > 1

    def rewrite(self, part: str, bar: int, measure: Element) -> None:
        if not (stretches := self.stretches.get((part, bar))):
            return
        staff = "1"
        for element in measure:
            staff = element.findtext("staff", "1" if element.tag == "note" else staff)
            stale = staff in stretches and (_is_note(element) or not self.parts[part].from_musescore)
            if stale and (duration := element.find("duration")) is not None:
                duration.text = str(_duration(element) * stretches[staff])


def _voices(measure: Element, part: Part, bar: int) -> list[_Voice]:
    """Those that have notes."""
    voices, divisions = [_Voice(part.from_musescore)], part.divisions_of_bar[bar]
    for element in measure:
        if element.tag == "backup":
            voices.append(_Voice(part.from_musescore))
        elif _is_note(element) and element.find("chord") is None:
            voices[-1].staff = voices[-1].staff or element.findtext("staff", "1")
            voices[-1].note_quarters += _duration(element) / divisions
        elif element.tag in ("note", "forward") and not _is_note(element):
            voices[-1].rest_quarters += _duration(element) / divisions
    return [voice for voice in voices if voice.note_quarters]


def _fits(voice: _Voice, lengths: Iterable[float], full: float) -> list[float]:
    """The factors from bars of these lengths with which the voice fills one of `full` quarters."""
    return [full / own for own in lengths if own != full and voice.fills(full, full / own)]


def _is_note(element: Element) -> bool:
    return element.tag == "note" and element.find("rest") is None


def _duration(element: Element) -> float:
    return first_number(element.findtext("duration")) or 0
