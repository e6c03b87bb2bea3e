"""When each event of a bar comes and how long it lasts, also where the file leaves that to the length of the bar."""

from collections import Counter
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import dotted, first_number
from scoreaudio.score.mei.layers import Event, Layer, note_value
from scoreaudio.score.mei.places import SAME_BEAT_QUARTERS, beat_quarters
from scoreaudio.score.mei.staves import Staves
from scoreaudio.score.mei.tuplet_spans import TupletSpans
from scoreaudio.score.mei.tuplets import Tuplet, fills, fit_tuplets, marked_tuplets, tuplet_of
from scoreaudio.score.notation import Bar
from scoreaudio.score.timing import ROUNDING_QUARTERS, Metre


def time_layers(
    layers: list[Layer], controls: list[Element], spans: TupletSpans, staves: Staves, bar: int, may_be_short: bool
) -> None:
    """Set each event's onset and length. A bar that `may_be_short` is as long as the layers that state their length."""
    controls = [control for control in controls if control.tag == "tupletSpan"]
    layers_on = Counter(layer.staff for layer in layers if layer.timed)
    full_quarters = staves.metres[0].bar_quarters
    unsettled: dict[Layer, list[Tuplet]] = {}
    for layer in layers:
        guessed = _time_as_written(
            layer, controls, spans, staves.metre_of(layer.staff), bar, layers_on[layer.staff] == 1
        )
        if guessed or _open_spaces(layer):
            unsettled[layer] = guessed

    settled = [_quarters(layer) for layer in layers if layer not in unsettled] if may_be_short and unsettled else []
    short_quarters = min(max(settled, default=0) or full_quarters, full_quarters)
    for layer in unsettled:
        if spaces := _open_spaces(layer):
            bar_quarters = short_quarters if _quarters(layer) < short_quarters - ROUNDING_QUARTERS else full_quarters
            share = max(bar_quarters - _quarters(layer), 0) / sum(space.scale for space in spaces)
            for space in spaces:
                space.quarters = share
        elif not fills(_quarters(layer), short_quarters):
            fit_tuplets(layer, unsettled[layer], full_quarters)
            if short_quarters < _quarters(layer) and not fills(_quarters(layer), full_quarters):
                fit_tuplets(layer, unsettled[layer], short_quarters)

    lengths = {layer: _quarters(layer) for layer in layers}
    longest = max(lengths.values(), default=0) if may_be_short else full_quarters
    for layer, quarters in lengths.items():
        if quarters and not fills(quarters, full_quarters) and spans.lost(controls):
            raise ValueError("the notes of a <tupletSpan> cannot be found in one layer")
        if quarters > full_quarters + ROUNDING_QUARTERS:
            _check_overfull(layer)
        _set_onsets(layer, staves.metre_of(layer.staff), spare_quarters=longest - quarters)


def record_fill(bar: Bar, layers: list[Layer], is_first_part: bool) -> None:
    rests_end = dict.fromkeys((layer.staff for layer in layers), 0.0)
    for layer in layers:
        for event in layer.timed:
            end, tag = event.onset + event.length, event.element.tag
            if tag not in ("rest", "space"):
                bar.filled_quarters = max(bar.filled_quarters, end)
            elif tag == "rest" and len(layer.timed) == 1 and event.get("dur") == "1":
                bar.resting_quarters = max(bar.resting_quarters, end)
            else:
                bar.padded_quarters = max(bar.padded_quarters, end)
                rests_end[layer.staff] = max(rests_end[layer.staff], end if tag == "rest" else 0)
    shared = min(rests_end.values(), default=0)
    bar.shared_rest_quarters = shared if is_first_part else min(bar.shared_rest_quarters, shared)


def _set_onsets(layer: Layer, metre: Metre, spare_quarters: float) -> None:
    """A layer that falls short may give a note's beat instead of a space before it."""
    now = 0.0
    for event in layer.events:
        if spare_quarters > ROUNDING_QUARTERS and event.is_timed:
            stated = _quarters_of_ticks(event.get("tstamp.ges"), layer) or beat_quarters(event.get("tstamp"), metre)
            gap = stated - now
            if SAME_BEAT_QUARTERS < gap < spare_quarters + SAME_BEAT_QUARTERS:
                now, spare_quarters = now + gap, spare_quarters - gap
        event.onset, now = now, round(now + event.length, 9)


def _check_overfull(layer: Layer) -> None:
    """A value from an earlier bar is a poor guess. Converters give none to hidden notes that spell out a trill."""
    if "dur.default" in layer.defaults or any(event.get("dur") for event in layer.timed):
        return
    heads = [(head, event) for event in layer.timed for head in event.heads]
    if not all(event.context.hidden or "false" in (head.get("visible"), event.get("visible")) for head, event in heads):
        raise ValueError("no <note> of a layer has a dur, and that of the bar before does not fit")
    if heads:
        layer.events, layer.timed = [event for event in layer.events if not event.is_timed], []


def _time_as_written(
    layer: Layer, controls: list[Element], spans: TupletSpans, metre: Metre, bar: int, is_alone: bool
) -> list[Tuplet]:
    """Returns the tuplets whose ratios are guesses."""
    other_readings = layer.carry_values(metre)
    tuplets = []
    for element, events in layer.brackets:
        tuplets.append(tuplet_of(element, events))
        tuplets[-1].scale_by(tuplets[-1].ratio)
    for tuplet in spans.tuplets(layer, controls, bar, metre, is_alone):
        tuplet.scale_by(tuplet.ratio)
        tuplets.append(tuplet)
    tuplets += marked_tuplets(layer, tuplets)
    guessed = [tuplet for tuplet in tuplets if tuplet.count]
    if fills(_quarters(layer), metre.bar_quarters):
        return guessed if _open_spaces(layer) else []

    for reading in other_readings if not _open_spaces(layer) else ():
        pairs = list(zip(layer.timed, reading, strict=True))
        if fills(sum(event.scale * quarters for event, quarters in pairs), metre.bar_quarters):
            for event, quarters in pairs:
                event.quarters = quarters
            return []
    return [] if _take_performed_lengths(layer, metre) else guessed


def _take_performed_lengths(layer: Layer, metre: Metre) -> bool:
    """Converters keep unprinted tuplets, and the lengths of spaces, only there."""
    performed = {event: length for event in layer.timed if (length := _performed(event, layer))}
    quarters = sum(performed.get(event, event.length) for event in layer.timed)
    if not performed or quarters > max(metre.bar_quarters, _quarters(layer)) + ROUNDING_QUARTERS:
        return False
    for event, length in performed.items():
        event.value, event.quarters = event.value or length, event.quarters or length
        event.scale = length / event.quarters
    return len(performed) == len(layer.timed)


def _quarters_of_ticks(ticks: str | None, layer: Layer) -> float | None:
    """In quarters, from MEI 3's "12p"."""
    if not ticks or not ticks.endswith("p"):
        return None
    per_quarter = first_number(layer.defaults.get("ppq"))
    return (first_number(ticks) or 0) / per_quarter if per_quarter else None


def _performed(event: Event, layer: Layer) -> float | None:
    gestural, ticks = event.get("dur.ges") or "", event.get("dur.ppq")
    if quarters := _quarters_of_ticks(f"{ticks}p" if ticks else gestural, layer):
        return quarters
    if gestural.isdigit():
        return dotted(note_value(gestural), int(first_number(event.get("dots.ges")) or 0)) * event.scale
    count, base = first_number(event.get("num")), first_number(event.get("numbase"))
    return event.quarters * base / count if count and base else None


def _quarters(layer: Layer) -> float:
    return sum([event.quarters * event.scale for event in layer.timed])


def _open_spaces(layer: Layer) -> list[Event]:
    return [event for event in layer.timed if event.value is None]
