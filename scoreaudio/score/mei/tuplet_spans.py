"""Finding the notes of each <tupletSpan>, which gives either end by an id or by a beat."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.mei.layers import Event, Layer, stated_quarters
from scoreaudio.score.mei.places import SAME_BEAT_QUARTERS, Place, applies_to, beat_quarters, later_beat
from scoreaudio.score.mei.tree import Ids
from scoreaudio.score.mei.tuplets import Tuplet, fills, tuplet_of
from scoreaudio.score.timing import Metre

_MOST_TRIALS = 256
_SPACE_STEPS = 96  # of a bar


class _Span(NamedTuple):
    element: Element
    ratio: float
    first: Event | float  # or its onset in quarters
    last: Element | None
    stop: Place  # no note that begins after this belongs to it


class _Trial(NamedTuple):
    events: dict[_Span, list[Event]]
    unfinished: list[_Span]
    quarters: float
    is_exact: bool  # each span that is given by beats has notes on both


class TupletSpans:
    """Those of one score or part, whose bars are counted from 0 here."""

    def __init__(self, part: Element, ids: Ids) -> None:
        self.part, self.ids = part, ids
        self.by_first: dict[Element, list[Element]] = defaultdict(list)
        for span in part.iter("tupletSpan"):
            if (first := self._end(span, "startid", 0)) is not None:
                self.by_first[first].append(span)
        self.unfinished: dict[int, list[_Span]] = {}  # by voice
        self.placed: set[Element] = set()

    def lost(self, controls: list[Element]) -> bool:
        """Whether one of these spans has found no notes, although it does not belong to a rejected reading."""
        firsts = (self._end(span, "startid", 0) for span in controls if span not in self.placed)
        return any(first is None or first in self._bars for first in firsts)

    def tuplets(self, layer: Layer, controls: list[Element], bar: int, metre: Metre, is_alone: bool) -> list[Tuplet]:
        """`controls` are the bar's spans, and `is_alone` says that the layer is its staff's only one."""
        carried = self.unfinished.pop(layer.voice.number, [])
        if not (self.by_first or controls or carried):
            return []
        given = list(self._spans(layer, controls, bar, metre))
        spans = {span[1:]: span for span in given}  # some files give one twice
        doubtful = [s for s in spans.values() if not (is_alone or isinstance(s.first, Event) or s.element.get("layer"))]
        doubtful.sort(key=lambda span: span.element in self.placed)
        certain = [span for span in spans.values() if span not in doubtful]
        if not (spans or carried):
            return []

        # A span that names no layer is for those that have notes on its beats, and need it to fit into the bar.
        subsets = (subset for size in range(len(doubtful), -1, -1) for subset in combinations(doubtful, size))
        by_beat = any(not isinstance(span.first, Event) for span in spans.values())
        spaces = sum(event.value is None for event in layer.timed) * by_beat
        lengths = [metre.bar_quarters * step / _SPACE_STEPS / spaces for step in range(_SPACE_STEPS)] if spaces else [0]
        trials = [
            (not fills(trial.quarters, metre.bar_quarters), not trial.is_exact, trial)
            for subset in (*islice(subsets, _MOST_TRIALS // len(lengths)), ())
            for space_quarters in lengths
            for trial in [self._walk(layer, carried, [*certain, *subset], bar, space_quarters)]
        ]
        best = min(trials, key=lambda entry: entry[:2])[-1]
        self.unfinished[layer.voice.number] = best.unfinished
        self.placed |= {span.element for span in given if spans[span[1:]] in best.events}
        return [tuplet_of(span.element, events) for span, events in best.events.items() if events]

    def _spans(self, layer: Layer, controls: list[Element], bar: int, metre: Metre) -> Iterator[_Span]:
        event_of = {element: event for event in layer.events for element in (event.element, *event.heads)}
        firsts: list[tuple[Element, Event | float]] = [
            (span, event) for element, event in event_of.items() for span in self.by_first.get(element, ())
        ]
        firsts += [
            (span, beat_quarters(span.get("tstamp"), metre))
            for span in controls
            if "tstamp" in span.attrib and self._end(span, "startid", 0) is None
            if applies_to(span, "staff", layer.staff) and applies_to(span, "layer", layer.name)
        ]
        for span, first in firsts:
            last, (bars_later, beat) = self._end(span, "endid", -1), later_beat(span)
            if last in event_of:
                last, stop = event_of[last].element, (bar, math.inf)
            elif last is not None and self._bars.get(last, bar) > bar:
                stop = self._bars[last], math.inf
            elif beat:
                last, stop = None, (bar + bars_later, beat_quarters(beat, metre))
            elif stated_quarters(span):
                last, stop = None, (bar, math.inf)
            else:
                continue
            yield _Span(span, tuplet_of(span, []).ratio, first, last, stop)

    @staticmethod
    def _walk(layer: Layer, carried: list[_Span], spans: list[_Span], bar: int, space_quarters: float) -> _Trial:
        """All spans at once, since the beat on which an outer one ends depends on the inner ones."""
        by_event = defaultdict(list)
        for span in spans:
            by_event[span.first].append(span)
        waiting = sorted((first for first in by_event if not isinstance(first, Event)), reverse=True)
        brackets = defaultdict(list)
        for _, events in layer.brackets:
            brackets[events[0] if events else None].append(events)
        found: dict[_Span, list[Event]] = {span: [] for span in carried}
        limits = {span: span.stop for span in carried}
        last_onsets: dict[_Span, float] = {}
        active, now, is_exact = carried, 0.0, True
        for event in layer.events:
            beginning = by_event.pop(event, [])
            while waiting and event.is_timed and waiting[-1] <= now + SAME_BEAT_QUARTERS:
                is_exact &= waiting[-1] >= now - SAME_BEAT_QUARTERS
                beginning += by_event[waiting.pop()]
            for span in beginning:
                found[span], limits[span] = [], span.stop
                if span.last is None and span.stop[1] == math.inf:
                    limits[span] = bar, now + (stated_quarters(span.element) or 0) - 2 * SAME_BEAT_QUARTERS
                if not any(_is_bracket(span, events, (bar, now)) for events in brackets.get(event, ())):
                    active = [*active, span]
            active = [span for span in active if (bar, now - SAME_BEAT_QUARTERS) <= limits[span]]
            if event.is_timed:
                for span in active:
                    found[span].append(event)
                    last_onsets[span] = now
                now += space_quarters if event.value is None else event.length * math.prod(s.ratio for s in active)
            active = [span for span in active if span.last is not event.element and span.last not in event.heads]
        for span, onset in last_onsets.items():
            if span.stop[0] == bar and span.stop[1] < math.inf:
                is_exact &= abs(span.stop[1] - onset) <= SAME_BEAT_QUARTERS
        return _Trial(found, [span for span in active if span.stop[0] > bar], now, is_exact and not waiting)

    def _end(self, span: Element, attribute: str, index: int) -> Element | None:
        """The first or the last event. An id may also be that of a beam or the like."""
        target = self.ids.target(span, attribute)
        if target is None and (listed := self.ids.listed(span)):
            target = listed[index]
        if target is None or target.tag in ("note", "chord"):
            return target
        return ([inner for inner in target.iter() if inner.tag in ("note", "rest", "space")] or [target])[index]

    @cached_property
    def _bars(self) -> dict[Element, int]:
        return {element: bar for bar, measure in enumerate(self.part.iter("measure")) for element in measure.iter()}


def _is_bracket(span: _Span, events: list[Event], start: Place) -> bool:
    """Whether the span only repeats the <tuplet> around `events`, which begins where it does."""
    if span.last is not None:
        return span.last is events[-1].element
    onset = start[1] + sum(event.length for event in events[:-1])
    return span.stop[1] == math.inf or (span.stop[0] == start[0] and abs(span.stop[1] - onset) <= SAME_BEAT_QUARTERS)
