"""The fullest way through a movement's bars, from its signs or from an expansion list. Places are bar lines."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scoreaudio.score.limits import MAX_BARS, MAX_REPEATS, Unreadable, check_limit
from scoreaudio.score.model import Repeat
from scoreaudio.score.repeats import Ending, RepeatedSection, Signs, find_repeated_sections
from scoreaudio.score.signs import JUMPS, Mark, Sign

_SHORTEST_SECTION_BARS = 8
_WORDS_SPAN_BARS = 2

Route = tuple[tuple[int, ...], tuple[Repeat, ...]]


class _Jump(NamedTuple):
    """A D.C. or D.S.: from `line` back to `target`, then on to `exit` (a Fine or "to coda") and from there `onward`."""

    line: int
    target: int
    exit: int | None
    onward: int
    with_repeats: bool


def route_by_signs(signs: Signs, measures: Sequence[int]) -> Route:
    """`measures` holds each written bar's printed number."""
    lines = {
        _meant_line(line, sign, signs, len(measures)): sign for mark in JUMPS for line, sign in signs[mark].items()
    }
    check_limit(len(lines), MAX_REPEATS, "repeats")
    jumps = {line: _resolve(line, sign, signs, measures) for line, sign in lines.items()}
    sections = find_repeated_sections(signs, len(measures))
    for jump in jumps.values():
        if any(_competes(jump, section) for section in sections):
            raise Unreadable(f"bar {measures[jump.line - 1]}: a D.C. or D.S. in a repeated ending is not supported")
    return _Walk(sections, jumps, len(measures)).run()


def _competes(jump: _Jump, section: RepeatedSection) -> bool:
    """Whether the jump stands in an ending whose repeat sign leads elsewhere, so that the order is open."""
    return any(
        ending.start < jump.line <= ending.stop and (jump.line, jump.target) != (ending.stop, section.start)
        for ending in section.endings
        if ending.goes_back
    )


def _meant_line(line: int, sign: Sign, signs: Signs, bar_count: int) -> int:
    """Words such as "Menuetto da capo" are long, and often begin a bar or two before the section's end."""
    if sign.name or line < _SHORTEST_SECTION_BARS:
        return line
    closing = {*signs[Mark.REPEAT_END], *signs[Mark.FINAL_BAR_LINE], *signs[Mark.ENDING_STOP], bar_count}
    for later in range(line, line + _WORDS_SPAN_BARS + 1):
        if any(later in signs[mark] for mark in (Mark.CODA, Mark.REPEAT_START, Mark.ENDING_START)):
            return later
        if later in closing:
            return line if later == bar_count and sign.until is Mark.CODA else later
    return line


def _resolve(line: int, sign: Sign, signs: Signs, measures: Sequence[int]) -> _Jump:
    def last(mark: Mark, after: int, up_to: int) -> int | None:
        is_exit = mark in (Mark.FINE, Mark.TO_CODA)
        places = (place for place, other in signs[mark].items() if not is_exit or sign.exit_name in (None, other.name))
        return max((place for place in places if after < place <= up_to), default=None)

    if sign.mark is Mark.DA_CAPO:
        fine = last(Mark.FINE, 0, line) or last(Mark.TRIO, 0, line)
        target = (fine and last(Mark.FINAL_BAR_LINE, 0, fine - 1)) or 0
    else:
        segnos = {place: segno.name for place, segno in signs[Mark.SEGNO].items() if place < line}
        if not segnos:
            raise Unreadable(f"bar {measures[line - 1]}: D.S., but there is no segno before it")
        target = max(segnos, key=lambda place: (segnos[place] == sign.name, place))
        fine = last(Mark.FINE, target, line)

    codas = {place: coda.name for place, coda in signs[Mark.CODA].items() if place >= line}
    to_coda = last(Mark.TO_CODA, target, line)
    if not to_coda and ((codas and sign.exit_name is None) or sign.until is Mark.CODA):
        to_coda = last(Mark.CODA, target, line - 1)  # the same symbol marks where to leave and where to land
    if to_coda and not (fine and sign.until is Mark.FINE):
        name = sign.coda_name or signs[Mark.TO_CODA].get(to_coda, sign).name
        coda = min(codas, key=lambda place: (not name or codas[place] != name, place), default=line)
        return _Jump(line, target, to_coda, coda, sign.with_repeats)
    if not fine and sign.until is Mark.FINE and not last(Mark.FINE, line, len(measures)):
        fine = last(Mark.FINAL_BAR_LINE, target, line - 1)
    return _Jump(line, target, fine, line, sign.with_repeats)


class _Walk:
    """Follows the signs bar by bar, taking every repeat and noting how it could be left out."""

    def __init__(self, sections: list[RepeatedSection], jumps: dict[int, _Jump], bar_count: int) -> None:
        self.sections, self.waiting_jumps, self.bar_count = sections, jumps, bar_count
        self.sections_by_stop = defaultdict(list)
        for section in sections:
            self.sections_by_stop[section.stop].append(section)
        self.past_ending = {ending.start: section.end for section in sections for ending in section.endings}
        self.route: list[int] = []
        self.repeats: list[Repeat] = []
        self.jump: _Jump | None = None
        self.jumped_at = 0
        # Each with the place in the route at which its latest pass ended.
        self.passes_left: dict[RepeatedSection, tuple[list[Ending | None], int]] = {}
        self.back_from: dict[int, int] = {}  # from the end of the ending being played to its section's start

    def run(self) -> Route:
        bar = 0
        while bar < self.bar_count:
            self.route.append(bar)
            check_limit(len(self.route), MAX_BARS, "bars")
            bar = self._after(bar + 1)
        self._end_jump()
        check_limit(len(self.repeats), MAX_REPEATS, "repeats")
        return tuple(self.route), tuple(sorted(self.repeats))

    def _after(self, line: int) -> int:
        """Where to go on from this bar line."""
        leaving = self.jump if self.jump and self.jump.exit == line else None
        if leaving and any(map(self._is_written, self._unfinished(line))):
            leaving = None
        into_ending = None
        for section in self.sections_by_stop.get(line, ()):
            if leaving and section.endings:
                continue
            ending, again = self._take_pass(section)
            if ending:
                into_ending = ending.start
                if again:
                    self.back_from[ending.stop] = section.start
            elif again:
                return section.start
            elif section.endings:
                into_ending = section.end
        if line in self.back_from:
            return self.back_from.pop(line)
        if leaving:
            self._end_jump()
            return leaving.onward
        onward = into_ending or self.past_ending.get(line, line)
        if self.jump and onward >= self.jump.line:
            self._end_jump()
        if line in self.waiting_jumps and not self.jump and not self._unfinished(line):
            self.jump, self.jumped_at = self.waiting_jumps.pop(line), len(self.route) - 1
            self.passes_left = {
                section: left
                for section, left in self.passes_left.items()
                if section.start < line < section.stop and not self._is_written(section)
            }
            for section in self.sections:  # a segno in a first ending leads on to its repeat sign
                for ending in section.endings:
                    if ending.goes_back and ending.start <= self.jump.target < ending.stop < line:
                        self.back_from[ending.stop] = section.start
            return self.jump.target
        return onward

    def _plan(self, section: RepeatedSection) -> list[Ending | None]:
        if section in self.passes_left:
            return self.passes_left[section][0]
        return section.later_plan(self.jump.exit) if self.jump else section.first_plan()

    def _take_pass(self, section: RepeatedSection) -> tuple[Ending | None, bool]:
        """This pass's ending, and whether another pass follows."""
        ending, *left = self._plan(section)
        if section in self.passes_left:
            self.repeats.append(Repeat(self.passes_left.pop(section)[1], len(self.route), self._is_written(section)))
        if left:
            self.passes_left[section] = left, len(self.route) - 1
        return ending, bool(left)

    def _unfinished(self, line: int) -> list[RepeatedSection]:
        """The sections around this bar line that have another pass to come."""
        return [each for each in self.sections if each.start < line < each.stop and len(self._plan(each)) > 1]

    def _is_written(self, section: RepeatedSection) -> bool:
        """Whether its repeat is to be played now. By custom it is not after a D.C. or D.S."""
        return not self.jump or self.jump.with_repeats or section.after_jump

    def _end_jump(self) -> None:
        if self.jump:
            self.repeats.append(Repeat(self.jumped_at, len(self.route), written=True))
            self.jump = None


def route_by_list(names: Sequence[str], signs: Signs, bar_count: int) -> Route:
    """The sections in the order that a kern or MEI expansion list gives. Bars before the first section open it."""
    check_limit(len(names), MAX_REPEATS, "repeats")
    starts = [line for line in signs[Mark.SECTION] if line < bar_count]
    edges = [*starts, bar_count]
    numbers = {signs[Mark.SECTION][line].name: number for number, line in reversed(list(enumerate(starts)))}
    for name in names:
        if name not in numbers:
            raise Unreadable(f"the expansion list names a section {name!r} that has no bars")
    order = [numbers[name] for name in names]
    route, ends = list(range(starts[0])), []
    for section in order:
        route += range(edges[section], edges[section + 1])
        check_limit(len(route), MAX_BARS, "bars")
        ends.append(len(route))

    def is_ending(section: int) -> bool:
        line = edges[section]
        if not signs[Mark.ENDING_START]:  # kern has no brackets, but calls them A1 and A2
            return signs[Mark.SECTION][line].name[-1:].isdigit() or edges[section + 1] in signs[Mark.REPEAT_END]
        return line in signs[Mark.ENDING_START]

    repeats = []
    for step, section in enumerate(order[:-1]):
        if order[step + 1] > section:
            continue
        caught_up = next((later for later in range(step + 1, len(order)) if order[later] >= section), len(order))
        first, last = step, caught_up - 1  # the steps at which the first and the second pass leave off
        if step and order[step - 1] == order[last] and caught_up < len(order) and is_ending(section):
            first = step - 1
        elif order[caught_up : caught_up + 1] == [section]:
            last = caught_up
            while last > step + 1 and order[last + 1 : last + 2] == [section]:
                last += 1  # a D.C. that takes the last section's own repeat
        repeats.append(Repeat(ends[first] - 1, ends[last], written=True))
    return tuple(route), tuple(sorted(repeats))
