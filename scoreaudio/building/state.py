"""The manifest's rows as they stand during a build, and the steps that change them and the folder alike."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from scoreaudio.building.decisions import Decisions
from scoreaudio.building.folder import BuildFolder
from scoreaudio.building.job import BuildSettings, Job, description, digest
from scoreaudio.building.one_track import Failure, Staged
from scoreaudio.building.summary import NO_AUDIO, BuildSummary, leaks, progress_bar
from scoreaudio.building.workers import Results
from scoreaudio.catalog.splits import assign_splits, copies_to_join
from scoreaudio.errors import DatasetError, listed
from scoreaudio.fingerprint import MATCHING_VERSION
from scoreaudio.manifest import PATH_SEPARATOR, ManifestRow
from scoreaudio.score import Score
from scoreaudio.track import Track, input_files

_UNFINISHED = "the build was stopped before this track, or is still running; build again to finish"
_REJECTED = "rejected by a person"
_SAVE_EVERY_S = 10.0


class BuildState:
    def __init__(self, target: BuildFolder, tracks: list[Track], settings: BuildSettings) -> None:
        self._target, self._tracks, self._settings = target, tracks, settings
        self._decisions = Decisions(target.out, {track.id for track in tracks})
        self._sha256: dict[Path, str] = {}
        self._rows: dict[str, ManifestRow] = {}
        self._built: list[str] = []
        self._set_aside: set[str] = set()

    def plan(self, threads: int) -> list[Job]:
        """Give each track a row, and return the jobs of those whose shards are not up to date."""
        files = {
            track.id: [path for paths in input_files(track).values() for path in paths]
            for track in self._tracks
            if not self._skip_reason(track)
        }
        ledger = self._target.ledger
        self._sha256, faults = ledger.checksums((path for paths in files.values() for path in paths), threads)
        waiting = []
        for track in self._with_splits(self._target.earlier_rows):
            if track.id not in files:
                self._note(track, "skipped", self._skip_reason(track))
            elif unreadable := [faults[path] for path in files[track.id] if path in faults]:
                self._note(track, "failed", "; ".join(unreadable))
            elif fault := self._decisions.faults.get(track.id):
                self._note(track, "failed", fault)
            elif row := self._target.current_row(track, (job := self._job(track)).key()):
                self._enter(track, row)
            elif obstacle := self._target.obstacle(track.id):
                self._note(track, "failed", obstacle)
            else:
                waiting.append(job)
                self._note(track, "failed", _UNFINISHED)
        return waiting

    def clear_the_way(self, waiting: list[Job]) -> list[Job]:
        """Set aside each shard that is not current, so that the folder is a true dataset whenever the build stops.

        Shards that need only a new description come back at once. The other jobs are returned.
        """
        outdated = (self._target.earlier_ids() | set(self._rows)) - set(self._ok_ids())
        self._set_aside.update(filter(self._target.set_aside, sorted(outdated)))
        if waiting:
            self.save()
        remaining = []
        for job in waiting:
            if staged := self._target.restage(job.track, job.key()):
                self._commit(job.track, staged)
            else:
                remaining.append(job)
        return remaining

    def settle_splits(self) -> None:
        """Move tracks by what is known only now: which of them failed, and which hold one recording."""
        ledger = self._target.ledger
        if ledger.copies_found_for == self._digest():
            return
        fingerprints = {track_id: self._target.fingerprint(track_id) for track_id in self._ok_ids()}
        ledger.copies = copies_to_join(self._tracks, self._sha256, fingerprints)
        moved = []
        for track in self._with_splits(self._rows.values()):
            row = self._rows[track.id]
            if (row.split, row.work) != (track.split, track.work):
                self._note(track, *(("failed", _UNFINISHED) if row.status == "ok" else (row.status, row.message)))
                moved += [self._job(track)] if row.status == "ok" else []
        self.clear_the_way(moved)
        ledger.copies_found_for = self._digest()

    def collect(self, results: Results, seconds: Mapping[str, float]) -> None:
        saved_s = time.monotonic()
        with (
            closing(results),
            progress_bar("Building", sum(map(math.ceil, seconds.values())), " s of audio") as advance,
        ):
            for job, result in results:
                if isinstance(result, Failure) and result.disk_full:
                    advice = "make room, and build again to finish the rest"
                    raise DatasetError(f"{self._target.out}: {result.message}; {advice}")
                if isinstance(result, Failure):
                    self._note(job.track, "failed", result.message)
                elif result.key != job.key():
                    self._note(job.track, "failed", "its worker runs another release of scoreaudio")
                elif not result.path.exists():
                    self._note(job.track, "failed", f"{self._target.out}: its worker does not see this same folder")
                elif self._commit(job.track, result):
                    self._built.append(job.track.id)
                advance(math.ceil(seconds[job.track.id]))
                if time.monotonic() - saved_s > _SAVE_EVERY_S:
                    self.save()
                    saved_s = time.monotonic()

    def save(self) -> None:
        self._target.save(self._rows.values())
        self._decisions.save()

    def summary(self, warnings: list[str], elapsed_s: float) -> BuildSummary:
        splits = {row.id: row.split for row in self._rows.values()}
        accepted = {row.id for row in self._target.earlier_rows if row.review == "accepted"}
        accepted |= self._decisions.accepted_ids()
        if lapsed := [name for name in self._built if name in accepted and self._rows[name].review != "accepted"]:
            warnings = [*warnings, f"no longer accepted, since the labels have changed: {listed(lapsed, 5)}"]
        return BuildSummary(
            out=self._target.out,
            rows=tuple(self._rows.values()),
            built=tuple(self._built),
            set_aside=tuple(sorted(self._set_aside)),
            warnings=(*warnings, *self._decisions.warnings, *leaks(self._target.ledger.copies, splits)),
            elapsed_s=elapsed_s,
        )

    def _with_splits(self, rows: Iterable[ManifestRow]) -> list[Track]:
        unbuilt = {row.id for row in rows if row.status != "ok"}
        return assign_splits(self._tracks, self._sha256, self._target.ledger.copies, unbuilt)

    def _ok_ids(self) -> list[str]:
        return [row.id for row in self._rows.values() if row.status == "ok"]

    def _digest(self) -> str:
        shards = self._target.ledger.shards
        built = [(name, shards[name].key, shards[name].description) for name in self._ok_ids()]
        return digest([MATCHING_VERSION, built, [(row.id, row.split) for row in self._rows.values()]])

    def _job(self, track: Track) -> Job:
        files = input_files(track)
        checksums = {role: [self._sha256[path] for path in paths] for role, paths in files.items()}
        if isinstance(track.score, Score):
            checksums["score"] = [track.score.sha256]
        stamps = self._target.ledger.stamps(path for paths in files.values() for path in paths)
        corrections, made_for = self._decisions.corrections(track.id), self._decisions.made_for.get(track.id, {})
        return Job(track, self._settings, checksums, stamps, corrections, made_for)

    def _skip_reason(self, track: Track) -> str:
        if self._decisions.is_rejected(track.id):
            return _REJECTED
        needs_audio = self._settings.features or track.label_source.needs_audio
        return track.skip_reason or (NO_AUDIO if needs_audio and not track.audio else "")

    def _commit(self, track: Track, staged: Staged) -> bool:
        try:
            self._target.commit(track, staged)
        except DatasetError as error:
            self._note(track, "failed", str(error))
            return False
        self._enter(track, staged.row)
        self._set_aside.discard(track.id)
        return True

    def _enter(self, track: Track, row: ManifestRow) -> None:
        review = self._decisions.review(track.id)
        if review is None and track.review and not self._job(track).is_other_copy:  # which nobody has heard
            review = track.review
        self._rows[track.id] = replace(row, review=review or "")

    def _note(self, track: Track, status: str, message: str) -> None:
        self._rows[track.id] = ManifestRow(
            **{name: getattr(track, name) for name in ("id", "split", "dataset", "work", "version", "columns")},
            status=status,
            audio=PATH_SEPARATOR.join(description(track)["audio"]),
            message=" ".join(message.splitlines()),
            review="rejected" if self._decisions.is_rejected(track.id) else "",
        )
