"""A build from start to end: find what is out of date, compute it, and keep the manifest true all the while."""

import math
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from scoreaudio.building.folder import BuildFolder, locked_folder
from scoreaudio.building.job import BuildSettings, Job, description, input_files
from scoreaudio.building.one_track import Failure, Staged
from scoreaudio.building.sources import Source, tracks_of
from scoreaudio.building.summary import NO_AUDIO, BuildSummary, counted, duration_text, progress_bar, size_text
from scoreaudio.building.workers import Results, available_cores, run_locally, run_on_cluster
from scoreaudio.catalog import RecipeOptions
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.manifest import AUDIO_SEPARATOR, ManifestRow
from scoreaudio.shard import HCQT_SHAPE
from scoreaudio.splits import assign_splits, straddling
from scoreaudio.timebase import HOP_SAMPLES, PITCH_COUNT, RATE_HZ
from scoreaudio.track import Track

UNFINISHED = "the build was stopped before this track, or is still running; build again to finish"
_SAVE_EVERY_S = 10.0
_TEXT_BYTES_PER_S = {"notes": 200, "measures": 6}  # for a rough length where there is no audio


def build(
    source: Source,
    folder: Path | str | None = None,
    *,
    out: Path | str,
    jobs: int | None = None,
    scheduler: str | None = None,
    hop_samples: int = HOP_SAMPLES,
    method: str = BuildSettings.method,
    features: bool = True,
    labels: str | None = None,
    split: str | None = None,
    pedal: bool | None = None,
    own_copies: Mapping[str, Sequence[Path]] | None = None,
    announce: Callable[[str], None] | None = None,
) -> BuildSummary:
    """Write a shard for each track, and a manifest, to the folder `out`. Shards that are up to date are kept.

    `source` is a table of pairs, a dataset's name with its `folder`, a published zip with a `folder` of audio, or
    `Track`s. Tracks run in `jobs` processes (default: one for each core), or on the Dask cluster at `scheduler`.
    `labels`, `split`, `pedal` and `own_copies` are those of `RecipeOptions`. `announce` is told what lies ahead.

    A track that fails does not raise: see the result's `failed`. Faults of the whole build raise `ScoreAudioError`.
    """
    started_s = time.perf_counter()
    settings = BuildSettings(hop_samples, method, features)
    if jobs is not None and (jobs < 1 or scheduler):
        raise ScoreAudioError("jobs must be 1 or more, and does not apply with a scheduler")
    processes = jobs or available_cores()
    options = RecipeOptions(labels=labels, split=split, pedal=pedal, own_copies=own_copies, features=features)
    tracks, warnings = tracks_of(source, None if folder is None else Path(folder).absolute(), options)

    with locked_folder(Path(out)) as target:
        _refuse_other_dataset(target, tracks)
        run = _Run(target, settings)
        waiting = run.plan(tracks, processes)
        seconds = {job.track.id: _expected_seconds(job.track) for job in waiting}
        size_bytes = _check_space(target, seconds, settings, processes)
        try:
            waiting = sorted(run.clear_the_way(waiting), key=lambda job: -seconds[job.track.id])
            total_s = sum(seconds[job.track.id] for job in waiting)
            if waiting and announce:
                extent = f"about {duration_text(total_s)} of music and {size_text(size_bytes)} on disk"
                announce(f"Building {counted(len(waiting), 'track')}: {extent}.")
            if waiting and scheduler:
                run.collect(run_on_cluster(waiting, target.staging, scheduler), seconds)
            elif waiting:
                run.collect(run_locally(waiting, target.staging, processes), seconds)
        except BaseException:
            with suppress(OSError):
                run.save()
            raise
        run.save()
    return run.summary(warnings, time.perf_counter() - started_s)


class _Run:
    """The manifest's rows as they stand, and the steps that change them."""

    def __init__(self, target: BuildFolder, settings: BuildSettings) -> None:
        self._target, self._settings = target, settings
        self._rows: dict[str, ManifestRow] = {}
        self._built: list[str] = []
        self._set_aside: set[str] = set()
        self._warnings: list[str] = []

    def plan(self, tracks: list[Track], threads: int) -> list[Job]:
        """Give each track a row, and return the jobs of those whose shards are not up to date."""
        files = {track.id: input_files(track) for track in tracks if not self._skip_reason(track)}
        paths = (path for roles in files.values() for role in roles.values() for path in role)
        sha256, faults = self._target.ledger.checksums(paths, threads)
        tracks = assign_splits(tracks, sha256)
        self._warnings += [
            f"{first.id} ({first.split}) and {second.id} ({second.split}) hold the same recording"
            for first, second in straddling(tracks, sha256)
        ]
        waiting = []
        for track in tracks:
            if track.id not in files:
                self._note(track, "skipped", self._skip_reason(track))
            elif missing := [faults[path] for role in files[track.id].values() for path in role if path in faults]:
                self._note(track, "failed", "; ".join(missing))
            else:
                checksums = {role: [sha256[path] for path in paths] for role, paths in files[track.id].items()}
                job = Job(track, self._settings, checksums)
                if row := self._target.current_row(track, job.key()):
                    self._rows[track.id] = row
                elif obstacle := self._target.obstacle(track.id):
                    self._note(track, "failed", obstacle)
                else:
                    self._note(track, "failed", UNFINISHED)
                    waiting.append(job)
        return waiting

    def clear_the_way(self, waiting: list[Job]) -> list[Job]:
        """Set aside each shard that is not current, bring back those that only need a new description, and return the
        other jobs. From here on, the folder is a true dataset whenever the build is stopped."""
        current = {row.id for row in self._rows.values() if row.status == "ok"}
        self._set_aside = set(filter(self._target.set_aside, (self._target.earlier_ids() | set(self._rows)) - current))
        if waiting:
            self.save()
        remaining = []
        for job in waiting:
            if staged := self._target.restage(job.track, job.key()):
                self._commit(job.track, staged)
            else:
                remaining.append(job)
        return remaining

    def collect(self, results: Results, seconds: Mapping[str, float]) -> None:
        saved_s = time.monotonic()
        with closing(results), progress_bar("Building", sum(seconds.values()) + len(seconds), "s") as bar:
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
                bar.update(seconds[job.track.id] + 1)
                if time.monotonic() - saved_s > _SAVE_EVERY_S:
                    self.save()
                    saved_s = time.monotonic()

    def save(self) -> None:
        self._target.save(self._rows.values())

    def summary(self, warnings: list[str], elapsed_s: float) -> BuildSummary:
        return BuildSummary(
            out=self._target.out,
            rows=tuple(self._rows.values()),
            built=tuple(self._built),
            set_aside=tuple(sorted(self._set_aside)),
            warnings=(*warnings, *self._warnings),
            elapsed_s=elapsed_s,
        )

    def _skip_reason(self, track: Track) -> str:
        needs_audio = self._settings.features or track.label_source.needs_audio
        return track.skip_reason or (NO_AUDIO if needs_audio and not track.audio else "")

    def _commit(self, track: Track, staged: Staged) -> bool:
        try:
            self._target.commit(track, staged)
        except DatasetError as error:
            self._note(track, "failed", str(error))
            return False
        self._rows[track.id] = staged.row
        self._set_aside.discard(track.id)
        return True

    def _note(self, track: Track, status: str, message: str) -> None:
        self._rows[track.id] = ManifestRow(
            **{name: getattr(track, name) for name in ("id", "split", "dataset", "work", "version")},
            status=status,
            audio=AUDIO_SEPARATOR.join(description(track)["audio"]),
            message=" ".join(message.splitlines()),
        )


def _refuse_other_dataset(target: BuildFolder, tracks: list[Track]) -> None:
    earlier = {row.dataset for row in target.earlier_rows if row.status == "ok"}
    if earlier and earlier.isdisjoint(track.dataset for track in tracks):
        names = ", ".join(sorted(name or "a table of pairs" for name in earlier))
        raise DatasetError(f"{target.out}: holds a build of {names}; give each dataset a folder of its own")


def _expected_seconds(track: Track) -> float:
    from scoreaudio.audio import probe_duration_s

    if not track.audio:
        role = "notes" if track.notes else "measures"
        text_bytes = sum(path.stat().st_size for path in input_files(track).get(role, ()))
        return track.sample_count / RATE_HZ if track.sample_count else text_bytes / _TEXT_BYTES_PER_S[role]
    try:
        return max(0.0, min(probe_duration_s(track.audio), track.end_s or math.inf) - (track.start_s or 0))
    except ScoreAudioError:
        return 0.0  # the track fails with this message when its turn comes


def _check_space(target: BuildFolder, seconds: Mapping[str, float], settings: BuildSettings, processes: int) -> float:
    """The size of the shards that are to come, in bytes. Raises if they do not fit."""
    frame_bytes = PITCH_COUNT + 12 + 1 + settings.features * 2 * math.prod(HCQT_SHAPE)
    sizes = {
        id: 20_000 + length_s * (1000 + frame_bytes * RATE_HZ / settings.hop_samples)
        for id, length_s in seconds.items()
    }
    # An earlier shard gives its room back once the new one is in place.
    earlier = [min(size, target.earlier_size_bytes(id)) for id, size in sizes.items()]
    needed = sum(sizes.values()) - sum(sorted(earlier)[:-processes])
    free = shutil.disk_usage(target.out).free
    if needed > free:
        raise DatasetError(
            f"{target.out}: the build needs about {size_text(needed)} of disk space, and {size_text(free)} is free; "
            "make room, choose another folder, or build labels alone with --no-features"
        )
    return sum(sizes.values())
