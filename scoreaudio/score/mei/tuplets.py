"""Tuplets as <tuplet> elements and as `tuplet` attributes, and their ratios where none is written."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import number
from scoreaudio.score.mei.layers import Event, Layer, stated_quarters

_SAME_QUARTERS = 1e-3
_MOST_TRIALS = 500


@dataclass(eq=False)
class Tuplet:
    events: list[Event]
    ratio: float  # of sounding to written length
    count: float | None = None  # how many notes it has by its number, if the ratio is only a guess

    def scale_by(self, factor: float) -> None:
        for event in self.events:
            event.scale *= factor


def fills(quarters: float, bar_quarters: float) -> bool:
    return abs(quarters - bar_quarters) < _SAME_QUARTERS


def tuplet_of(element: Element, events: list[Event]) -> Tuplet:
    """From a <tuplet> or a <tupletSpan>."""
    count = number(element.get("num"), "a tuplet's num", positive=True) if "num" in element.attrib else _count(events)
    if "numbase" in element.attrib:
        ratio = number(element.get("numbase"), "a tuplet's numbase", positive=True) / count
        return Tuplet(events, ratio, count if ratio >= 2 else None)  # converters write 3:8 for a triplet of eighths
    written, sounding = sum(event.length for event in events), stated_quarters(element)
    return Tuplet(events, sounding / written if sounding and written else _usual_ratio(count), count)


def marked_tuplets(layer: Layer, stated: list[Tuplet]) -> list[Tuplet]:
    """The groups that run from `tuplet="i1"` to `"t1"`, inner ones first. Most only repeat a `stated` tuplet."""
    groups: list[list[Event]] = []
    starts: dict[str, tuple[int, list[Event]]] = {}  # by level
    for index, event in enumerate(layer.timed):
        for mark in (event.get("tuplet") or "").split():
            role, level = mark[0], mark[1:]
            if role == "i" or level not in starts:
                starts[level] = index, []
                groups.append(starts[level][1])
            first, group = starts.pop(level) if role == "t" else starts[level]
            group += layer.timed[first + len(group) : index + 1]
    covered = {event for tuplet in stated for event in tuplet.events}
    extents = {(tuplet.events[0], tuplet.events[-1]) for tuplet in stated if tuplet.events}
    tuplets = []
    for group in sorted(groups, key=len):
        if (group[0], group[-1]) not in extents:
            count = _count(group)
            tuplets.append(Tuplet(group, _usual_ratio(count) if covered.isdisjoint(group) else 1, count))
            tuplets[-1].scale_by(tuplets[-1].ratio)
    return tuplets


def fit_tuplets(layer: Layer, guessed: list[Tuplet], bar_quarters: float) -> None:
    """Change guessed ratios so that the layer fills its bar, if any can. Tuplets that are alike stay alike."""
    kinds: dict[tuple[float, float, float], list[Tuplet]] = {}
    for tuplet in guessed:
        written = round(sum(event.quarters for event in tuplet.events), 6)
        kinds.setdefault((tuplet.count or 1, tuplet.ratio, written), []).append(tuplet)
    inside: dict[Event, list[int]] = {event: [] for event in layer.timed}
    for kind, tuplets in enumerate(kinds.values()):
        for event in (event for tuplet in tuplets for event in tuplet.events):
            inside[event].append(kind)
    lengths: dict[tuple[int, ...], float] = {}  # by the kinds that they lie in
    for event, around in inside.items():
        lengths[tuple(around)] = lengths.get(tuple(around), 0) + event.length

    choices = [[1.0, *(other / ratio for other in _ratios(count))] for count, ratio, _ in kinds]
    trials = sorted(islice(product(*choices), _MOST_TRIALS), key=lambda trial: sum(factor != 1 for factor in trial))
    outside = lengths.get((), 0)
    if within := sum(lengths.values()) - outside:  # failing the usual ratios, any that they can all share
        factor = (bar_quarters - outside) / within
        if all(0.2 < factor * ratio <= _widest_ratio(count) for count, ratio, _ in kinds):
            trials.append((factor,) * len(kinds))
    for trial in trials:
        quarters = sum(length * math.prod(trial[kind] for kind in around) for around, length in lengths.items())
        if fills(quarters, bar_quarters):
            for tuplets, factor in zip(kinds.values(), trial, strict=True):
                for tuplet in tuplets:
                    tuplet.scale_by(factor)
            return


def _count(events: list[Event]) -> int:
    """The number that would be printed: 3 for a quarter and an eighth, and also for six sixteenths."""
    units = Fraction(sum(event.length for event in events)).limit_denominator(1024).numerator
    if not units or any(event.value is None for event in events):
        return 3
    odd = units // (units & -units)
    return odd if odd > 1 else 2 if len(events) < 4 else 4


def _usual_ratio(count: float) -> float:
    """A duplet or quadruplet stands for three notes, and others for the power of two below."""
    return (3 if count in (2, 4) else 2 ** max(int(count).bit_length() - 1, 0)) / count


def _widest_ratio(count: float) -> float:
    """Triplets hurry, so a layer that they leave short is meant to be."""
    return 1 if count % 3 == 0 else 1.5


def _ratios(count: float) -> list[float]:
    """The plausible ones, with the likeliest first."""
    ratios = [base / count for base in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32) if base != count]
    plausible = [ratio for ratio in ratios if 0.5 < ratio <= _widest_ratio(count)]
    return sorted(plausible, key=lambda ratio: abs(ratio - _usual_ratio(count)))
