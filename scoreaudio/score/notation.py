"""What the readers of printed formats fill in, in bars and quarters, and its conversion to a `Score`."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from scoreaudio.records import NOTE, fit_text
from scoreaudio.score.harmonics import realise_harmonics
from scoreaudio.score.limits import MAX_BARS, MAX_NOTES, Unreadable, check_limit
from scoreaudio.score.model import WRITTEN_BAR, WRITTEN_NOTE, Score
from scoreaudio.score.movements import find_movements, number_pickups, route_through
from scoreaudio.score.ornaments import place_graces, realise_ornaments
from scoreaudio.score.printed_notes import Note, close_open_ties, merge_hidden_doubles
from scoreaudio.score.repeats import Signs
from scoreaudio.score.signs import JUMPS, Mark, PlacedSign, Sign
from scoreaudio.score.timing import (
    DEFAULT_QUARTERS_PER_MINUTE,
    ROUNDING_QUARTERS,
    SLACK_QUARTERS,
    Metre,
    felt_metres,
    integrate,
)

BAR_END = math.inf
_SPLITTING = (Mark.REPEAT_START, Mark.REPEAT_END, Mark.ENDING_START, Mark.ENDING_STOP, Mark.SECTION)
_CLOSING = (Mark.FINE, Mark.TO_CODA, *JUMPS)  # these act at the end of their bar, wherever they are printed


@dataclass
class Bar:
    measure: int
    metre: Metre | None = None  # None: as before
    filled_quarters: float = 0  # by notes
    padded_quarters: float = 0  # by rests and spacing, which exporters often let run past the bar's end
    shared_rest_quarters: float = 0  # by printed rests in every part, which are then meant to
    resting_quarters: float = 0  # by whole-bar rests, which often have the wrong length


@dataclass
class Notation:
    """Places are (index of the bar, quarters into it)."""

    bars: list[Bar] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    instruments: list[str] = field(default_factory=list)  # by part
    tempos: dict[tuple[int, float], float] = field(default_factory=dict)  # quarters a minute
    signs: list[PlacedSign] = field(default_factory=list)
    # The first bars of movements, where the format marks them. Bars that are numbered afresh begin one anyway.
    movement_starts: set[int] = field(default_factory=set)
    # Names of sections in playing order, by the first bar of their movement. They overrule its repeat signs.
    expansions: dict[int, list[str]] = field(default_factory=dict)

    def add_bar(self, label: str | None) -> Bar:
        """A label without a number, such as "X1", continues the bar before; with no label, bars are counted."""
        check_limit(len(self.bars) + 1, MAX_BARS, "bars")
        previous = self.bars[-1].measure if self.bars else 0
        number = re.match(r"\s*(\d{1,9})", label or "")
        self.bars.append(Bar(int(number[1]) if number else previous + (label is None)))
        return self.bars[-1]

    def add_notes(self, notes: list[Note]) -> None:
        self.notes += notes
        check_limit(len(self.notes), MAX_NOTES, "notes")

    def to_score(self, name: str) -> Score:
        if not self.notes:
            raise Unreadable("it holds no pitched notes")
        grid = _Grid(self)
        for note in self.notes:
            if not 0 <= note.pitch <= 127:
                raise Unreadable(f"bar {self.bars[note.bar].measure}: pitch {note.pitch} is outside 0 to 127")
            note.onset = grid.quarters(note.bar, note.onset)
        signs = grid.signs(self.signs)
        quarter_s = {0.0: 60 / DEFAULT_QUARTERS_PER_MINUTE}
        quarter_s |= {grid.quarters(*place): 60 / rate for place, rate in sorted(self.tempos.items()) if rate > 0}

        notes = sorted(self.notes, key=lambda note: note.onset)
        notes = merge_hidden_doubles(realise_harmonics(notes, self.instruments, lambda bar: self.bars[bar].measure))
        close_open_ties(notes, {grid.edges[line] for mark in (Mark.REPEAT_END, *JUMPS) for line in signs[mark]})
        notes = realise_ornaments(notes, quarter_s)

        bars = np.zeros(len(grid.source), WRITTEN_BAR)
        edges_s = integrate(quarter_s, grid.edges)
        bars["start"], bars["end"] = edges_s[:-1], edges_s[1:]
        bars["measure"] = measures = [self.bars[bar].measure for bar in grid.source]
        full_quarters, beat_quarters = np.array(grid.metres)[grid.source].T
        bars["fill"] = (np.diff(grid.edges) / full_quarters).round(6)
        new_metres = {grid.line(bar) for bar in range(1, len(self.bars)) if grid.metres[bar] != grid.metres[bar - 1]}
        expansions = {grid.line(bar): sections for bar, sections in self.expansions.items()}
        movements = find_movements(bars, signs, set(map(grid.line, self.movement_starts)), expansions, new_metres)
        number_pickups(bars, movements)
        bars["movement"] = np.repeat(np.arange(len(movements)), list(map(len, movements)))

        written = np.zeros(len(notes), WRITTEN_NOTE)
        for column in ("pitch", "part", "voice", "flags", "tie_start", "tie_stop"):
            written[column] = [getattr(note, column) for note in notes]
        written["silent_passes"] = [_silent_passes(note.passes) if note.passes else 0 for note in notes]
        onsets, lengths = np.array([(note.onset, note.length) for note in notes]).T
        written["bar"] = bar = grid.written_bars(np.array([note.bar for note in notes]), onsets)
        written["beat"] = 1 + (onsets - grid.downbeats(signs, movements)[bar]) / beat_quarters[bar]
        written["start"], written["end"] = integrate(quarter_s, np.stack([onsets, onsets + lengths]))
        names = [fit_text(" ".join(name.split()), NOTE["instrument"]) for name in self.instruments]
        written["instrument"] = np.array(names)[written["part"]]
        place_graces(written, notes)

        route = route_through(movements, signs, measures, expansions)
        return Score(name, written[np.argsort(bar, kind="stable")], bars, *route)


class _Grid:
    """Where a notation's bars lie in quarters from the beginning, and the written bars that signs split them into."""

    def __init__(self, notation: Notation) -> None:
        metres = [Metre.of(4, 4)]
        for bar in notation.bars:
            metres.append(bar.metre or metres[-1])
        self.lengths = list(map(bar_length, notation.bars, metres[1:]))
        self.metres = felt_metres(metres[1:])
        self.starts = [round(start, 7) for start in accumulate(self.lengths, initial=0.0)]
        splits = {self.quarters(bar, place) for bar, place, sign in notation.signs if sign.mark in _SPLITTING}
        self.edges = sorted({*self.starts, *splits})
        self.source = [bisect_right(self.starts, edge) - 1 for edge in self.edges[:-1]]

    def quarters(self, bar: int, place: float) -> float:
        if place >= self.lengths[bar] - SLACK_QUARTERS:
            return self.starts[bar + 1]
        return round(self.starts[bar] + place, 7)

    def line(self, bar: int) -> int:
        """The bar line at which one of the notation's bars begins."""
        return bisect_left(self.source, bar)

    def written_bars(self, bars: np.ndarray, onsets: np.ndarray) -> np.ndarray:
        """A grace note at the very end of a bar stays in that bar."""
        last_pieces = np.searchsorted(self.source, bars, side="right") - 1
        return np.minimum(np.searchsorted(self.edges, onsets, side="right") - 1, last_pieces)

    def signs(self, placed: list[PlacedSign]) -> Signs:
        """Each sign on its bar line. Parts repeat one another's signs; the first that says something counts."""
        signs: Signs = {mark: {} for mark in Mark}
        for bar, place, sign in placed:
            at = self.quarters(bar, place)
            line = bisect_left(self.edges, at)
            if sign.mark in _CLOSING:
                line += at == self.starts[bar]
            elif self.edges[line] != at and 2 * at < self.edges[line - 1] + self.edges[line]:
                line -= 1
            known = signs[sign.mark].get(line)
            if known is None or sign.mark is Mark.SECTION or known == Sign(sign.mark):
                signs[sign.mark][line] = sign
        for line in (*signs[Mark.REPEAT_END], *signs[Mark.REPEAT_START]):
            signs[Mark.FINAL_BAR_LINE].pop(line, None)  # a repeat sign has the same thick line
        return {mark: dict(sorted(lines.items())) for mark, lines in signs.items()}

    def downbeats(self, signs: Signs, movements: list[range]) -> np.ndarray:
        """Where beat 1 of each written bar lies, which for an upbeat is before the bar."""
        starts = {movement.start for movement in movements}
        openings = {*starts, *signs[Mark.REPEAT_START], *signs[Mark.REPEAT_END], *signs[Mark.FINAL_BAR_LINE]}
        openings -= {*signs[Mark.ENDING_START], *(movement[-1] for movement in movements)}
        downbeats: list[float] = []
        for line, bar in enumerate(self.source):
            full_bar_ago = self.starts[bar + 1] - self.metres[bar].bar_quarters
            continues = line not in starts and (
                bar == self.source[line - 1] or abs(downbeats[-1] - full_bar_ago) < ROUNDING_QUARTERS
            )
            upbeat = line in openings and full_bar_ago < self.starts[bar]
            downbeats.append(downbeats[-1] if continues else full_bar_ago if upbeat else self.starts[bar])
        return np.array(downbeats)


def _silent_passes(passes: tuple[int, ...]) -> int:
    return sum(1 << bit for bit in range(64) if bit + 1 not in passes)


def bar_length(bar: Bar, metre: Metre) -> float:
    """A bar lasts as long as its longest voice, so that an over-full or short one cannot put the parts out of step."""
    full = metre.bar_quarters
    length = max(bar.filled_quarters, bar.shared_rest_quarters, min(bar.padded_quarters, full))
    length = length or min(bar.resting_quarters, full) or full
    return max(full if abs(length - full) < ROUNDING_QUARTERS else length, ROUNDING_QUARTERS)
