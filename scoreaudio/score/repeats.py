"""Pairing repeat signs and endings into sections.

Places are bar lines: line `n` comes before written bar `n`, so a stretch from `start` to `stop` is a `range` of bars.
"""

from dataclasses import dataclass, field

from scoreaudio.score.limits import MAX_PASSES, MAX_REPEATS, check_limit
from scoreaudio.score.signs import JUMPS, Mark, Sign

Signs = dict[Mark, dict[int, Sign]]  # by mark, then by bar line in rising order


@dataclass
class Ending:
    start: int
    stop: int
    passes: tuple[int, ...]
    goes_back: bool = False


@dataclass(eq=False)
class RepeatedSection:
    """`start` to `stop` is played on every pass; the endings follow it."""

    start: int
    stop: int
    times: int | None = None  # where the score says
    endings: list[Ending] = field(default_factory=list)
    after_jump: bool = False  # whether the score asks for it to be repeated after a D.C. or D.S. too

    @property
    def end(self) -> int:
        return self.endings[-1].stop if self.endings else self.stop

    def first_plan(self) -> list[Ending | None]:
        """The ending of each pass when the section is first met; None where a pass has none."""
        if not self.endings:
            return [None] * (self.times or 2)
        by_pass = {number: ending for ending in reversed(self.endings) for number in ending.passes}
        plan: list[Ending | None] = []
        for number in sorted(by_pass):
            plan.append(by_pass[number])
            if not by_pass[number].goes_back:
                break
        else:
            if len(plan) == 1 or len(plan) != self.times:
                plan.append(None)
        # Passes that no ending names, as in "play 4 times" with a first and a last ending, take the first.
        return plan[:1] * ((self.times or 0) - len(plan)) * (len(plan) > 1) + plan

    def later_plan(self, exit_line: int | None) -> list[Ending | None]:
        """The same after a D.C. or D.S. that leaves at `exit_line`."""
        *repeated, last = self.first_plan()
        unplayed = [ending for ending in self.endings if ending not in repeated]
        for ending in self.endings:
            if exit_line is not None and ending.start < exit_line <= ending.stop:
                return [*(other for other in repeated if other is not ending), ending]
        return [*repeated, unplayed[-1] if unplayed else last]


def find_repeated_sections(signs: Signs, bar_count: int) -> list[RepeatedSection]:
    """An end pairs with the latest open start; without one, with the latest repeat's end, final bar line or trio."""
    repeat_ends = dict(signs[Mark.REPEAT_END])
    check_limit(len(repeat_ends) + len(signs[Mark.ENDING_START]), MAX_REPEATS, "repeats")
    groups = {endings[0].start: endings for endings in _ending_groups(signs, bar_count)}
    sections: list[RepeatedSection] = []
    open_starts: list[int] = []
    implied_starts = {0, *signs[Mark.FINAL_BAR_LINE]}

    def close(line: int, closing: list[Sign], endings: list[Ending]) -> None:
        # Sections nest but never cross: one that closes inside an ending also starts there.
        floor = max(
            (e.start for section in sections for e in section.endings if e.start < line < section.end), default=0
        )
        if open_starts and open_starts[-1] >= floor:
            start = open_starts.pop()
        else:
            start = max(floor, *(start for start in implied_starts if start < line))
            # The word may stand a bar late, after the trio's pickup.
            start = max((trio for trio in signs[Mark.TRIO] if start + (start > 0) < trio < line), default=start)
        times = max((times for sign in closing for times in sign.passes), default=None)
        if len(endings) > 1 and endings[-1].stop == bar_count and len(endings[-1].passes) > 1:
            times = max(times or 0, *endings[-1].passes)  # a closing "2, 4" has its repeat sign for the second pass
        check_limit(max([times or 0, *(max(ending.passes) for ending in endings)]), MAX_PASSES, "passes of a repeat")
        sections.append(RepeatedSection(start, line, times, endings, any(sign.with_repeats for sign in closing)))
        implied_starts.add(sections[-1].end)

    for line in sorted({*repeat_ends, *groups, *signs[Mark.REPEAT_START]}):
        if line and line in repeat_ends:
            close(line, [repeat_ends[line]], [])
        if line and line in groups:
            endings = groups[line]
            if len(endings) > 1 and len(open_starts) > 1:
                endings[-1].goes_back = False  # a sign at its end closes the outer repeat
            stops = [ending.stop for ending in endings if ending.goes_back]
            close(line, [repeat_ends.pop(stop) for stop in stops if stop in repeat_ends], endings)
        if line in signs[Mark.REPEAT_START]:
            open_starts.append(line)
    return sections


def _ending_groups(signs: Signs, bar_count: int) -> list[list[Ending]]:
    """Endings that belong to one repeat. Printed brackets often stop short, so the signs after them set their ends."""
    jumps = {line for mark in JUMPS for line in signs[mark]}
    repeat_ends, starts = signs[Mark.REPEAT_END], [line for line in signs[Mark.ENDING_START] if line < bar_count]
    groups: list[list[Ending]] = []
    for start, following in zip(starts, [*starts[1:], bar_count][: len(starts)], strict=True):
        previous = groups[-1][-1] if groups else None
        passes = signs[Mark.ENDING_START][start].passes
        if previous and previous.goes_back and previous.stop == start:
            taken = {number for ending in groups[-1] for number in ending.passes}
            passes = tuple(number for number in passes if number > min(taken) and number not in taken)
            passes = passes or (max(taken) + 1,)  # no number, or a wrong one
        passes = passes or (1,)
        limit = _next_line(signs[Mark.REPEAT_START], start, following)
        stop = _next_line(signs[Mark.ENDING_STOP], start, limit + 1, default=start + 1)
        takes_turns = previous and previous.stop == start and passes[0] < max(previous.passes) < passes[-1]
        is_followed = limit == following < bar_count and 1 not in signs[Mark.ENDING_START][following].passes
        if 1 in passes or takes_turns or is_followed:
            stop = _next_line({*repeat_ends, *jumps}, start, limit + 1, default=stop)
        ending = Ending(start, stop, passes, stop in repeat_ends)
        if previous and passes == previous.passes and previous.stop == start and not previous.goes_back:
            previous.stop, previous.goes_back = ending.stop, ending.goes_back  # one bracket over two systems
        elif (
            previous
            and passes[0] > groups[-1][0].passes[0]
            and _next_line(signs[Mark.REPEAT_START], previous.start, start) == start
        ):
            previous.stop = start
            previous.goes_back = start in repeat_ends or start not in jumps
            groups[-1].append(ending)
        else:
            groups.append([ending])
    return [endings for endings in groups if any(ending.goes_back for ending in endings) or len(endings) > 1]


def _next_line(lines: set[int] | dict[int, Sign], after: int, before: int, default: int | None = None) -> int:
    """The first of `lines` between `after` and `before`; failing that, `default` or `before`."""
    return min((line for line in lines if after < line < before), default=default or before)
