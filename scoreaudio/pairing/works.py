"""One `work` for all rows that share music, so that the splits do not leak."""

from collections import defaultdict
from collections.abc import Iterable

from scoreaudio.pairing.findings import Finding
from scoreaudio.pairing.naming import UniqueNames
from scoreaudio.pairing.table import PairsTable
from scoreaudio.track import work_key


class Works:
    """Scores go by their checksums, and rows by their places in the table."""

    def __init__(self, table: PairsTable, made_up: set[str], scores: Iterable[str], pieces: Iterable[Finding]) -> None:
        """`made_up` has the names that the user did not choose, and is added to."""
        self._table, self._made_up = table, made_up
        self._names = UniqueNames(row.work for row in table.rows)
        self._rows: dict[frozenset[str], list[int]] = defaultdict(list)
        self.editions = {score: frozenset([score]) for score in scores}  # each with all scores of its work
        for piece in pieces:
            work = frozenset().union(*(self.editions[one] for one in (piece.score, *piece.editions)))
            self.editions |= dict.fromkeys(work, work)

    def enter(self, row: int, score: str) -> None:
        """Note that the row has the music of this score."""
        self._rows[self.editions[score]].append(row)

    def name(self, score: str, wanted: str) -> str:
        """That of the rows with its music, and the user's own if they have one."""
        if names := self._names_in(self._rows[self.editions[score]]):
            return min(names, key=self._made_up.__contains__)
        self._made_up.add(name := self._names.new(wanted))
        return name

    def join(self, score: str, name: str) -> int:
        """Give the name to the rows with its music that `build` would not keep with the others. Returns how many.

        A name that the user chose stays.
        """
        rows, own = self._table.rows, self._rows[self.editions[score]]
        linked = {path for row in own if rows[row].work == name for path in rows[row].scores}
        apart = {row for row in own if rows[row].work != name and linked.isdisjoint(rows[row].scores)}
        changing = {row for row in apart if not rows[row].work}
        if others := {rows[row].work for row in apart} & self._made_up:
            changing |= {index for index, row in enumerate(rows) if row.work in others}
        for row in changing:
            self._table.set_work(row, name)
        return len(changing)

    def clashes(self) -> list[list[str]]:
        """The names of each work that has several."""
        spelt = ({work_key(name): name for name in self._names_in(rows)} for rows in self._rows.values())
        return [list(names.values()) for names in spelt if len(names) > 1]

    def _names_in(self, rows: list[int]) -> list[str]:
        return [name for row in sorted(rows) if (name := self._table.rows[row].work)]
