"""A build from start to end: find what is out of date, check that it fits, and compute it."""

import math
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scoreaudio.building.folder import BuildFolder, locked_folder
from scoreaudio.building.job import BuildSettings
from scoreaudio.building.state import BuildState
from scoreaudio.building.summary import BuildSummary, duration_text, size_text
from scoreaudio.building.workers import process_count, run_locally, run_on_cluster
from scoreaudio.catalog import RecipeOptions
from scoreaudio.catalog.sources import Source, tracks_of
from scoreaudio.errors import DatasetError, ScoreAudioError, counted
from scoreaudio.shard import FRAME_ROWS
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.track import Track, input_files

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
    check: bool = True,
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
    Without `check`, notes that come with their times are not compared with the audio.

    A track that fails does not raise: see the result's `failed`. Faults of the whole build raise `ScoreAudioError`.
    """
    started_s = time.perf_counter()
    settings = BuildSettings(hop_samples, method, features, check)
    if jobs is not None and (jobs < 1 or scheduler):
        raise ScoreAudioError("jobs must be 1 or more, and does not apply with a scheduler")
    processes = process_count(jobs)
    options = RecipeOptions(labels=labels, split=split, pedal=pedal, own_copies=own_copies, features=features)
    tracks, warnings = tracks_of(source, None if folder is None else Path(folder), options)

    with locked_folder(Path(out)) as target:
        _refuse_other_dataset(target, tracks)
        state = BuildState(target, tracks, settings)
        waiting = state.plan(processes)
        seconds = {job.track.id: _expected_seconds(job.track) for job in waiting}
        size_bytes = _check_space(target, seconds, settings, processes)
        try:
            waiting = sorted(state.clear_the_way(waiting), key=lambda job: -seconds[job.track.id])
            seconds = {job.track.id: seconds[job.track.id] for job in waiting}
            if waiting and announce:
                extent = f"about {duration_text(sum(seconds.values()))} of music and {size_text(size_bytes)} on disk"
                announce(f"Building {counted(len(waiting), 'track')}: {extent}.")
            if waiting and scheduler:
                state.collect(run_on_cluster(waiting, target.staging, scheduler), seconds)
            elif waiting:
                state.collect(run_locally(waiting, target.staging, processes), seconds)
            state.settle_splits()
        except BaseException:
            with suppress(OSError):
                state.save()
            raise
        state.save()
    return state.summary(warnings, time.perf_counter() - started_s)


def _refuse_other_dataset(target: BuildFolder, tracks: list[Track]) -> None:
    earlier = {row.dataset for row in target.earlier_rows if row.status == "ok"}
    if earlier and earlier.isdisjoint(track.dataset for track in tracks):
        names = ", ".join(sorted(name or "a table of pairs" for name in earlier))
        raise DatasetError(f"{target.out}: holds a build of {names}; give each dataset a folder of its own")


def _expected_seconds(track: Track) -> float:
    """The track's length, or 0 if it will fail on that when its turn comes."""
    from scoreaudio.audio import MAX_DURATION_S, probe_duration_s

    seconds = 0.0
    if track.audio:
        with suppress(ScoreAudioError):
            seconds = min(probe_duration_s(track.audio), track.end_s or math.inf) - (track.start_s or 0)
    elif track.sample_count:
        seconds = track.sample_count / RATE_HZ
    else:
        role = "notes" if track.notes else "measures"
        seconds = sum(path.stat().st_size for path in input_files(track).get(role, ())) / _TEXT_BYTES_PER_S[role]
    return seconds if 0 < seconds <= MAX_DURATION_S else 0.0


def _check_space(target: BuildFolder, seconds: Mapping[str, float], settings: BuildSettings, processes: int) -> float:
    """The size of the shards that are to come, in bytes. Raises if they do not fit."""
    frame_bytes = sum(row.itemsize for name, row in FRAME_ROWS.items() if settings.features or name != "hcqt")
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
