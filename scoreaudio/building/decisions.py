"""What people have decided about a build's tracks. Each file is read once, so that a build sees one state of it."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from scoreaudio.building.job import digest
from scoreaudio.building.ledger import shard_stamp
from scoreaudio.corrections import (
    REALIGNING_VERSION,
    Basis,
    Correction,
    by_name,
    correction_files,
    is_rejected,
    review_of,
    unused_files,
    verdict_of,
)
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.files import STATE_FOLDER, written_whole
from scoreaudio.manifest import shard_path
from scoreaudio.shard import read_shard, read_uncorrected


class Decisions:
    def __init__(self, out: Path, ids: Collection[str]) -> None:
        self._out, self._files = out, correction_files(out)
        self._rows: dict[str, list[Correction]] = {}
        self.made_for: dict[str, dict[str, Basis]] = {}
        self.faults: dict[str, str] = {}
        self.warnings = unused_files(out, ids)
        self._bases = _KnownBases(out)
        for track_id in self._files.keys() & ids:
            try:
                self._rows[track_id] = self._files[track_id].read()
                self._record(track_id)  # new rows were made for the shard that is there now
            except ScoreAudioError as error:
                self.faults[track_id] = str(error)

    def corrections(self, track_id: str) -> list[Correction]:
        return [row for row in self._rows.get(track_id, ()) if row.is_timed]

    def is_rejected(self, track_id: str) -> bool:
        return is_rejected(self._rows.get(track_id, ()))

    def accepted_ids(self) -> set[str]:
        """Whether or not the acceptance still holds."""
        return {name for name, rows in self._rows.items() if verdict_of(rows) and not is_rejected(rows)}

    def review(self, track_id: str) -> str | None:
        """The manifest's `review` for a track whose shard is in place; None if it has no corrections."""
        if not (rows := self._rows.get(track_id)):
            return None
        self._record(track_id)
        if not verdict_of(rows):
            return "corrected"
        return review_of(rows, self.made_for[track_id], self._bases.of(track_id, rows))

    def save(self) -> None:
        self._bases.save()

    def _record(self, track_id: str) -> None:
        file, rows, basis = self._files[track_id], self._rows[track_id], None
        if by_name(rows).keys() - file.made_for().keys():
            with suppress(DatasetError, FileNotFoundError):  # no shard yet: they are for the one to come
                basis = self._bases.of(track_id, rows)
        self.made_for[track_id] = file.record(rows, basis)


class _KnownBases:
    """Kept from build to build, so that an idle one opens no shard. Losing them only costs time."""

    def __init__(self, out: Path) -> None:
        self._out, self._path = out, out / STATE_FOLDER / "bases.json"
        self._known: dict[str, Basis] = {}
        self._used: dict[str, Basis] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self._known = {key: Basis(*cells) for key, cells in json.loads(self._path.read_bytes()).items()}

    def of(self, track_id: str, corrections: list[Correction]) -> Basis:
        path = shard_path(self._out, track_id)
        key = digest([track_id, shard_stamp(path), REALIGNING_VERSION, list(map(str, corrections))])
        if not (basis := self._used.get(key) or self._known.get(key)):
            shard = read_shard(path)
            basis = Basis.of(shard, read_uncorrected(path, shard), corrections)
        self._used[key] = basis
        return basis

    def save(self) -> None:
        if self._used != self._known:
            with written_whole(self._path) as partial:
                partial.write_text(json.dumps(self._used))
