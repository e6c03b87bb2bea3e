"""Signs that stand for several bars' rest, or for a beat or some bars played again."""

from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from scoreaudio.score.limits import MAX_BARS, MAX_NOTES, check_limit
from scoreaudio.score.markup import faults_in_bar, first_number, number
from scoreaudio.score.mei.directions import DIRECTIONS, sign_of
from scoreaudio.score.mei.layers import Event, Layer
from scoreaudio.score.mei.places import applies_to
from scoreaudio.score.mei.spans import ReadBar
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import JUMPS, Mark
from scoreaudio.score.timing import SLACK_QUARTERS

_LONG_SIGNS = ("multiRest", "mRpt2", "multiRpt")
_BARS_BACK = "bars.back"  # our own attribute of an <mRpt>


class Repetition(NamedTuple):
    sign: Event
    bar: int
    voice: int
    source_voice: int  # another one if the bar before numbers its layers differently


def write_out_long_signs(part: Element) -> None:
    """Give each bar of a long rest or repeat a <measure>, with an <mRest> or <mRpt> of its own."""
    if all(next(part.iter(tag), None) is None for tag in _LONG_SIGNS):
        return
    measures = list(part.iter("measure"))
    added: dict[Element, list[Element]] = {}
    bar_count = len(measures)
    for index, measure in enumerate(measures):
        with faults_in_bar(int(first_number(measure.get("n")) or index + 1)):
            for (staff, layer), content in _layers(measure).items():
                for sign in [sign for sign in content if sign.tag in _LONG_SIGNS]:
                    bars = 2 if sign.tag == "mRpt2" else int(number(sign.get("num", "1"), f"the num of <{sign.tag}>"))
                    following = measures[index + 1 : index + bars]
                    blanks = [_layers(later).get((staff, layer)) for later in following if sign.tag != "multiRest"]
                    if len(blanks) < bars - 1 or not all(_is_blank(blank, sign.tag) for blank in blanks):
                        if measure.find(".//note") is None:
                            following = added.setdefault(measure, [])
                            bar_count += max(bars - 1 - len(following), 0)
                            check_limit(bar_count, MAX_BARS, "bars")
                            following += [Element("measure") for _ in range(bars - 1 - len(following))]
                        elif sign.tag != "multiRest":
                            raise ValueError(f"a <{sign.tag}> is followed by bars that are not empty")
                    sign.tag, sign.attrib = "mRest" if sign.tag == "multiRest" else "mRpt", {_BARS_BACK: str(bars)}
                    for later in following[: bars - 1] if sign.tag == "mRpt" else ():
                        _put(sign, later, staff, layer)
    for measure, following in added.items():
        _move_ending_signs(measure, following[-1] if following else measure)
    for parent in [parent for parent in part.iter() if parent.find("measure") is not None]:
        parent[:] = [element for child in parent for element in (child, *added.get(child, ()))]


def _layers(measure: Element) -> dict[tuple[str, str], Element]:
    return {
        (staff.get("n", str(position)), layer.get("n", str(index))): layer
        for position, staff in enumerate(measure.iterfind("staff"), 1)
        for index, layer in enumerate(staff.iterfind("layer"), 1)
    }


def _is_blank(layer: Element | None, tag: str) -> bool:
    return layer is None or all(child.tag in ("mSpace", "space", tag) for child in layer)


def _put(sign: Element, measure: Element, staff: str, name: str) -> None:
    layer = _layers(measure).get((staff, name))
    if layer is None:
        layer = SubElement(SubElement(measure, "staff", n=staff), "layer", n=name)
    layer[:] = [Element(sign.tag, sign.attrib)]


def _move_ending_signs(first: Element, last: Element) -> None:
    if right := first.attrib.pop("right", None):
        last.set("right", right)
    for child in [child for child in first if child.tag in DIRECTIONS]:
        if (sign := sign_of(child)) and sign.mark in (Mark.FINE, Mark.TO_CODA, *JUMPS):
            first.remove(child)
            last.append(child)
            child.attrib.pop("startid", None)


def check_written_out(mark: Element, measure: Element) -> None:
    """A <cpMark> tells a copyist to fill a gap. Editions that have done so give the notes as well."""
    layers = [layer for (staff, _), layer in _layers(measure).items() if applies_to(mark, "staff", staff)]
    tags = {element.tag for layer in layers for element in layer.iter()}
    if "note" not in tags or tags & {"space", "mSpace"}:
        raise ValueError("a <cpMark> whose notes are not written out is not supported")


def repetition(sign: Event, layer: Layer, bar: int, layers_before: list[Layer]) -> Repetition:
    before = [other for other in layers_before if other.staff == layer.staff]
    source = before[0] if len(before) == 1 and _BARS_BACK not in sign.element.attrib else layer
    return Repetition(sign, bar, layer.voice.number, source.voice.number)


def repeated_notes(repetitions: list[Repetition], notes: list[Note], bars: dict[int, ReadBar]) -> list[Note]:
    """The notes that the signs stand for. A sign that opens its bar reaches back over the bar line."""
    by_voice: dict[tuple[int, int], list[Note]] = defaultdict(list)
    for note in notes if repetitions else ():
        by_voice[note.bar, note.voice].append(note)
    added: list[Note] = []
    for sign, bar, voice, source_voice in repetitions:
        if sign.element.tag == "mRpt":
            back = int(first_number(sign.element.get(_BARS_BACK)) or 1)
            copies = [note.moved_to(bar) for note in by_voice[bar - back, source_voice]]
        else:
            since = sign.onset - sign.length - SLACK_QUARTERS
            line = bars[bar - 1].quarters if bar - 1 in bars else 0
            before = [note for note in by_voice[bar - 1, source_voice] if since <= note.onset - line < -SLACK_QUARTERS]
            copies = [note.moved_to(bar, sign.length - line) for note in before]
            within = [note for note in by_voice[bar, voice] if since <= note.onset < sign.onset - SLACK_QUARTERS]
            copies += [note.moved_to(bar, sign.length) for note in within]
        for note in copies:
            note.voice, note.onset = voice, max(note.onset, 0)
        by_voice[bar, voice] += copies
        added += copies
        check_limit(len(added), MAX_NOTES, "notes")
    return added
