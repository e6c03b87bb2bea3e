"""The table of pairs, which belongs to its user: rows are added to it, and none is taken away.

A hidden file beside it remembers the rows that were written, so that one which was deleted does not come back, and the
checksums of their files, so that a row can follow a file that was moved.
"""

import json
import math
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scoreaudio.catalog.pairs import OTHER_NAMES, paths_in
from scoreaudio.errors import TableError
from scoreaudio.files import written_whole
from scoreaudio.pairing.findings import Span
from scoreaudio.tables import read_table, table_text
from scoreaudio.tables.delimited import amended, read_bytes

COLUMNS = ("id", "score", "audio", "start", "end", "work")


class Row(NamedTuple):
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
        self._memory_path = path.with_name(f".{path.name}.paired")
        self._checksums: dict[str, str] = {}  # by cell
        self._written: dict[str, list[list[Any]]] = {}  # by audio cell: its checksum, the score's, start and end
        self._saved = read_bytes(path) if path.exists() else b""
        if self._saved.strip():
            with suppress(OSError, ValueError, KeyError, TypeError):
                memory = json.loads(self._memory_path.read_bytes())
                self._checksums, self._written = dict(memory["checksums"]), dict(memory["written"])
        empty = table_text(COLUMNS, [], "\t" if path.suffix.lower() == ".tsv" else ",").encode()
        self._data = self._saved if self._saved.strip() else empty
        self._changes: dict[int, dict[str, Any]] = defaultdict(dict)
        try:
            self._table = table = read_table(path, [("audio", *OTHER_NAMES["audio"])], data=self._data)
            self._names = {name: table.find(name, *OTHER_NAMES.get(name, ())) or name for name in COLUMNS}
            times_s = zip(
                *(table.numbers(self._names[name], math.nan).tolist() for name in ("start", "end")), strict=True
            )
        except TableError as error:
            raise TableError(f"{error}. The table is left as it is: mend it, or write to another") from None
        self._cells = {name: table.text(self._names[name]) for name in ("id", "score", "audio", "work")}
        self._spans = [Span(*(None if math.isnan(time_s) else time_s for time_s in row)) for row in times_s]

    def rows(self) -> list[Row]:
        rows = []
        for id, score, audio, work, span in zip(*self._cells.values(), self._spans, strict=True):
            scores, files = paths_in(score, self._folder), paths_in(audio, self._folder)
            id = id or (files[0].stem.strip() if files else "")
            rows.append(
                Row(id, tuple(map(real, scores)), tuple(map(real, files)), span if len(files) < 2 else Span(), work)
            )
        return rows

    def follow_moves(self, checksums: Mapping[Path, str]) -> int:
        """Where a row's file is gone and one of these has its content, name that. Returns how many rows changed."""
        homes = {checksum: path for path, checksum in reversed(list(checksums.items()))}
        moves = {
            cell: cell_of(homes[checksum], self.path)
            for cell, checksum in self._checksums.items()
            if checksum in homes and not os.path.exists(self._folder / cell)  # noqa: PTH110
        }
        for name in "score", "audio":
            for row, cell in enumerate(self._cells[name]):
                if cell in moves:
                    self._cells[name][row] = self._changes[row][self._names[name]] = moves[cell]
        for old, new in moves.items():
            self._checksums[new] = self._checksums.pop(old)
            if old in self._written:
                self._written.setdefault(new, []).extend(self._written.pop(old))
        return len(self._changes)

    def was_replaced(self, audio: Path, checksum: str, scores: set[str]) -> bool:
        """Whether rows were written for other content of this name, and none of the `scores` that it plays now."""
        earlier = self._written.get(cell_of(audio, self.path), [])
        return bool(earlier) and not any(theirs == checksum or score in scores for theirs, score, *_ in earlier)

    def remember(self, files: Mapping[Path, str], span: Span) -> bool:
        """Note a piece by its recording and its score, with their checksums. Returns whether it is new."""
        (audio, checksum), (score, score_checksum) = ((cell_of(path, self.path), files[path]) for path in files)
        self._checksums |= {audio: checksum, score: score_checksum}
        earlier = self._written.setdefault(audio, [])
        if any((one[0] == checksum or one[1] == score_checksum) and span.meets(Span(*one[2:])) for one in earlier):
            return False
        earlier.append([checksum, score_checksum, *span])
        return True

    def add(self, row: Row) -> None:
        cells = row.id, cell_of(row.scores[0], self.path), cell_of(row.audio[0], self.path), *row.span, row.work
        named = {self._names[name]: cell for name, cell in zip(COLUMNS, cells, strict=True) if cell is not None}
        self._changes[max(len(self._table), max(self._changes, default=-1) + 1)] = named

    def save(self) -> None:
        data = amended(self._table, self._data, self._changes) if self._changes else self._data
        if data != self._saved:
            with written_whole(real(self.path)) as partial:
                partial.write_bytes(data)
        with written_whole(self._memory_path) as partial:
            partial.write_text(json.dumps({"checksums": self._checksums, "written": self._written}))
