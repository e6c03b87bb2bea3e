"""Measure files: the second at which each bar starts in a recording."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.files import written_whole
from scoreaudio.tables import Table, read_table, table_text
from scoreaudio.tables.numerals import parse_numbers

MEASURE_SUFFIXES = (".csv", ".txt")
_TIME = ("start", "time", "seconds", "start_time", "time_s", "start_s", "onset", "timestamp", "zeit")
_NUMBER = ("measure", "bar", "measure_number", "bar_number", "measure_no", "bar_no", "takt", "number", "label")
_UNNAMED = "unnamed last column"
_PAST_END_S = 5.0  # how far the last row may lie after the recording's end
_DROPPED_SHARE = 0.1  # of the rows; with more, the file is refused
_BACKWARD_SHARE = 0.3  # of the steps; repeats make far fewer
_FEW_ROWS = 8  # fewer do not show what is usual in their file
_PASS = re.compile(r"\W+pass\W*\d+\W*$", re.IGNORECASE)  # "bar 12 pass 2", "12 (pass 2)"
_WORDED_NUMBER = re.compile(r"[^\W\d]*[.\s]*(\d+(?:[.,]\d+)?)|(\d+)[a-d.]")  # "bar 12", "m. 12", "12a"


@dataclass(frozen=True)
class Measures:
    """A row for each annotated position. The last may be the end of the music, with a fractional number."""

    path: Path
    time_s: np.ndarray  # strictly increasing
    number: np.ndarray  # float; below 1 for a pickup; goes back at repeats if the file counts printed bars
    repairs: tuple[str, ...] = ()  # one sentence for each row that was dropped, and for missing numbers
    numbered: bool = True  # False if the file has only times, which `number` then counts from 1

    def between(self, start_s: float, end_s: float) -> "Measures":
        inside = (self.time_s >= start_s) & (self.time_s <= end_s)
        return replace(self, time_s=self.time_s[inside], number=self.number[inside])


def read_measures(path: Path, duration_s: float | None = None) -> Measures:
    """Read a measure file for a recording of `duration_s`.

    Isolated rows with a mistyped time or number are dropped and named in `repairs`. Raises `TableError` if there are
    many of them, or if the rows run past the recording.
    """
    table = read_table(path, [_TIME, _NUMBER], headerless=_column_names)
    if _UNNAMED in table:
        table = _named(table)
    time_s, number = table.numbers_or_nan("start"), _bar_numbers(table)
    # Audacity puts the frequency range of a label on a line of its own.
    rows = np.flatnonzero([cell != "\\" for cell in table.text("start")])
    if downbeats := _downbeats(table.text("measure")):
        rows, number = np.array(downbeats), np.floor(number)
    numbered = bool(np.isfinite(number).any())
    if not numbered:
        number[rows] = np.arange(1, len(rows) + 1)

    # A number is held against its neighbours, unless the rows are picked here and there or it comes with its pass.
    by_time = rows[np.argsort(time_s[rows], kind="stable")]
    trusted = _have_pass(table)
    picked = numbered and _are_picked(number[by_time])
    rows = by_time if picked else rows
    dropped = _faults(table, rows, time_s, number, duration_s, trusted | picked)
    repairs = [f"{table.where(row)}: {cause}" for row, cause in sorted(dropped.items())]
    if len(dropped) > max(1, _DROPPED_SHARE * len(rows)):
        raise TableError(f"{repairs[0]}; with {len(dropped)} of {len(rows)} rows at fault, the file is in disorder")
    rows = rows[~np.isin(rows, list(dropped))]
    if len(rows) < (1 if numbered else 2):
        raise TableError(f"{table.path}: a measure file needs a row with a time and a bar number, or two times")
    _check_whole(table, rows, time_s[rows], number[rows], duration_s, trusted[rows])
    named = tuple(f"{Path(path).name}:{table.lines[row]}: {dropped[row]}; row dropped" for row in sorted(dropped))
    if not numbered:
        named += (f"{Path(path).name}: has no bar numbers, so its rows were counted from 1",)
    return Measures(Path(path), time_s[rows], number[rows], named, numbered)


def write_measures(bars: np.ndarray, path: Path) -> None:
    """Write `BAR` rows as a measure file (.csv) or as Audacity's labels (.txt), whole or not at all.

    Sonic Visualiser opens both. It splits at no semicolon, and keeps only a label that is more than a number.
    """
    bars = bars[bars["measure"] >= 0]
    repeated = set(bars["measure"][bars["repeat_pass"] > 1].tolist())
    rows = [
        (f"{start_s:.4f}", f"{end_s:.4f}", number, f"bar {number}" + f" pass {repeat_pass}" * (number in repeated))
        for start_s, end_s, number, repeat_pass in bars[["start", "end", "measure", "repeat_pass"]].tolist()
    ]
    if path.suffix.lower() == ".txt":
        text = "".join(f"{start}\t{start}\t{label}\n" for start, _, _, label in rows)
    else:
        text = table_text(("start", "end", "measure", "label"), rows)
    with written_whole(path) as partial:
        partial.write_bytes(text.encode())


def _column_names(count: int) -> tuple[str, ...]:
    """Sonic Visualiser writes time and label. Audacity writes start, end and label."""
    return ("start", *[""] * (count - 2), _UNNAMED)


def _named(table: Table) -> Table:
    """Decide what the first and last column of a file without a header are."""
    first, last = table.columns["start"], table.columns[_UNNAMED]
    first_values, last_values = table.numbers_or_nan("start"), table.numbers_or_nan(_UNNAMED)
    last_is_time = np.mean(last_values % 1 > 0) > 0.5 and not _downbeats(last)
    if last_is_time and np.mean(first_values % 1 == 0) > 0.5:
        first, last = last, first
    elif last_is_time or np.array_equal(first_values, last_values):  # Audacity's labels, left empty
        last = [""] * len(table)
    return Table(table.path, {"start": first, "measure": last}, table.lines)


def _bar_numbers(table: Table) -> np.ndarray:
    number = table.numbers_or_nan("measure")
    cells = table.text("measure")
    for row in np.flatnonzero(np.isnan(number)):
        if worded := _WORDED_NUMBER.fullmatch(_PASS.sub("", cells[row])):
            number[row] = parse_numbers([worded[1] or worded[2]], None)[0]
    return number


def _downbeats(labels: Sequence[str]) -> list[int]:
    """The rows that start a bar, if the labels are Sonic Visualiser's bar.beat (1.1, 1.2, 1.3, 2.1)."""
    beats = [re.fullmatch(r"\d+\.([1-9]\d?)", cell.strip()) for cell in labels]
    return [row for row, beat in enumerate(beats) if beat and beat[1] == "1"] if all(beats) else []


def _have_pass(table: Table) -> np.ndarray:
    cells = zip(table.text("repeat_pass"), table.text("measure"), table.text("label"), strict=True)
    return np.array([bool(own or _PASS.search(number) or _PASS.search(label)) for own, number, label in cells], bool)


def _are_picked(number: np.ndarray) -> bool:
    """Whether the rows, in time order, are for bars here and there. They may then be typed in any order."""
    steps = np.diff(number[np.isfinite(number)])
    return len(number) < _FEW_ROWS or 2 * np.unique(steps.round(2), return_counts=True)[1].max(initial=0) < len(steps)


def _faults(
    table: Table,
    rows: np.ndarray,
    time_s: np.ndarray,
    number: np.ndarray,
    duration_s: float | None,
    trusted: np.ndarray,
) -> dict[int, str]:
    """The rows to drop, each with its cause."""
    dropped: dict[int, str] = {}
    for name, values in (("measure", number), ("start", time_s)):
        cells = table.text(name)
        for row in rows[~((values[rows] >= 0) & (values[rows] < 1e7))]:
            dropped[row] = (
                f"{name} is {cells[row][:40]!r}, which is not a {'time' if name == 'start' else 'bar number'}"
            )
    rows = rows[~np.isin(rows, list(dropped))]
    ordered = rows[_in_time_order(time_s[rows], number[rows])]
    for row in np.setdiff1d(rows, ordered):
        dropped[row] = f"time {time_s[row]:g} s of bar {number[row]:g} is out of order"
    rows = ordered
    if len(rows) < 3:
        return dropped
    if duration_s is not None and time_s[rows[-2]] <= duration_s < time_s[rows[-1]] - _PAST_END_S:
        dropped[rows[-1]] = f"time {time_s[rows[-1]]:g} s is after the recording's end ({duration_s:.1f} s)"
        rows = rows[:-1]
    for row in rows[_misnumbered(time_s[rows], number[rows]) & ~trusted[rows]]:
        dropped[row] = f"bar number {number[row]:g} at {time_s[row]:g} s does not fit its neighbours"
    return dropped


def _in_time_order(time_s: np.ndarray, number: np.ndarray) -> np.ndarray:
    """Indices of the most rows whose times increase. Of two rows that clash, the one nearer the local tempo stays."""
    tails_s: list[float] = []
    depth = []
    for time in time_s.tolist():
        depth.append(bisect.bisect_left(tails_s, time))
        tails_s[depth[-1] : depth[-1] + 1] = [time]
    candidates: list[list[int]] = [[] for _ in tails_s]
    for index, level in enumerate(depth):
        candidates[level].append(index)

    kept: list[int] = []
    for level in reversed(range(len(candidates))):
        fitting = [i for i in candidates[level] if not kept or (i < kept[-1] and time_s[i] < time_s[kept[-1]])]
        kept.append(fitting[0] if len(fitting) == 1 else min(fitting, key=lambda i: _surprise_s(i, time_s, number)))
    return np.array(kept[::-1], np.int64)


def _surprise_s(index: int, time_s: np.ndarray, number: np.ndarray) -> float:
    """How far a row lies from where the rows around it would put it."""
    if index == len(number) - 1 and number[index] % 1:
        return np.inf  # a closing row gives way to a bar
    near = np.arange(max(index - 4, 0), min(index + 5, len(time_s)))
    step_s = np.median(np.diff(time_s[near]))
    others = near[near != index]
    return abs(time_s[index] - np.median(time_s[others] + (index - others) * step_s))


def _misnumbered(time_s: np.ndarray, number: np.ndarray) -> np.ndarray:
    """Which rows have a number that neither follows the last nor leads to the next. A repeat breaks only one link."""
    bars, seconds = np.diff(number), np.diff(time_s)
    forward = bars > 0
    if not forward.any():
        return np.zeros(len(number), bool)
    step, bar_s = np.median(bars[forward]), np.median(seconds[forward] / bars[forward])
    broken = ~forward | ((bars > 1.001 * max(step, 1)) & (seconds < bars * bar_s / 3))
    wrong = np.r_[True, broken] & np.r_[broken, True]
    wrong[0] &= not wrong[1]
    wrong[-1] &= not wrong[-2]
    # Off by one, as in 4, 6, 6 or 4, 4, 6.
    wrong[1:-1] |= np.isclose(bars[:-1] + bars[1:], 2 * step) & ~(forward[:-1] & forward[1:])
    return wrong


def _check_whole(
    table: Table,
    rows: np.ndarray,
    time_s: np.ndarray,
    number: np.ndarray,
    duration_s: float | None,
    trusted: np.ndarray,
) -> None:
    backward = np.flatnonzero((np.diff(number) <= 0) & ~trusted[1:])
    if len(backward) > _BACKWARD_SHARE * len(rows) and len(rows) >= _FEW_ROWS:
        cause = f"the bar numbers are in disorder: they fail to rise in {len(backward)} of {len(rows)} rows"
        raise table.error(rows[backward[0] + 1], cause)
    if duration_s is not None and time_s[-1] > duration_s + _PAST_END_S:
        late = int(np.argmax(time_s > duration_s))
        raise table.error(
            rows[late],
            f"bar {number[late]:g} at {time_s[late]:g} s is after the recording's end ({duration_s:.1f} s), and the "
            f"rows go on to {time_s[-1]:g} s; are they seconds, and for this recording? An excerpt needs rows "
            "of its own, or none",
        )
