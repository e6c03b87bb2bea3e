"""A dataset under review. Its files are looked at for every request, since a build or an editor may change them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock, Timer
from typing import Self

from scoreaudio.building.ledger import Ledger, shard_stamp
from scoreaudio.corrections import Correction, CorrectionFile, correction_files, is_rejected
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow, read_manifest, shard_path
from scoreaudio.review.doubts import Doubt, doubts_of
from scoreaudio.review.live_track import LiveTrack
from scoreaudio.review.track_page import TrackCounts, counts_of
from scoreaudio.shard import read_shard, read_uncorrected
from scoreaudio.shard.audio_finder import AudioFinder

_OPEN_TRACKS = 4
_WARM_UP_AFTER_S = 1.0  # its page comes first


@dataclass(frozen=True)
class Standing:
    """How far the review of a track has come."""

    row: ManifestRow  # with the `review` that the next build will give it
    corrections: Sequence[Correction] = ()
    unbuilt: bool = False  # the corrections have changed since the build
    counts: TrackCounts | None = None
    doubts: Sequence[Doubt] = ()  # of the labels before any correction, so that their number stays
    fault: str = ""  # why the shard of a built track cannot be read

    @property
    def open_doubts(self) -> list[Doubt]:
        if self.row.review in ("accepted", "rejected"):
            return []
        return [doubt for doubt in self.doubts if not doubt.is_settled(self.corrections)]


@dataclass(frozen=True)
class Queue:
    doubts: list[Doubt]  # worst first
    open: list[Doubt]

    @classmethod
    def of(cls, standings: Mapping[str, Standing]) -> Self:
        doubts = sorted(doubt for standing in standings.values() for doubt in standing.doubts)
        return cls(doubts, sorted(doubt for standing in standings.values() for doubt in standing.open_doubts))

    def after(self, doubt: Doubt) -> Doubt | None:
        """The next open one. Those that were skipped come round again."""
        others = [other for other in self.open if other != doubt]
        return next((other for other in others if other > doubt), others[0] if others else None)


class LiveDataset:
    def __init__(self, out: Path, audio: Path | None) -> None:
        self.out, self._lock = out, Lock()
        # What has been read is kept for as long as its file has the same stamp.
        self._rows = lru_cache(1)(lambda _stamp: {row.id: row for row in read_manifest(out)})
        self._track = lru_cache(_OPEN_TRACKS)(lambda path, _stamp: self._open(path))
        self._standings: dict[str, tuple[object, Standing]] = {}
        self.rows()  # which refuses a folder that is no dataset
        self._finder = AudioFinder(out, audio, Ledger.of_dataset(out).sha256_of)

    def rows(self) -> dict[str, ManifestRow]:
        return self._rows(_stamp(self.out / MANIFEST_NAME))

    def file(self, track_id: str) -> CorrectionFile:
        return correction_files(self.out).get(track_id) or CorrectionFile(self.out, f"{track_id}.csv")

    def track(self, track_id: str) -> LiveTrack:
        if (row := self.rows()[track_id]).status != "ok":
            raise DatasetError(f"{track_id} is {row.status}: {row.message}")
        path = shard_path(self.out, track_id)
        with self._lock:
            return self._track(path, _stamp(path))

    def standings(self) -> dict[str, Standing]:
        files, standings = correction_files(self.out), {}
        for name, row in self.rows().items():
            file, path = files.get(name), shard_path(self.out, name)
            made_from = row, _stamp(path), file and file.contents()
            known = self._standings.get(name)
            if not known or known[0] != made_from:
                known = self._standings[name] = made_from, _standing(row, path, file)
            standings[name] = known[1]
        return standings

    def _open(self, path: Path) -> LiveTrack:
        track = LiveTrack(path, self._finder.paths)
        later = Timer(_WARM_UP_AFTER_S, track.warm_up)
        later.daemon = True
        later.start()
        return track


def _standing(row: ManifestRow, path: Path, file: CorrectionFile | None) -> Standing:
    standing = Standing(row)
    if row.status == "ok":
        try:
            uncorrected = read_uncorrected(path, shard := read_shard(path))
            standing = Standing(row, counts=counts_of(path, shard), doubts=doubts_of(row.id, uncorrected))
        except ScoreAudioError as error:
            return Standing(row, fault=str(error))
    if not file:
        return standing
    with suppress(ScoreAudioError):  # the track's page, or the next build, names the faulty row
        corrections = file.read()
        if row.status == "ok":
            review, built = file.standing(row, shard, uncorrected)
        else:
            review = "rejected" if is_rejected(corrections) else ""
            built = review == row.review
        return replace(standing, row=replace(row, review=review), corrections=corrections, unbuilt=not built)
    return replace(standing, unbuilt=True)


def _stamp(path: Path) -> tuple[int, ...]:
    with suppress(OSError):
        return tuple(shard_stamp(path))
    return ()
