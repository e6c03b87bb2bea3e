"""Where a score's movements begin, and its fullest route, in which no repeat crosses from one into another."""

from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np

from scoreaudio.score.limits import MAX_BARS, MAX_REPEATS, check_limit
from scoreaudio.score.model import Repeat
from scoreaudio.score.repeats import Signs
from scoreaudio.score.signs import JUMPS, Mark
from scoreaudio.score.unfolding import Route, route_by_list, route_by_signs

# These belong to the bar after their bar line, and all other signs to the bar before.
_OPENING = (Mark.REPEAT_START, Mark.ENDING_START, Mark.SECTION, Mark.SEGNO, Mark.CODA, Mark.TRIO)
_ENDS = (Mark.FINAL_BAR_LINE, Mark.REPEAT_END, Mark.ENDING_STOP, *JUMPS)


def find_movements(
    bars: np.ndarray, signs: Signs, stated: Collection[int], listed: Collection[int], new_metres: Collection[int]
) -> list[range]:
    """The `WRITTEN_BAR` rows of each movement.

    One begins at each of the `stated` bar lines, and where bars are counted afresh, unless that is within the reach of
    an expansion list. Those stand at the `listed` lines.
    """
    reaches = sorted({0, *stated, *listed})
    renumbered = [
        line
        for line in _renumbered(bars, signs, new_metres)
        if line - 1 not in stated
        and line + 1 not in stated
        and (line in listed or reaches[bisect(reaches, line) - 1] not in listed)
    ]
    lines = sorted({0, *stated, *renumbered, len(bars)})
    check_limit(len(lines) - 1, MAX_REPEATS, "movements")
    movements: list[range] = []
    for start, stop in pairwise(lines):
        by_signs = movements and not any(movements[-1].start <= line < stop for line in listed)
        if by_signs and _leads_back(signs_within(signs, range(start, stop)), signs_within(signs, movements[-1])):
            start = movements.pop().start
        movements.append(range(start, stop))
    return movements


def number_pickups(bars: np.ndarray, movements: Sequence[range]) -> None:
    """A pickup without a number of its own has that of the movement before, but is bar 0 of its own."""
    for movement in movements:
        if len(movement) > 1 and bars["measure"][movement[0]] > bars["measure"][movement[1]] == 1:
            bars["measure"][movement[0]] = 0


def _renumbered(bars: np.ndarray, signs: Signs, new_metres: Collection[int]) -> list[int]:
    measure = bars["measure"]
    ends = {line for mark in _ENDS for line in signs[mark]}
    changes = (np.flatnonzero(np.diff(measure)) + 1).tolist()
    lines = []
    for line, later in zip(changes, [*measure[changes[1:]].tolist(), 2], strict=False):
        number = int(measure[line])
        # Some programs give the number 0 to half of a split bar or to a second ending, and count on after it.
        if number <= 1 and number < measure[line - 1] and later <= number + 1:
            lines.append(line - (number == 1 and _is_pickup(bars, line - 1, ends, new_metres)))
    return lines


def _is_pickup(bars: np.ndarray, bar: int, ends: Collection[int], new_metres: Collection[int]) -> bool:
    """Whether a bar before a new bar 1 leads up to that, and is not the last of the movement before."""
    if not bar or bars["fill"][bar] >= 1 or bar + 1 in ends:
        return False
    unnumbered = bars["measure"][bar] == bars["measure"][bar - 1]
    if bar in new_metres or (unnumbered and bars["fill"][bar - 1] >= 1):
        return True
    return bar + 1 not in new_metres and bool(unnumbered or bar in ends)


def _leads_back(own: Signs, earlier: Signs) -> bool:
    """Whether these bars are a trio: set apart like a movement, but with a D.C. or D.S. into the one before."""
    if own[Mark.DAL_SEGNO] and not own[Mark.SEGNO]:
        return bool(earlier[Mark.SEGNO])
    if not own[Mark.DA_CAPO] or own[Mark.FINE] or own[Mark.TO_CODA] or max(own[Mark.TRIO], default=0) > 0:
        return False
    unanswered = (earlier[Mark.FINE] or earlier[Mark.TO_CODA]) and not any(earlier[mark] for mark in JUMPS)
    return bool(unanswered or own[Mark.TRIO])


def signs_within(signs: Signs, bars: range) -> Signs:
    """The signs of these bars, with bar lines counted from the first."""
    return {
        mark: {line - bars.start: sign for line, sign in lines.items() if line - (mark not in _OPENING) in bars}
        for mark, lines in signs.items()
    }


def route_through(
    movements: Sequence[range], signs: Signs, measures: Sequence[int], expansions: Mapping[int, Sequence[str]]
) -> Route:
    """Each movement unfolded by itself. `expansions` are lists of sections, by the bar line at which they stand."""
    route: list[int] = []
    repeats: list[Repeat] = []
    for movement in movements:
        listed = [line for line in expansions if line in movement]
        for start, stop in pairwise(sorted({movement.start, *listed, movement.stop})):
            own = signs_within(signs, range(start, stop))
            bars, own_repeats = (
                route_by_list(expansions[start], own, stop - start)
                if start in expansions
                else route_by_signs(own, measures[start:stop])
            )
            repeats += [repeat.later_by(len(route)) for repeat in own_repeats]
            route += [start + bar for bar in bars]
            check_limit(len(route), MAX_BARS, "bars")
            check_limit(len(repeats), MAX_REPEATS, "repeats")
    return tuple(route), tuple(repeats)
