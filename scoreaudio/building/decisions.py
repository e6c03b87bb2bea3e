"""What people have decided about a build's tracks. Each file is read once, so that a build sees one state of it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from scoreaudio.corrections import Basis, Correction, correction_files, review_of, verdict_of
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.manifest import shard_path
from scoreaudio.shard import read_shard, read_uncorrected


class Decisions:
    def __init__(self, out: Path, ids: Collection[str]) -> None:
        self._out, self._files = out, correction_files(out)
        self._rows: dict[str, list[Correction]] = {}
        self.made_for: dict[str, dict[str, Basis]] = {}
        self.faults: dict[str, str] = {}
        self.warnings = [
            f"{file.path}: is not used, since no track has the id {track_id!r}"
            for track_id, file in self._files.items()
            if track_id not in ids and file.path.exists()
        ]
        for track_id in self._files.keys() & ids:
            try:
                self._rows[track_id] = self._files[track_id].read()
                self._record(track_id)  # new rows were made for the shard that is there now
            except ScoreAudioError as error:
                self.faults[track_id] = str(error)

    def corrections(self, track_id: str) -> list[Correction]:
        return [row for row in self._rows.get(track_id, ()) if row.is_timed]

    def is_rejected(self, track_id: str) -> bool:
        verdict = verdict_of(self._rows.get(track_id, ()))
        return bool(verdict and verdict.action == "reject")

    def review(self, track_id: str) -> str | None:
        """The manifest's `review` for a track whose shard is in place; None if it has no corrections."""
        if not (rows := self._rows.get(track_id)):
            return None
        self._record(track_id)
        return review_of(rows, self.made_for[track_id], self._basis(track_id)) if verdict_of(rows) else "corrected"

    def _record(self, track_id: str) -> None:
        file, rows, basis = self._files[track_id], self._rows[track_id], None
        if set(map(str, rows)) - file.made_for().keys():
            with suppress(DatasetError):
                basis = self._basis(track_id)
        self.made_for[track_id] = file.record(rows, basis)

    def _basis(self, track_id: str) -> Basis:
        shard = read_shard(path := shard_path(self._out, track_id))
        return Basis.of(shard, read_uncorrected(path, shard), self._rows[track_id])
