"""One track to one shard. This is what a process or a cluster's worker runs."""

import errno
import tempfile
import traceback
import uuid
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scoreaudio.building.job import Job, description
from scoreaudio.building.unchanged import inputs_unchanged
from scoreaudio.corrections import Basis, Corrector, check_recording
from scoreaudio.errors import ScoreAudioError
from scoreaudio.fingerprint import LANDMARK, fingerprint
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.manifest import ManifestRow, row_of
from scoreaudio.shard import Shard, write_shard


@dataclass(frozen=True)
class Staged:
    """A finished shard that is not yet in its place. Only the process that holds the folder's lock puts it there."""

    path: Path
    row: ManifestRow
    key: str


@dataclass(frozen=True)
class Failure:
    message: str
    disk_full: bool = False


def stage_track(job: Job, staging: Path) -> Staged | Failure:
    path = staging / uuid.uuid4().hex
    try:
        with inputs_unchanged(job):
            shard = build_track(job, path)
    except Exception as error:
        return failure_of(error, path)
    return Staged(path, row_of(shard), shard.build_key)


def failure_of(error: Exception, output: Path | None = None) -> Failure:
    """Whatever stopped one job, in words. Even a bug that one job meets must not cost the others."""
    if isinstance(error, ScoreAudioError):
        return Failure(str(error))
    if isinstance(error, OSError):
        no_room = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if no_room and error.filename == str(output):
            return Failure(str(error.strerror), disk_full=True)
        if no_room:
            return Failure(f"{error.filename or tempfile.gettempdir()}: {error.strerror}")
        return Failure(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    if isinstance(error, MemoryError):
        return Failure("not enough memory; try fewer --jobs")
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Failure(f"unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {error}")


def build_track(job: Job, path: Path) -> Shard:
    """Write the job's shard to `path`, and touch nothing else."""
    from scoreaudio.audio import open_recording
    from scoreaudio.building.labelling import label_track

    track, settings = job.track, job.settings
    with open_recording(track.audio, track.start_s, track.end_s) if track.audio else nullcontext() as recording:
        landmarks = fingerprint(recording) if recording else np.zeros(0, LANDMARK)
        labels = label_track(job, recording, landmarks)
        shard = Shard(
            **description(track),
            sample_count=labels.sample_count,
            hop_samples=settings.hop_samples,
            alignment=labels.alignment,
            label_source=track.label_source,
            chords=labels.chords,
            keys=labels.keys,
            audio_start_s=track.start_s or 0.0,
            audio_end_s=track.end_s,
            fingerprint=landmarks,
            settings=job.recorded_settings(),
            checksums=job.checksums,
            build_key=job.key(),
        )
        uncorrected = labels.alignment if job.corrections else None
        if uncorrected:
            check_recording(job.corrections, job.made_for, Basis.of(shard, uncorrected, job.corrections))
            corrector = Corrector(uncorrected, recording, shard.duration_s)
            shard = replace(shard, alignment=corrector.corrected(job.corrections))
        tuning_cents = shard.alignment.tuning_cents
        blocks = hcqt_blocks(recording, tuning_cents, shard.hop_samples) if recording and settings.features else None
        write_shard(path, shard, blocks, uncorrected)
    return shard
