"""A track's annotations, read and brought to the seconds of its recording."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio import alignment as aligner
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.audio import MAX_DURATION_S, Recording, probe_duration_s
from scoreaudio.building.job import Job
from scoreaudio.building.track_annotations import Annotations, each_table, past_the_end, read_annotations, with_masks
from scoreaudio.errors import AlignmentError, DatasetError
from scoreaudio.records import SPAN, to_microseconds
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import LabelSource, Track, input_files
from scoreaudio.tuning import tuning_under_notes_cents

if TYPE_CHECKING:
    from scoreaudio.building.own_copy import Fitted

_RING_OUT_S = 3.0


@dataclass(frozen=True)
class Labels:
    alignment: Alignment
    chords: np.ndarray
    keys: np.ndarray
    sample_count: int


def label_track(job: Job, recording: Recording | None, landmarks: np.ndarray) -> Labels:
    """The labels of the job's track. `landmarks` is the recording's fingerprint."""
    track, other_copy = job.track, job.is_other_copy
    excerpt = not track.times_from_start and (bool(track.start_s) or track.end_s is not None)
    annotated_s = None  # the length of the audio in whose seconds the annotations count
    if recording and not other_copy:
        annotated_s = recording.duration_s
        if excerpt:
            annotated_s = max(probe_duration_s(track.audio), (track.start_s or 0.0) + annotated_s)
    annotations = read_annotations(track, annotated_s)
    if excerpt:
        annotations = annotations.shifted(-(track.start_s or 0.0))
    copy = None
    if recording and other_copy:
        from scoreaudio.building.own_copy import fitted

        copy = fitted(track, annotations, recording)
        track, annotations = copy.track, copy.annotations
    moved = bool(copy and copy.moved)

    found = _find_notes(replace(job, track=track), annotations, recording)
    if track.label_source.needs_audio:
        found = each_table(found, to_microseconds)
    chords, keys = annotations.chords, annotations.keys
    sample_count = recording.sample_count if recording else _samples_without_audio(track, found)
    if excerpt or moved:
        clip = partial(_clipped, duration_s=sample_count / RATE_HZ)
        found, chords, keys = each_table(found, clip), clip(chords), clip(keys)
    if recording and track.label_source != LabelSource.ALIGNED:
        _check_extent(found.notes, track, recording)
        if moved or not annotations.complete:
            found = _mask_unlabelled_ends(found, landmarks, recording.duration_s)
    if recording and not track.label_source.needs_audio:
        if copy or (job.settings.check and found.trust is None):
            found = _judged(found, track, recording, copy)
        elif track.tuning_cents is None:
            found = replace(found, tuning_cents=tuning_under_notes_cents(recording, found.notes))
    dropped_bars = annotations.measures.repairs if annotations.measures else ()
    repairs = _without_folders((*track.repairs, *annotations.repairs, *found.repairs, *dropped_bars), track)
    return Labels(replace(found, repairs=repairs), chords, keys, sample_count)


def _find_notes(job: Job, annotations: Annotations, recording: Recording | None) -> Alignment:
    track, score, measures, given = job.track, annotations.score, annotations.measures, annotations.given
    source = track.label_source
    if source == LabelSource.ALIGNED and score and recording:
        settings = AlignSettings(job.settings.method, track.transposition, track.tuning_cents, track.repeats)
        return aligner.align_score(score, recording, measures, settings)

    if source == LabelSource.REFINED and given and recording:
        found = aligner.refine_notes(given.notes, recording)
        found = replace(with_masks(found, given.masked), repairs=given.repairs + found.repairs)
    elif source == LabelSource.MEASURES and score and measures:
        found = aligner.align_by_measures(score, measures, track.transposition or 0)
    elif source == LabelSource.PUBLISHED and given:
        found = given
    else:
        raise DatasetError(f"the track lacks the score, notes, measures or audio that {source} labels are made from")

    if not source.needs_audio:
        found = with_masks(found, annotations.seams)
    if track.tuning_cents is not None:
        found = replace(found, tuning_cents=track.tuning_cents)
    return found if track.transposition is None else replace(found, transposition=track.transposition)


def _judged(found: Alignment, track: Track, recording: Recording, copy: "Fitted | None") -> Alignment:
    from scoreaudio.alignment.checking import checked, examine, listen_for

    listening = copy.listening if copy else listen_for(found.notes, recording, track.tuning_cents)
    # With the very audio that a zip was made from, its frames must come out as they were published.
    if track.as_released or track.label_source == LabelSource.MEASURES or (track.own_copy and not copy):
        return examine(found, listening).rated
    again = bool(copy and not copy.moved and found.trust is not None)
    return checked(found, listening, str(_label_file(track)), again)


def _samples_without_audio(track: Track, found: Alignment) -> int:
    end_s = float(found.notes["end"].max(initial=0.0)) if track.end_s is None else track.end_s - (track.start_s or 0)
    sample_count = track.sample_count or end_s * RATE_HZ
    if not 0 < sample_count <= MAX_DURATION_S * RATE_HZ:
        raise DatasetError(
            f"{_label_file(track)}: the track would last {sample_count / RATE_HZ:g} s, which is not within 0 to "
            f"{MAX_DURATION_S} s; are the times in seconds?"
        )
    return math.ceil(sample_count)


def _label_file(track: Track) -> Path:
    files = input_files(track)
    return (files.get("notes") or files["measures"])[0]


def _check_extent(notes: np.ndarray, track: Track, recording: Recording) -> None:
    name = _label_file(track)
    if np.count_nonzero(notes["start"] > recording.duration_s + 1) > 0.02 * len(notes):
        raise past_the_end(name, notes["start"].max(), recording.name, recording.duration_s)
    if not (notes["start"] < recording.duration_s).any():
        raise AlignmentError(
            f"{name}: no note lies in the part of {recording.name} that is used; times count from the file's start"
        )


def _mask_unlabelled_ends(found: Alignment, landmarks: np.ndarray, duration_s: float) -> Alignment:
    """Sound well before the first note or after the last has no labels, which is not the same as having no notes."""
    sounds_s = landmarks["sample"] / RATE_HZ
    first_s, last_s = found.notes["start"].min(), found.notes["end"].max()
    ends = []
    if np.count_nonzero(sounds_s < first_s - _RING_OUT_S) > 2:
        ends.append((0.0, first_s, "before the first note"))
    if np.count_nonzero(sounds_s > last_s + _RING_OUT_S) > 2:
        ends.append((last_s, duration_s + 1, "after the last note"))
    return with_masks(found, np.array(ends, SPAN))


def _clipped(rows: np.ndarray, duration_s: float) -> np.ndarray:
    rows = rows[((rows["end"] > 0) | (rows["start"] == 0)) & (rows["start"] < duration_s)]
    rows["start"], rows["end"] = np.maximum(rows["start"], 0), np.minimum(rows["end"], duration_s)
    return rows


def _without_folders(repairs: tuple[str, ...], track: Track) -> tuple[str, ...]:
    """Repairs get published, so they name files and not where those lie."""
    for paths in input_files(track).values():
        for path in paths:
            repairs = tuple(repair.replace(str(path), path.name) for repair in repairs)
    return tuple(dict.fromkeys(repairs))
