"""The staves and bars of a stream, however it is nested, and the place of each element in them."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from music21 import bar as bar_lines
from music21 import base, harmony, meter, note, stream

from scoreaudio.score.notation import BAR_END, Bar, Notation
from scoreaudio.score.timing import SLACK_QUARTERS, Metre

_Loose = tuple[float, str, base.Music21Object]  # an offset in quarters, a voice and an element


class Placed(NamedTuple):
    bar: int
    quarters: float  # into the bar
    voice: str
    element: Any  # a music21 object


@dataclass(eq=False)
class Staff:
    source: stream.Stream
    at_sounding_pitch: bool | str  # or "unknown"
    measures: list[tuple[float, stream.Measure]] = field(default_factory=list)  # with quarters from the beginning
    loose: list[_Loose] = field(default_factory=list)  # likewise; in no measure
    bars: dict[int, int] = field(default_factory=dict)  # the index of each measure, by its id
    part: int = 0
    elements: list[Placed] = field(default_factory=list)  # all, in order of time


def lay_out(music: stream.Stream) -> tuple[Notation, list[Staff]]:
    """The bars are the measures of the staff that has most. Past those, metres and bar lines count them off."""
    staves = list(_staves(music, 0.0, "unknown"))
    notation = Notation()
    model = max((staff.measures for staff in staves), key=len)
    starts = _add_measures(notation, model)
    in_step = [staff for staff in staves if model and _outline(staff.measures) == _outline(model)]
    for staff in staves:
        if staff in in_step:  # even if an over-full bar has put its offsets out
            _fill_bars(notation, staff, first=staff is in_step[0])
        else:
            for start, measure in staff.measures:
                staff.loose += _inside(measure, start)
                staff.bars[id(measure)] = min(bisect_right(starts, start + SLACK_QUARTERS), len(notation.bars)) - 1
    _count_off(notation, starts, [entry for staff in staves for entry in staff.loose])

    for before, staff in zip([None, *staves], staves, strict=False):
        for quarters, voice, element in staff.loose:
            bar = max(bisect_right(starts, quarters + SLACK_QUARTERS, hi=len(notation.bars)) - 1, 0)
            staff.elements.append(Placed(bar, max(quarters - starts[bar], 0), voice, element))
        staff.elements.sort(
            key=lambda placed: (placed.bar, placed.quarters, isinstance(placed.element, note.GeneralNote))
        )
        if not (before and _share_an_instrument(before.source, staff.source)):
            notation.instruments.append(getattr(staff.source, "partName", None) or "")
        staff.part = len(notation.instruments) - 1
    return notation, staves


def _outline(measures: list[tuple[float, stream.Measure]]) -> tuple[int, float]:
    return len(measures), measures[0][0] if measures else 0


def _staves(music: stream.Stream, start: float, at_sounding_pitch: bool | str) -> Iterator[Staff]:
    """`music` itself, with what lies directly in it, and then the parts within."""
    staff = Staff(music, at_sounding_pitch if music.atSoundingPitch == "unknown" else music.atSoundingPitch)
    inner: list[Staff] = []
    if isinstance(music, stream.Measure):
        staff.measures.append((start, music))
    for element in () if staff.measures else music.elements:
        at = start + float(music.elementOffset(element))
        if isinstance(element, stream.Measure):
            staff.measures.append((at, element))
        elif isinstance(element, stream.Voice):
            staff.loose += _inside(element, at, str(element.id))
        elif isinstance(element, stream.Stream):
            inner += _staves(element, at, staff.at_sounding_pitch)
        else:
            staff.loose.append((at, "1", element))
    yield from (staff, *inner)


def _inside(music: stream.Stream, start: float, voice: str = "1") -> Iterator[_Loose]:
    voices = 0
    for element in music.elements:
        at = start + float(music.elementOffset(element))
        if isinstance(element, stream.Stream):
            voices += 1
            yield from _inside(element, at, element.id if isinstance(element.id, str) else str(voices))
        else:
            yield at, voice, element


def _add_measures(notation: Notation, measures: list[tuple[float, stream.Measure]]) -> list[float]:
    """Returns the start of each bar and the end of the last, in quarters."""
    if not measures:
        return [0.0]
    edges = [*(start for start, _ in measures), measures[-1][0] + float(measures[-1][1].highestTime)]
    numbered = any(measure.number for _, measure in measures)
    labels = [str(measure.number) if numbered else None for _, measure in measures]
    if edges[0] > 0:
        notation.add_bar("0").filled_quarters = edges[0]
    elif not numbered and len(measures) > 1 and _is_short(measures[0][1], edges[1]):
        labels[0] = "0"
    for label, (start, measure), stop in zip(labels, measures, edges[1:], strict=True):
        has_gap = stop > start + measure.highestTime + SLACK_QUARTERS
        notation.add_bar(label).padded_quarters = (stop - start) * has_gap
    return sorted([0.0] * (edges[0] > 0) + edges)


def _is_short(measure: stream.Measure, quarters: float) -> bool:
    signatures = [element for element in measure.elements if isinstance(element, meter.TimeSignature)]
    return bool(measure.paddingLeft or (signatures and quarters < _metre(signatures[0]).bar_quarters))


def _fill_bars(notation: Notation, staff: Staff, first: bool) -> None:
    """Put each measure of a staff into its bar. `makeMeasures` lets notes hang over the bar line, with no tie."""
    stops = [*(start for start, _ in staff.measures[1:]), math.inf]
    first_bar, sounds_until = len(notation.bars) - len(stops), 0.0
    for bar, ((start, measure), stop) in enumerate(zip(staff.measures, stops, strict=True), first_bar):
        inside = list(_inside(measure, 0))
        timed = [(start + at, each) for at, _, each in inside if each.duration.quarterLength]
        # If something begins beyond the next measure's offset, that offset is out of date.
        room = stop - start if all(at < stop - SLACK_QUARTERS for at, _ in timed) else math.inf
        held = min(sounds_until - start, room)
        notation.bars[bar].filled_quarters = max(notation.bars[bar].filled_quarters, held)
        _measure_up(notation.bars[bar], inside, room, first)
        ends = [at + float(each.duration.quarterLength) for at, each in timed if sounds(each)]
        sounds_until = max([sounds_until, *ends]) if room < math.inf else 0

        closing = measure.rightBarline  # it lies where this staff's notes stop, which may be early
        staff.elements += [Placed(bar, BAR_END if each is closing else at, voice, each) for at, voice, each in inside]
        staff.bars[id(measure)] = bar


def _measure_up(bar: Bar, elements: list[_Loose], room_quarters: float, first: bool) -> None:
    """Note the metre of one staff's measure, and how far it fills the bar."""
    rests_end = 0.0
    for quarters, _, element in elements:
        end = min(quarters + float(element.duration.quarterLength), room_quarters)
        if isinstance(element, meter.TimeSignature):
            bar.metre = bar.metre or _metre(element)
        elif isinstance(element, note.Rest):
            bar.padded_quarters = max(bar.padded_quarters, end)
            is_bar_rest = not quarters and (element.fullMeasure in (True, "always") or element.duration.type == "whole")
            if not (is_bar_rest or is_hidden(element)):
                rests_end = max(rests_end, end)
        elif sounds(element):
            bar.filled_quarters = max(bar.filled_quarters, end)
    bar.shared_rest_quarters = rests_end if first else min(bar.shared_rest_quarters, rests_end)


def _count_off(notation: Notation, edges: list[float], loose: list[_Loose]) -> None:
    """Add bars, and their `edges`, until there is room for the notes and rests that lie in no measure."""
    metres = {at: _metre(element) for at, _, element in loose if isinstance(element, meter.TimeSignature)}
    for bar, start in zip(notation.bars, edges, strict=False):
        bar.metre = bar.metre or metres.get(start)
    timed = [(at, element) for at, _, element in loose if sounds(element) or isinstance(element, note.Rest)]
    end = max((at + max(float(each.duration.quarterLength), 2 * SLACK_QUARTERS) for at, each in timed), default=0)
    changes = sorted(metres)
    lines = sorted({*metres, *(at for at, _, element in loose if isinstance(element, bar_lines.Barline))})
    metre = next((bar.metre for bar in reversed(notation.bars) if bar.metre), Metre.of(4, 4))
    while edges[-1] < end - SLACK_QUARTERS or not notation.bars:
        if notation.bars:
            notation.bars[-1].filled_quarters = max(notation.bars[-1].filled_quarters, edges[-1] - edges[-2])
        changed, following = (bisect_right(places, edges[-1] + SLACK_QUARTERS) for places in (changes, lines))
        metre = metres[changes[changed - 1]] if changed else metre
        edges.append(min([edges[-1] + metre.bar_quarters, *lines[following : following + 1]]))
        is_pickup = not notation.bars and edges[1] < min(metre.bar_quarters, end)
        bar = notation.add_bar("0" if is_pickup else None)
        bar.metre, bar.filled_quarters = metre, edges[-1] - edges[-2]


def _metre(signature: meter.TimeSignature) -> Metre:
    return Metre.of(signature.numerator, signature.denominator)


def sounds(element: base.Music21Object) -> bool:
    """Whether it is a note or chord, and not just the name of one."""
    return isinstance(element, note.NotRest) and (not isinstance(element, harmony.Harmony) or element.writeAsChord)


def is_hidden(element: base.Music21Object) -> bool:
    return element.hasStyleInformation and element.style.hideObjectOnPrint


def _share_an_instrument(upper: stream.Stream, lower: stream.Stream) -> bool:
    return (
        isinstance(upper, stream.PartStaff) and isinstance(lower, stream.PartStaff) and upper.partName == lower.partName
    )
