"""Numbers as people write them in tables: with decimal commas, grouped digits, or as minutes and seconds."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_DECIMAL = {
    mark: re.compile(rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+)[{mark}]\d+(?:[eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}
_SPACED = re.compile(r"[+-]?\d{1,3}(?:[ '\u2019]\d{3})+(?:\.\d*)?")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d*)?)")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The point or the comma, if `cells` show that it, and not the other, marks decimals."""
    marks = {
        mark
        for cell in map(str.strip, cells)
        for mark in ".,"
        if mark in cell and _DECIMAL[mark].fullmatch(cell) and not _GROUPED[mark].fullmatch(cell)
    }
    return marks.pop() if len(marks) == 1 else None


def parse_numbers(cells: Sequence[str], table_mark: str | None) -> np.ndarray:
    """One column as float64, NaN where a cell is no finite number. `table_mark` is the table's `decimal_mark`."""
    joined = "\0".join(cells)
    if group_mark := _group_mark(cells, joined, table_mark):
        joined = joined.replace(group_mark, "")
    plain = joined.replace(",", ".").replace("_", "?").split("\0")[: len(cells)]
    try:
        values = np.array(list(map(float, plain)))
    except ValueError:
        known = {cell: _parse_number(cell) for cell in set(plain)}
        values = np.array([known[cell] for cell in plain], np.float64)
    values[np.isinf(values)] = np.nan
    return values


def _group_mark(cells: Sequence[str], joined: str, table_mark: str | None) -> str | None:
    """The mark that groups thousands in this column, if one does."""
    if "." in joined and "," in joined:
        return {".": ",", ",": ".", None: None}[decimal_mark(cells)]
    for mark in ".,":
        if mark in joined and (table_mark not in (None, mark) or re.search(rf"[{mark}]\d{{3}}[{mark}]", joined)):
            marked = [cell.strip() for cell in cells if mark in cell]
            # "2.000" in every row is a fixed number of decimals, whatever other columns do.
            varied = len(marked) < len(cells) or any(cell.count(mark) > 1 for cell in marked)
            if varied and all(map(_GROUPED[mark].fullmatch, marked)):
                return mark
    return None


def _parse_number(cell: str) -> float:
    cell = (
        unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().removeprefix("'").removesuffix("s").strip()
    )
    if _SPACED.fullmatch(cell):
        cell = re.sub(r"[ '\u2019]", "", cell)
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        return float(cell)
    except ValueError:
        return math.nan
