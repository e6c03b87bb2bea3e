"""Matches a measure file's numbers to a score's bars.

Files count bars as printed or straight through the repeats, call a pickup 0 or 1, and count a bar that a repeat sign
splits once or twice. Every such reading is tried, and the recording, if there is one, decides between them.
Rows for only some bars, or in an order that the score does not foresee, are each looked up by their printed number.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from scoreaudio.errors import AlignmentError
from scoreaudio.score import Score
from scoreaudio.tables.measures import Measures

_FULL = 0.99
_NEAR_S = 0.3
_NEAR_BARS = 0.4
_UNHEARD_BARS = 2  # a bar that is heard within so many of a row is the one that it means
_ENOUGH_HEARD = 0.3  # share of rows at which the recording must have been followed, for it to have a say
_MISSED_SHARE = 0.1  # of the rows of a file whose count differs; they must be isolated ones


@dataclass(frozen=True)
class Anchors:
    """One reading of a measure file: a position in an order of bars for each row."""

    order: np.ndarray  # places in the route
    index: np.ndarray  # into `order`
    fraction: np.ndarray  # of that bar
    time_s: np.ndarray
    counts_fit: bool = False  # the rows reach from the first bar to the last
    strays: int = 0  # rows that name no bar
    closes: bool = False  # the last row has the number after the last bar's

    @property
    def place(self) -> np.ndarray:
        return self.order[self.index]

    def written_s(self, bars: np.ndarray) -> np.ndarray:
        """Each annotation in the score's seconds, given its `BAR` row."""
        return bars["start"] + self.fraction * (bars["end"] - bars["start"])


@dataclass(frozen=True)
class Timeline:
    """Bars as they were heard, in time order."""

    place: np.ndarray  # in the route
    written: np.ndarray  # index of the written bar
    start_s: np.ndarray
    end_s: np.ndarray

    def locate(self, written: np.ndarray, fraction: np.ndarray, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row that each annotation means, and by how many seconds it misses (infinity if none is near)."""
        near = (np.searchsorted(self.start_s, time_s)[:, None] + np.arange(-3, 2)).clip(0, len(self.written) - 1)
        heard_s = self.start_s[near] + fraction[:, None] * (self.end_s - self.start_s)[near]
        miss_s = np.where(self.written[near] == written[:, None], np.abs(heard_s - time_s[:, None]), np.inf)
        return near[np.arange(len(near)), miss_s.argmin(axis=1)], miss_s.min(axis=1)

    def closeness(self, written: np.ndarray, fraction: np.ndarray, time_s: np.ndarray) -> float:
        """The number of annotations that are met, in which those that miss count for less."""
        return float(np.exp(-self.locate(written, fraction, time_s)[1] / _NEAR_S).sum())


def usual_orders(score: Score) -> list[np.ndarray]:
    """The places in `score.route` that are played as written, with every repeat, and with none."""
    orders = []
    for order in dict.fromkeys(map(score.bar_order, ("written", "all", "none"))):
        places = enumerate(score.route)
        orders.append(np.array([next(place for place, bar in places if bar == wanted) for wanted in order]))
    return orders


def fit_measures(
    measures: Measures, score: Score, route: np.ndarray, orders: Sequence[np.ndarray], heard: Timeline | None = None
) -> tuple[Anchors, float]:
    """The best reading over `orders` of places in `route`, and the share of its rows that the recording bears out."""
    readings = [reading for order in orders for reading in _readings(measures, score, route, order)]
    followed = np.zeros(len(measures.time_s), bool)
    if heard and len(heard.written):
        before = (np.searchsorted(heard.start_s, measures.time_s + _NEAR_S) - 1).clip(0)
        followed = (heard.start_s[before] - _NEAR_S <= measures.time_s) & (measures.time_s <= heard.end_s[before])
    if heard is None or followed.mean() < _ENOUGH_HEARD:
        for reading in readings:
            if reading.counts_fit:
                return reading, 0.0
        raise misfit(measures, score, route[orders[0]])

    def rows_near(reading: Anchors) -> np.ndarray:
        row, miss_s = heard.locate(route[reading.place], reading.fraction, reading.time_s)
        return np.asarray(miss_s < np.maximum(_NEAR_S, _NEAR_BARS * (heard.end_s - heard.start_s)[row]))

    def merit(reading: Anchors) -> tuple[int, float]:
        closeness = heard.closeness(route[reading.place], reading.fraction, reading.time_s)
        return int(rows_near(reading).sum()), closeness + 1e-3 * reading.counts_fit

    best = max(readings, key=merit)
    near = rows_near(best)
    missed = ~near & followed[np.isin(measures.time_s, best.time_s)]
    # A last row that lies where the last bar begins is one bar too many, and not the end of the music.
    surplus = best.closes and best.time_s[-1] < heard.start_s[-1] + _NEAR_S
    if best.counts_fit and not surplus:
        fits = missed.sum() <= near.sum()
    else:
        fits = best.strays <= 1 and not surplus and near.sum() >= 2 and only_isolated(missed)
    if not fits:
        raise misfit(measures, score, route[orders[0]])
    return best, near.sum() / len(followed)


def only_isolated(missed: np.ndarray) -> bool:
    return bool(missed.sum() <= max(1, _MISSED_SHARE * len(missed)) and not (missed[1:] & missed[:-1]).any())


def read_as_printed(measures: Measures, score: Score, route: np.ndarray, heard: Timeline, unheard_too: bool) -> Anchors:
    """Each row as the bar with its printed number that is heard nearest its time, or else that would be played then."""
    bars = score.written_bars[route]
    length_s = bars["end"] - bars["start"]
    written_s = np.cumsum(length_s) - length_s
    known, first = np.unique(heard.place, return_index=True)
    unheard = np.setdiff1d(np.arange(len(route)), known) if unheard_too else known[:0]
    lag_s = np.interp(written_s[unheard], written_s[known], heard.start_s[first] - written_s[known])
    order, start_s = np.r_[heard.place, unheard], np.r_[heard.start_s, written_s[unheard] + lag_s]
    handicap_s = np.r_[0 * heard.place, _UNHEARD_BARS * length_s[unheard]]

    number, bars = np.floor(measures.number + 1e-6), bars[order]
    index = np.full(len(number), -1)
    for row, time_s in enumerate(measures.time_s):
        if len(same := np.flatnonzero(bars["measure"] == number[row])):
            index[row] = same[(np.abs(start_s[same] - time_s) + handicap_s[same]).argmin()]
    named = index >= 0
    closes = not named[-1] and number[-1] == bars["measure"].max() + 1
    closes &= measures.time_s[-1] > heard.start_s[-1] + _NEAR_S
    fill, fraction = bars["fill"][index].clip(1e-3, 1), measures.number - number
    fraction = (fraction - (1 - fill) * (number == 0)) / fill  # a pickup is the end of its bar
    strays = int((~named).sum() - closes)
    return Anchors(order, index[named], fraction[named].clip(0, 1), measures.time_s[named], strays=strays)


def fit_measures_by_movement(
    measures: Measures, score: Score, route: np.ndarray, orders: Sequence[np.ndarray], heard: Timeline, end_s: float
) -> Anchors:
    """As `fit_measures`, but each movement may count in its own way or have no rows, if more rows fit like that.

    Rows outside the recording, which ends at `end_s`, may then be of other movements.
    """
    fits, parts = [], _rows_by_movement(measures, score, heard, end_s)
    counts = [len(rows) for _, rows in parts]
    if max(counts, default=0) > 1 and counts != [len(measures.time_s)]:
        with suppress(AlignmentError):
            fits.append(_joined_fit(measures, score, route, orders, heard, parts))
    try:
        fits.insert(0, fit_measures(measures, score, route, orders, heard))
    except AlignmentError:
        if not (fits and fits[0][1]):
            raise
    return max(fits, key=lambda fit: round(fit[1] * len(measures.time_s)))[0]


def _rows_by_movement(measures: Measures, score: Score, heard: Timeline, end_s: float) -> list[tuple[int, np.ndarray]]:
    """Each movement that is heard, with the rows that lie in it."""
    movement = score.written_bars["movement"][heard.written]
    firsts = np.flatnonzero(np.diff(movement, prepend=-1))
    cuts = np.searchsorted(measures.time_s, np.r_[0, heard.start_s[firsts[1:]], end_s + _NEAR_S] - _NEAR_S)
    # An opening rest, or a row for the end of the music, can put one row on the wrong side.
    afresh = (np.flatnonzero(np.diff(measures.number) <= 0) + 1).tolist()
    cuts = [next((row for row in (cut, cut - 1, cut + 1) if row in afresh), cut) for cut in cuts.tolist()]
    return [(int(number), np.arange(*span)) for number, span in zip(movement[firsts], pairwise(cuts), strict=False)]


def _joined_fit(
    measures: Measures,
    score: Score,
    route: np.ndarray,
    orders: Sequence[np.ndarray],
    heard: Timeline,
    parts: list[tuple[int, np.ndarray]],
) -> tuple[Anchors, float]:
    movement_of_place = score.written_bars["movement"][route]
    order, found, near = np.zeros(0, np.int64), [], 0.0
    for movement, rows in parts:
        within = [places[movement_of_place[places] == movement] for places in orders]
        places = within[0]
        if len(rows) > 1:
            own = replace(measures, time_s=measures.time_s[rows], number=measures.number[rows])
            anchors, agreement = fit_measures(own, score, route, within, heard)
            found.append((anchors.index + len(order), anchors.fraction, anchors.time_s))
            places, near = anchors.order, near + agreement * len(rows)
        order = np.r_[order, places]
    index, fraction, time_s = map(np.concatenate, zip(*found, strict=True))
    return Anchors(order, index, fraction, time_s), near / len(measures.time_s)


def misfit(measures: Measures, score: Score, order: np.ndarray) -> AlignmentError:
    bars = 1 + np.count_nonzero(np.diff(np.floor(measures.number)))
    printed = len(score.written_bars)
    return AlignmentError(
        f"{measures.path}: has {bars} bars (numbered {measures.number.min():g} to {measures.number.max():g}) and "
        f"{score.name} has {len(order)}{f' as played, {printed} as printed' if printed != len(order) else ''}; "
        "no way of counting makes its rows fit, so it is for another edition or another copy of the recording"
    )


def _readings(measures: Measures, score: Score, route: np.ndarray, order: np.ndarray) -> Iterator[Anchors]:
    bars = score.written_bars[route[order]]
    fill, number = bars["fill"], np.floor(measures.number + 1e-6).astype(np.int64)
    struck = np.flatnonzero(np.isin(route[order], score.written_notes["bar"]))
    if not len(struck):
        return
    short = fill < _FULL
    halves = np.r_[False, short[:-1] & short[1:] & (fill[:-1] + fill[1:] < 2 - _FULL)]
    inserted = np.r_[False, (fill < 0.5)[1:]] & ~np.r_[halves[1:], True]
    same_number = np.r_[False, np.diff(bars["measure"]) == 0] & (short | np.roll(short, 1))
    for joined in {mask.tobytes(): mask for mask in (halves, short & False, halves | inserted, same_number)}.values():
        firsts = np.flatnonzero(~joined)
        groups = [number - first for first in ((0, 1) if short[0] or measures.number[0] < 1 else (1, 0))]
        for group in (*groups, _following(number, bars["measure"][firsts]), number - number[0]):
            yield _anchors(measures, order, fill, np.cumsum(~joined) - 1, group, struck)


def _following(number: np.ndarray, printed: np.ndarray) -> np.ndarray:
    """For each of a file's numbers, the next bar with that printed number; -1 where there is none."""
    places: dict[int, list[int]] = {}
    for index, value in enumerate(printed.tolist()):
        places.setdefault(value, []).append(index)
    places.setdefault(int(printed[-1]) + 1, [len(printed)])
    group, at = [], 0
    for value in number.tolist():
        group.append(next((index for index in places.get(value, ()) if index >= at), -1))
        at = max(at, group[-1])
    return np.array(group)


def _anchors(
    measures: Measures,
    order: np.ndarray,
    fill: np.ndarray,
    group_of_bar: np.ndarray,
    group: np.ndarray,
    struck: np.ndarray,
) -> Anchors:
    """`group` says which run of joined bars each row names. `struck` are the bars in which notes begin."""
    count, fraction = group_of_bar[-1] + 1, (measures.number + 1e-6) % 1 - 1e-6
    closing = (group == count) & (np.arange(len(group)) == len(group) - 1) & (fraction < 0.01)
    named = (group >= 0) & ((group < count) | closing)
    group, fraction = (group - closing)[named], np.where(closing, 1, fraction)[named]
    size = np.bincount(group_of_bar, fill)
    if size[0] < _FULL and measures.number[0] % 1:  # a pickup is the end of its bar
        fraction = np.where(group == 0, fraction - (1 - size[0]), fraction)
    edges = np.r_[0, np.cumsum(fill)]
    inside = (fraction * np.maximum(size[group], 1)).clip(0, size[group])
    position = np.interp(np.r_[0, np.cumsum(size)][group] + inside, edges, np.arange(len(edges)))
    index = np.minimum((position + 1e-6).astype(np.int64), len(order) - 1)
    first, last = group_of_bar[struck[[0, -1]]]
    counts_fit = bool(named.all() and group[0] <= first + (size[first] < _FULL) and group[-1] >= last)
    return Anchors(
        order,
        index,
        (position - index).clip(0),
        measures.time_s[named],
        counts_fit,
        int((~named).sum()),
        bool(closing.any()),
    )
