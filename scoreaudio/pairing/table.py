"""The table of pairs, which belongs to its user: rows are added to it, and none is taken away."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scoreaudio.catalog.pairs import OTHER_NAMES, paths_in
from scoreaudio.errors import TableError
from scoreaudio.files import written_whole
from scoreaudio.manifest import PATH_SEPARATOR
from scoreaudio.pairing.findings import Span
from scoreaudio.tables import read_table, table_text
from scoreaudio.tables.delimited import amended, read_bytes

COLUMNS = ("id", "score", "audio", "start", "end", "work")


class Row(NamedTuple):
    """Its paths are real ones."""

    id: str
    scores: tuple[Path, ...]
    audio: tuple[Path, ...]
    span: Span
    work: str


def real(path: Path) -> Path:
    """Equal for all names of one file. Unlike `resolve`, it does not raise for a link to itself."""
    return Path(os.path.realpath(path))


def cell_of(path: Path, table: Path) -> str:
    """The path from the table's folder, as it was given unless a link makes that lead elsewhere."""
    folder = table.absolute().parent
    try:
        cell = Path(os.path.relpath(path, folder))
        if ".." in (*cell.parts, *folder.parts) and real(folder / cell) != real(path):
            cell = Path(os.path.relpath(real(path.parent) / path.name, real(folder)))
    except ValueError:  # on another drive
        return str(path.absolute())
    return "./" * (cell.parts[0][0] in "~#`'\"=+-@" or cell.parts[0][0].isspace()) + cell.as_posix()


class PairsTable:
    def __init__(self, path: Path) -> None:
        """Raises `TableError` if the file is there, and is no table of pairs."""
        self.path, self._folder = path, path.absolute().parent
        self._saved = read_bytes(path) if path.exists() else b""
        self.is_new = not self._saved.strip()
        empty = table_text(COLUMNS, [], "\t" if path.suffix.lower() == ".tsv" else ",").encode()
        self._data = empty if self.is_new else self._saved
        self._changes: dict[int, dict[str, Any]] = defaultdict(dict)
        try:
            self._table = table = read_table(path, [("audio", *OTHER_NAMES["audio"])], data=self._data)
            self._names = {name: table.find(name, *OTHER_NAMES.get(name, ())) or name for name in COLUMNS}
            self._cells = {name: table.text(self._names[name]) for name in ("id", "score", "audio", "work")}
            times_s = [table.numbers(self._names[name], math.nan).tolist() for name in ("start", "end")]
        except TableError as error:
            raise TableError(f"{error}. The table is left as it is: mend it, or write to another") from None
        self.rows = [self._row(*cells) for cells in zip(*self._cells.values(), *times_s, strict=True)]

    def _row(self, id: str, score: str, audio: str, work: str, *times_s: float) -> Row:
        scores, files = paths_in(score, self._folder), paths_in(audio, self._folder)
        span = Span(*(None if math.isnan(time_s) or len(files) > 1 else time_s for time_s in times_s))
        id = id or (files[0].stem.strip() if files else "")
        return Row(id, tuple(map(real, scores)), tuple(map(real, files)), span, work)

    def move(self, moves: Mapping[Path, Path]) -> int:
        """Name the new paths in place of these real ones. Returns how many rows changed."""
        for index, row in enumerate(self.rows if moves else ()):
            scores, audio = (self._moved(index, name, moves) for name in ("score", "audio"))
            self.rows[index] = row._replace(scores=scores, audio=audio)
        return len(self._changes)

    def _moved(self, index: int, name: str, moves: Mapping[Path, Path]) -> tuple[Path, ...]:
        cell = self._cells[name][index]
        # The name of a file that is gone may have the separator in it.
        old = [self._folder / cell] if real(self._folder / cell) in moves else list(paths_in(cell, self._folder))
        if (new := [moves.get(real(path), path) for path in old]) != old:
            self._changes[index][self._names[name]] = PATH_SEPARATOR.join(cell_of(path, self.path) for path in new)
        return tuple(map(real, new))

    def set_work(self, index: int, work: str) -> None:
        self._changes[index][self._names["work"]] = work
        self.rows[index] = self.rows[index]._replace(work=work)

    def add(self, id: str, score: Path, audio: Path, span: Span, work: str) -> None:
        cells = id, cell_of(score, self.path), cell_of(audio, self.path), *span, work
        named = {self._names[name]: cell for name, cell in zip(COLUMNS, cells, strict=True) if cell is not None}
        self._changes[len(self.rows)] = named
        self.rows.append(Row(id, (real(score),), (real(audio),), span, work))

    def save(self) -> None:
        data = amended(self._table, self._data, self._changes) if self._changes else self._data
        if data != self._saved:
            with written_whole(real(self.path)) as partial:
                partial.write_bytes(data)
