"""The hidden file beside a table, which tells what pairing wrote there from what its user did.

With it, a row that was deleted does not come back, and a row can follow a file that was moved.
"""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from scoreaudio.files import written_whole
from scoreaudio.pairing.findings import Finding, Span
from scoreaudio.pairing.table import cell_of, real


class Memory:
    """Files go by their cells, so that it holds when the table is moved with its folders."""

    def __init__(self, table: Path, *, anew: bool) -> None:
        self._table, self._path = table, table.with_name(f".{table.name}.paired")
        self._checksums: dict[str, str] = {}
        self._pieces: dict[str, list[Finding]] = {}
        self.works: set[str] = set()  # the names that pairing made up
        if not anew:
            with suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads(self._path.read_bytes())
                self._checksums, self.works = dict(stored["checksums"]), set(stored["works"])
                for cell, pieces in dict(stored["pieces"]).items():
                    self._pieces[cell] = [Finding(score, Span(*span)) for score, span, _ in pieces]

    def pieces(self, audio: Path) -> list[Finding]:
        """Those that have or had a row. The list is the memory's own, to be added to."""
        return self._pieces.setdefault(cell_of(audio, self._table), [])

    def has_changed(self, path: Path, checksum: str) -> bool:
        return self._checksums.get(cell_of(path, self._table), checksum) != checksum

    def note(self, path: Path, checksum: str) -> None:
        self._checksums[cell_of(path, self._table)] = checksum

    def follow_moves(self, checksums: Mapping[Path, str], paired: Collection[Path]) -> dict[Path, Path]:
        """For the real path of each file that is gone, the one of these files that has its content.

        Each recording stands in for one at most, and not if it is `paired` already, or its rows would be doubled.
        """
        folder, homes = self._table.absolute().parent, defaultdict(list)
        for path, checksum in checksums.items():
            homes[checksum].append(path)
        gone = [cell for cell in self._checksums if not os.path.exists(folder / cell)]  # noqa: PTH110
        ways = [(cell, home) for cell in gone for home in homes[self._checksums[cell]]]
        ways.sort(key=lambda way: (_likeness(*way), real(folder / way[0]) in paired), reverse=True)
        moves, taken = {}, set(paired)
        for cell, home in ways:
            if (old := real(folder / cell)) in moves or (cell in self._pieces and real(home) in taken):
                continue
            moves[old] = home
            taken.add(real(home))
            self.note(home, self._checksums.pop(cell))
            if cell in self._pieces:
                self.pieces(home).extend(self._pieces.pop(cell))
        return moves

    def save(self) -> None:
        stored = {"checksums": self._checksums, "pieces": self._pieces, "works": sorted(self.works)}
        with written_whole(self._path) as partial:
            partial.write_text(json.dumps(stored))


def _likeness(cell: str, path: Path) -> list[bool]:
    """Greater where the file has kept its name, and then that of each folder above it."""
    return [old == new for old, new in zip(reversed(Path(cell).parts), reversed(path.parts), strict=False)]
