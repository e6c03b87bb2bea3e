"""The one reader and the one writer for tables of text, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.files import written_whole
from scoreaudio.tables.numerals import decimal_mark, parse_numbers

MAX_TABLE_BYTES = 128 << 20
_SEPARATORS = (";", "\t", ",", "|", " ")
# One code page for each script: a few accented names are too little to tell Latin ones apart.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)
_HEAD_ROWS = 100  # how far down the header may be
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![\d.]+$))")
_SECONDS_SUFFIX = re.compile(r"[\s_]*[(\[](?:in )?(?:s|secs?|seconds)[)\]]$")
_WORD = re.compile(r"[^\W\d]")
_TOTAL = re.compile(r"(?:grand )?(?:totale?|totals|sum|summe|gesamt|ergebnis)\b[\W\d]*", re.IGNORECASE)
_UNIT = re.compile(r"\s*[(\[]?(?:-|s|secs?|seconds|midi|#)?[)\]]?\s*", re.IGNORECASE)

Column = str | Sequence[str]
"""A column's name, or several names that it may go by. The table knows it by the first."""


@dataclass(frozen=True)
class Table:
    """Columns of text by name. Names are looked up without regard to case, spaces or underscores."""

    path: Path
    columns: dict[str, Sequence[str]]  # names in lower case, with underscores for spaces
    lines: Sequence[int]  # of each row in the file, from 1
    separator: str = ","
    header: Sequence[str] = ()  # the name of each cell of a row; empty where it has none
    header_line: int = 0

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column."""
        present = {_key(name) for name in self.columns}
        return next((name for name in names if _key(name) in present), None)

    def other_columns(self, known: Iterable[str]) -> list[str]:
        keys = set(map(_key, known))
        return [name for name in self.columns if _key(name) not in keys]

    def text(self, name: str) -> list[str]:
        """The cells of a column without surrounding space; all empty if there is no such column."""
        cells = [cell.strip() for cell in self._cells(name)]
        return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, name: str, blank: float | None = None) -> np.ndarray:
        """A column as finite float64. Empty cells, and a missing column, give `blank` or else an error."""
        values = self.numbers_or_nan(name)
        cells = self._cells(name)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            if cell := cells[row].strip():
                if blank is None or cell.casefold() not in ("nan", "na", "n/a", "null", "-"):
                    raise self.error(row, f"{name} is {cell[:40]!r}, which is not a number")
            elif blank is None:
                raise self.error(row, f"{name} is empty")
        return values if blank is None else np.where(np.isnan(values), blank, values)

    def integers(self, name: str, blank: int | None = None, within: tuple[int, int] = (-(2**53), 2**53)) -> np.ndarray:
        """A column of whole numbers as int64."""
        values = self.numbers(name, blank)
        self.require(values == np.round(values), lambda row: f"{name} is {values[row]:g}, not a whole number")
        inside = (values >= within[0]) & (values <= within[1])
        self.require(inside, lambda row: f"{name} is {values[row]:g}, not within {within[0]} to {within[1]}")
        return values.astype(np.int64)

    def numbers_or_nan(self, name: str) -> np.ndarray:
        """A column as float64, with NaN for each cell that is not a finite number."""
        return parse_numbers(self._cells(name), self.decimal_mark)

    def where(self, row: int) -> str:
        """`file:line` of a row, counted from 0."""
        return f"{self.path}:{self.lines[row]}"

    def error(self, row: int, cause: str) -> TableError:
        return TableError(f"{self.where(row)}: {cause}")

    def require(self, sound: np.ndarray, cause: Callable[[int], str]) -> None:
        """Raise for the first row in which `sound` is false."""
        if not sound.all():
            row = int(sound.argmin())
            raise self.error(row, cause(row))

    def _cells(self, name: str) -> Sequence[str]:
        return next((cells for known, cells in self.columns.items() if _key(known) == _key(name)), [""] * len(self))

    @cached_property
    def decimal_mark(self) -> str | None:
        return decimal_mark(cell for cells in self.columns.values() for cell in cells[:200])


def read_table(
    path: Path | str,
    required: Sequence[Column] = (),
    *,
    headerless: Callable[[int], Sequence[str]] | None = None,
    data: bytes | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a table in any encoding, with any usual separator, title rows and empty rows.

    The header is the first row that has all `required` columns. If `headerless` is given, a file may have none and
    start with a number: `headerless(column_count)` then names its columns. `data` stands in for the file's content,
    and an `encoding` is given for a table that scoreaudio wrote.
    """
    path = Path(path)
    text = _decode(path, read_bytes(path) if data is None else data, encoding)
    wanted = [[column] if isinstance(column, str) else list(column) for column in required]
    try:
        separator, names, header_line = _layout(path, text, wanted, headerless)
        return _table(path, text, separator, names, header_line, by_hand=encoding is None)
    except csv.Error as error:
        raise TableError(f"{path}: is not a table of text ({error})") from error


def table_text(names: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """A table with a header. Text that a spreadsheet would run gets a leading `'`, which `read_table` removes."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_table(path: Path, names: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ",") -> None:
    """Write `table_text` as UTF-8, whole or not at all. `None` becomes an empty cell."""
    with written_whole(path) as partial:
        partial.write_bytes(table_text(names, rows, separator).encode(errors="backslashreplace"))


def amended(table: Table, data: bytes, rows: Mapping[int, Mapping[str, object]]) -> bytes:
    """The `data` of a table with these cells set, in its own dialect. All else stays as its owner saved it.

    Rows are added from `len(table)` on, and columns that it lacks are added too.
    """
    encoding = _encoding_of(data)
    lines = list(io.StringIO(_decode(table.path, data, encoding), newline=""))
    line_end = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    lines[-1] = lines[-1].rstrip("\r\n") + line_end
    keys = [_key(name) for name in table.header]
    added = list(dict.fromkeys(name for cells in rows.values() for name in cells if _key(name) not in keys))
    keys += map(_key, added)

    def read(line: int) -> tuple[list[str], slice]:
        reader = csv.reader(islice(lines, line - 1, None), delimiter=table.separator, skipinitialspace=True)
        return next(reader), slice(line - 1, line - 1 + reader.line_num)

    def written(old: list[str], new: Mapping[str, object]) -> str:
        cells, buffer = dict(enumerate(old)), io.StringIO()
        for name, cell in new.items():
            number = isinstance(cell, float) and table.decimal_mark == ","
            cells[keys.index(_key(name))] = str(cell).replace(".", ",") if number else str(_inert(cell))
        writer = csv.writer(buffer, delimiter=table.separator, lineterminator=line_end)
        writer.writerow(cells.get(place, "") for place in range(len(keys)))
        return buffer.getvalue()

    end = read(table.lines[-1] if table.lines else table.header_line)[1].stop
    lines[end:end] = [written([], cells) for row, cells in sorted(rows.items()) if row >= len(table)]
    changes = {table.lines[row]: cells for row, cells in rows.items() if row < len(table)}
    if added:
        changes = {line: {} for line in table.lines} | changes | {table.header_line: {name: name for name in added}}
    for line, cells in sorted(changes.items(), reverse=True):
        old, place = read(line)
        lines[place] = [written(old, cells)]
    try:
        return "".join(lines).encode("utf-8" if encoding in (None, "ascii") else str(encoding))
    except UnicodeEncodeError:
        return "".join(lines).encode("utf-8-sig")


def decode_text(data: bytes) -> str | None:
    """The text in a file's bytes, in Unicode or a Windows code page; None if they are not text."""
    return data.decode(encoding, errors="replace") if (encoding := _encoding_of(data)) else None


def _encoding_of(data: bytes) -> str | None:
    import chardet

    return chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=_ENCODINGS)["encoding"]


def read_bytes(path: Path) -> bytes:
    """The content of a file of annotations, if it is within the limit."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise TableError(f"{path}: is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB for a table")
        return path.read_bytes()
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}") from error


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    data = data.removesuffix(b"\x1a")  # the end-of-file mark of DOS
    text = data.decode(encoding, errors="replace") if encoding else decode_text(data)
    if text is None:
        raise TableError(f"{path}: is not a table of text; from a spreadsheet, save it as CSV")
    text = text.lstrip("\ufeff").rstrip("\0")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TableError(f"{path}:{line}: has a NUL character, so it is damaged or not a table of text")
    return text


@lru_cache(4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", _column_name(name))


def _column_name(cell: str) -> str:
    return "_".join(_SECONDS_SUFFIX.sub("", cell.strip().casefold()).lstrip("#").split())


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row that is neither empty nor a comment."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        first = cells[0].strip() if cells else ""
        if (first and first[0] not in "#`") or any(map(str.strip, cells[1:])):
            yield line, cells
        line = reader.line_num + 1


def _layout(
    path: Path, text: str, wanted: list[list[str]], headerless: Callable[[int], Sequence[str]] | None
) -> tuple[str, list[str], int]:
    """The separator, the column names and the last line before the data."""
    heads = {separator: list(islice(_split(text[:60_000], separator), _HEAD_ROWS)) for separator in _SEPARATORS}
    if not any(heads.values()):
        raise TableError(f"{path}: the table is empty")
    headers = [(separator, line, cells) for separator, rows in heads.items() for line, cells in rows]
    headers = [row for row in headers if _WORD.search("".join(row[2]))] or headers
    # A title can hold the very words that are wanted, so spaces separate only if nothing else does.
    headers.sort(key=lambda row: (row[0] == " ", -_found(row[2], wanted) if wanted else 0, *_rank(heads, *row)))
    for separator, line, cells in headers:
        if _found(cells, wanted) == len(wanted):
            # numpy starts its header with "# ".
            return separator, _names(f"{path}:{line}", cells[separator == " " and cells[0] == "#" :], wanted), line
    if headerless and (layout := _headerless_layout(heads)):
        separator, width, line = layout
        return separator, list(headerless(width)), line - 1
    _, line, cells = max(headers, key=lambda row: _found(row[2], wanted))
    missing = " or ".join(repr(names[0]) for names in wanted if not _found(cells, [names]))
    seen = ", ".join(cell.strip()[:30] for cell in cells[:12])
    raise TableError(f"{path}:{line}: no column named {missing}; the header has: {seen}")


def _rank(heads: dict[str, list[tuple[int, list[str]]]], separator: str, line: int, cells: list[str]) -> tuple:
    """Sorts first the earliest row that fills the table's width."""
    filled = sum(bool(cell.strip()) for cell in cells)
    width = len(heads[separator][-1][1])
    return min(filled, width) < 2, len(cells) < width, line, -filled


def _found(cells: list[str], wanted: list[list[str]]) -> int:
    keys = {_key(cell) for cell in cells}
    return sum(any(_key(name) in keys for name in names) for names in wanted)


def _names(where: str, cells: list[str], wanted: list[list[str]]) -> list[str]:
    names, keys = [_column_name(cell) for cell in cells], [_key(cell) for cell in cells]
    for index, key in enumerate(keys):
        if key and key in keys[:index]:
            raise TableError(f"{where}: two columns are named {names[index]!r}")
    for aliases in wanted:
        names[next(keys.index(_key(alias)) for alias in aliases if _key(alias) in keys)] = aliases[0]
    return names


def _headerless_layout(heads: dict[str, list[tuple[int, list[str]]]]) -> tuple[str, int, int] | None:
    """The separator that yields most numbers, the width, and the line on which the data starts."""
    best, layout = (0, 0), None
    for separator, rows in heads.items():
        numeric = [np.isfinite(parse_numbers(cells, None)) for _, cells in rows]
        filled = [np.flatnonzero([bool(cell.strip()) for cell in cells]) for _, cells in rows]
        data = [index for index, row in enumerate(numeric) if row[0]]
        if not data or (score := (len(data), sum(numeric[index].sum() for index in data))) <= best:
            continue
        first, width = data[0], max(filled[index][-1] for index in data) + 1
        best, layout = score, (separator, width, rows[first][0])
        if first and len(filled[first - 1]) == width > 1:
            # A full row above the data is a mistyped first row, or else a header with other names than those wanted.
            layout = (separator, width, rows[first - 1][0]) if numeric[first - 1].any() else None
    return layout


def _table(path: Path, text: str, separator: str, names: list[str], header_line: int, by_hand: bool) -> Table:
    width = len(names)
    lines: list[int] = []
    flat: list[str] = []  # one list, since one for each row would keep the garbage collector busy
    header = None
    for line, cells in _split(text, separator):
        if line <= header_line or cells == header:
            header = cells
            continue
        if (not lines and all(map(_UNIT.fullmatch, cells))) or (separator == " " and cells[0].startswith("#")):
            continue
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                hint = "; put quotes round cells that hold a comma" if separator == "," else ""
                raise TableError(f"{path}:{line}: {len(cells)} cells, but the table has {width} columns{hint}")
            cells = (cells + [""] * width)[:width]
        lines.append(line)
        flat += cells
    if _TOTAL.fullmatch(" ".join(flat[-width:]).strip()):  # a spreadsheet's closing row: one word, then numbers
        del lines[-1], flat[-width:]
    columns: dict[str, Sequence[str]] = {name: flat[index::width] for index, name in enumerate(names) if name}
    table = Table(path, columns, lines, separator, names, header_line)
    if by_hand and "\n" in "".join(flat):
        for index, cell in enumerate(flat):
            if any(rest.count(separator) >= max(width - 1, 1) for rest in cell.split("\n")[1:]):
                raise table.error(index // width, "a quote is not closed, so it swallows the rows below")
    return table
