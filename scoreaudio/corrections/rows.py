"""One correction, and a table of them. Where two rows disagree, the later one holds."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.tables import read_table, table_text

MAX_ROWS = 20_000
HEADER = ("action", "start", "end", "measure", "repeat_pass")
# The cells that each action needs. A bar may also name its pass.
_CELLS = {
    "bar": ("start", "measure"),
    "exclude": ("start", "end"),
    "keep": ("start", "end"),
    "accept": (),
    "reject": (),
}


@dataclass(frozen=True)
class Correction:
    action: str
    start_s: float | None = None
    end_s: float | None = None
    measure: int | None = None
    repeat_pass: int | None = None
    where: str = field(default="", compare=False)  # file and line, for messages
    remarks: dict[str, str] = field(default_factory=dict, compare=False)  # in columns of the user's own

    def __post_init__(self) -> None:
        if self.action not in _CELLS:
            raise self.error(f"the action {self.action[:40]!r} is none of {', '.join(_CELLS)}")
        needed = _CELLS[self.action]
        for name, value in zip(HEADER[1:], self.cells[1:], strict=True):
            if value is None and name in needed:
                raise self.error(f"{name} is empty, and {self.action} needs it")
            if value is not None and name not in needed and (self.action, name) != ("bar", "repeat_pass"):
                scope = f"takes {' and '.join(needed)}" if needed else "is for the whole track"
                raise self.error(f"{self.action} {scope}, so {name} must be empty")
            if value is not None and not 0 <= value < math.inf:
                raise self.error(f"{name} is {value:g}, and must be 0 or more")
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise self.error(f"end ({self.end_s:g} s) must lie after start ({self.start_s:g} s)")

    @property
    def cells(self) -> tuple[str, *tuple[float | None, ...]]:
        return self.action, self.start_s, self.end_s, self.measure, self.repeat_pass

    @property
    def is_timed(self) -> bool:
        """Whether it changes labels, and is no verdict on the track."""
        return self.start_s is not None

    def error(self, cause: str) -> TableError:
        return TableError(f"{self.where}: {cause}" if self.where else cause)

    def __str__(self) -> str:
        return ";".join("" if cell is None else str(cell) for cell in self.cells)


def verdict_of(corrections: Iterable[Correction]) -> Correction | None:
    """The last `accept` or `reject`."""
    return next(reversed([row for row in corrections if not row.is_timed]), None)


def is_rejected(corrections: Iterable[Correction]) -> bool:
    verdict = verdict_of(corrections)
    return bool(verdict and verdict.action == "reject")


def by_name(corrections: Iterable[Correction]) -> dict[str, Correction]:
    """A row's name is its text, with a count if it comes again: a second `accept` is a new decision."""
    named, seen = {}, Counter[str]()
    for row in corrections:
        seen[text := str(row)] += 1
        named[text if seen[text] == 1 else f"{text} ({seen[text]})"] = row
    return named


def read_corrections(path: Path, data: bytes) -> list[Correction]:
    if not data.strip():
        return []
    table = read_table(path, ["action"], data=data)
    if len(table) > MAX_ROWS:
        raise TableError(f"{path}: has more rows than the limit of {MAX_ROWS}")
    own = table.other_columns(HEADER)
    if own and (missing := [name for name in HEADER if name not in table]):
        raise TableError(f"{path}: has a column {own[0]!r} and none named {missing[0]!r}; is it misspelt?")
    corrections, remarks = [], {name: table.text(name) for name in own}
    numbers = np.column_stack([table.numbers(name, math.nan) for name in HEADER[1:]])
    table.require(~(numbers[:, 2:] % 1 > 0).any(axis=1), lambda _: "measure and repeat_pass must be whole numbers")
    for row, action in enumerate(table.text("action")):
        start_s, end_s, *counts = (None if math.isnan(value) else value for value in numbers[row].tolist())
        measure, repeat_pass = (None if count is None else int(count) for count in counts)
        remark = {name: cells[row] for name, cells in remarks.items()}
        corrections.append(Correction(action.lower(), start_s, end_s, measure, repeat_pass, table.where(row), remark))
    return corrections


def corrections_text(corrections: Sequence[Correction]) -> str:
    own = list(dict.fromkeys(name for row in corrections for name in row.remarks))
    return table_text([*HEADER, *own], ([*row.cells, *map(row.remarks.get, own)] for row in corrections), ";")
