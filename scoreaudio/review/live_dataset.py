"""A dataset under review. Its files are looked at for every request, since a build or an editor may change them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock, Timer
from typing import TypeVar

from scoreaudio.building.ledger import Ledger, shard_stamp
from scoreaudio.corrections import Correction, CorrectionFile, correction_files, verdict_of
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, shard_path
from scoreaudio.review.doubts import Doubt, doubts_of
from scoreaudio.review.live_track import LiveTrack
from scoreaudio.review.track_page import TrackCounts, counts_of
from scoreaudio.shard import read_shard, read_uncorrected
from scoreaudio.shard.audio_finder import AudioFinder

_OPEN_TRACKS = 4
_WARM_UP_AFTER_S = 1.0  # its page comes first
Value = TypeVar("Value")


@dataclass(frozen=True)
class Standing:
    """How far the review of a track has come."""

    row: ManifestRow  # with the `review` that the next build will give it
    corrections: list[Correction]
    unbuilt: bool = False  # the corrections have changed since the build


@dataclass(frozen=True)
class Queue:
    doubts: list[Doubt]  # worst first
    open: list[Doubt]

    def after(self, doubt: Doubt) -> Doubt | None:
        """The next open one. Those that were skipped come round again."""
        others = [other for other in self.open if other != doubt]
        return next((other for other in others if other > doubt), others[0] if others else None)


class LiveDataset:
    def __init__(self, out: Path, audio: Path | None) -> None:
        self.out, self._lock = out, Lock()
        self._rows = _while_unchanged(lambda _: {row.id: row for row in read_manifest(out)}, 1)
        self.rows()
        self._finder = AudioFinder(out, audio, Ledger.of_dataset(out).sha256_of)
        self._track = _while_unchanged(self._open, _OPEN_TRACKS)
        self._counts = _while_unchanged(lambda path: counts_of(path, read_shard(path)))
        self._doubts = _while_unchanged(lambda path: doubts_of(path.stem, read_uncorrected(path, read_shard(path))))

    def rows(self) -> dict[str, ManifestRow]:
        return self._rows(self.out / MANIFEST_NAME)

    def file(self, track_id: str) -> CorrectionFile:
        return correction_files(self.out).get(track_id) or CorrectionFile(self.out, f"{track_id}.csv")

    def track(self, track_id: str) -> LiveTrack:
        if (row := self.rows()[track_id]).status != "ok":
            raise DatasetError(f"{track_id} is {row.status}: {row.message}")
        with self._lock:
            return self._track(shard_path(self.out, track_id))

    def counts(self, track_id: str) -> TrackCounts:
        return self._counts(shard_path(self.out, track_id))

    def standings(self) -> dict[str, Standing]:
        files = correction_files(self.out)
        return {name: self._standing(row, files.get(name)) for name, row in self.rows().items()}

    def queue(self, standings: dict[str, Standing]) -> Queue:
        """The doubts are those of the labels before any correction, so their number stays."""
        doubts, still_open = [], []
        for name, standing in standings.items():
            with suppress(DatasetError):  # the list of tracks names a damaged shard
                own = self._doubts(shard_path(self.out, name)) if standing.row.status == "ok" else []
                doubts += own
                if standing.row.review not in ("accepted", "rejected"):
                    still_open += [doubt for doubt in own if not doubt.is_settled(standing.corrections)]
        return Queue(sorted(doubts), sorted(still_open))

    def _open(self, path: Path) -> LiveTrack:
        track = LiveTrack(path, self._finder.paths)
        later = Timer(_WARM_UP_AFTER_S, track.warm_up)
        later.daemon = True
        later.start()
        return track

    def _standing(self, row: ManifestRow, file: CorrectionFile | None) -> Standing:
        try:
            corrections = file.read() if file else []
            if not file or row.status != "ok":
                verdict = verdict_of(corrections)
                rejected = bool(verdict and verdict.action == "reject")
                review = row.review if row.status == "ok" else "rejected" * rejected
                return Standing(replace(row, review=review), corrections, review != row.review)
            review, built = file.standing(row, shard_path(self.out, row.id))
            return Standing(replace(row, review=review), corrections, not built)
        except ScoreAudioError:  # its page says why
            return Standing(row, [], unbuilt=True)


def _while_unchanged(read: Callable[[Path], Value], most: int | None = None) -> Callable[[Path], Value]:
    cached = lru_cache(most)(lambda path, _stamp: read(path))
    return lambda path: cached(path, path.is_file() and tuple(shard_stamp(path)))
