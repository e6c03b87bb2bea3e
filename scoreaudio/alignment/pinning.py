"""Which bars must be aligned again when a person says where some begin. All others stay as they are.

A row is an index into an itinerary's bars, and a pin is the second at which one of them starts.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.result import Itinerary
from scoreaudio.records import opens_bar

_BREAK_S = 1.0  # between two bars, this much time is something else
_LACKING_S = 20.0  # dropped bars that lack more of their time were left out by the performers
_NEAR_BARS = 2  # the bar lines this far from a pin stay, if they can
_DOUBTFUL_BARS = 8  # doubtful ones give way up to this far
_FARTHEST_S = 120.0
_TEMPO_BARS = 8


class Stretch(NamedTuple):
    rows: range
    lines_s: tuple[tuple[int, float], ...]  # the rows whose starts bind, which may include the one after the last
    pinned: tuple[int, ...]  # those that a person gave
    room_s: tuple[float, float]  # between the nearest lines outside it that stay


def stretches_of(
    itinerary: Itinerary, doubtful: np.ndarray, pins: Mapping[int, float]
) -> tuple[list[Stretch], np.ndarray]:
    """The stretches, and for each row whether the pins have given its time to bars from beyond a break."""
    line_s, row = itinerary.heard_s[:, 0].copy(), np.arange(len(doubtful))
    line_s[list(pins)] = list(pins.values())
    joined, ousted = _joined(itinerary, line_s), np.zeros(len(row), bool)
    passage = _passage_of_row(joined)
    for pin, time_s in pins.items():
        on_wrong_side = (line_s - time_s) * (row - pin) <= 0
        ousted |= on_wrong_side & (passage != passage[pin])
    line_s[ousted] = np.nan
    joined &= ~ousted[:-1] & ~ousted[1:]
    passage = _passage_of_row(joined)

    moved = np.isin(row, list(pins))
    free = [one for pin in pins for one in _giving_way(itinerary, passage, doubtful, pins, pin)]
    moved[free], line_s[free] = True, np.nan
    redone = moved | np.r_[moved[1:] & joined, False]  # a bar changes with its start, and with its end
    # The halves of a split bar go together, since their notes have one number.
    whole = np.cumsum(opens_bar(itinerary.bars) | np.r_[True, ~joined])
    redone = np.isin(whole, whole[redone])

    stretches = []
    for first, stop in runs_of(redone):
        for rows in np.split(row[first:stop], np.flatnonzero(~joined[first : stop - 1]) + 1):
            stretches.append(_stretch(range(rows[0], rows[-1] + 1), line_s, joined, pins))
    return stretches, ousted


def slowness(itinerary: Itinerary, row: int) -> float:
    """Recorded seconds for each written one, near a row."""
    labelled = np.flatnonzero(itinerary.labelled)
    near = labelled[max(np.searchsorted(labelled, row) - _TEMPO_BARS, 0) :][: 2 * _TEMPO_BARS]
    written_s = (itinerary.bars["end"] - itinerary.bars["start"])[near]
    return max(float(np.median(np.diff(itinerary.heard_s[near])[:, 0] / written_s.clip(1e-3))), 1e-2)


def _stretch(rows: range, line_s: np.ndarray, joined: np.ndarray, pins: Mapping[int, float]) -> Stretch:
    """`line_s` is NaN for the rows whose starts are free."""
    leads_on = rows.stop < len(line_s) and bool(joined[rows.stop - 1])
    binding = [row for row in range(rows.start, rows.stop + leads_on) if np.isfinite(line_s[row])]
    earliest_s = np.fmax.reduce(line_s[: rows.start], initial=0)
    latest_s = np.fmin.reduce(line_s[binding[-1] + 1 :], initial=np.inf)
    lines_s = tuple((row, float(line_s[row])) for row in binding)
    return Stretch(rows, lines_s, tuple(row for row in rows if row in pins), (earliest_s, latest_s))


def _passage_of_row(joined: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(~joined)]


def _joined(itinerary: Itinerary, line_s: np.ndarray) -> np.ndarray:
    """Whether each row leads straight to the next. A pin in a dropped bar brings back its neighbours, if they fit."""
    joined = itinerary.heard_s[1:, 0] - itinerary.heard_s[:-1, 1] < _BREAK_S
    for first, last in pairwise(np.flatnonzero(np.isfinite(line_s)).tolist()):
        if not itinerary.labelled[[first, last]].all():
            expected_s = slowness(itinerary, first) * np.ptp(itinerary.bars["start"][[first, last]])
            joined[first:last] = -_LACKING_S < line_s[last] - line_s[first] - expected_s < 2 * expected_s + _BREAK_S
    return joined


def _giving_way(
    itinerary: Itinerary, passage: np.ndarray, doubtful: np.ndarray, pins: Mapping[int, float], pin: int
) -> list[int]:
    """The rows on both sides of a pin, up to the first whose start is sure and leaves a likely tempo."""
    written_s, heard_s = slowness(itinerary, pin) * itinerary.bars["start"], itinerary.heard_s[:, 0]
    free = []
    for side in range(pin - 1, -1, -1), range(pin + 1, len(passage)):
        for distance, row in enumerate(side, 1):
            if passage[row] != passage[pin] or row in pins:
                break
            time_s = side.step * (heard_s[row] - pins[pin])
            likely = any(0.5 * time_s < abs(before[row] - before[pin]) < 2 * time_s for before in (written_s, heard_s))
            if time_s > _FARTHEST_S or (likely and distance >= (_DOUBTFUL_BARS if doubtful[row] else _NEAR_BARS)):
                break
            free.append(row)
    return free
