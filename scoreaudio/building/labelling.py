"""A track's annotations, read and brought to the seconds of its recording."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio import alignment as aligner
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.annotations.note_files import read_notes_and_masks
from scoreaudio.audio import MAX_DURATION_S, Recording, probe_duration_s
from scoreaudio.building.job import Job
from scoreaudio.errors import AlignmentError, DatasetError
from scoreaudio.records import SPAN
from scoreaudio.score import Score, read_score
from scoreaudio.tables.measures import Measures, read_measures
from scoreaudio.tables.spans import CHORD_COLUMNS, KEY_COLUMNS, read_spans
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import LabelSource, Reader, Repaired, Track, input_files
from scoreaudio.tuning import estimate_tuning_cents

_OFFSET_ERROR_S = 0.05
_RING_OUT_S = 3.0
_SPANS_PAST_END_S = 5.0


@dataclass(frozen=True)
class Labels:
    alignment: Alignment
    chords: np.ndarray
    keys: np.ndarray
    sample_count: int


@dataclass(frozen=True)
class _Annotations:
    score: Score | None
    given: Alignment | None  # the track's notes
    measures: Measures | None
    chords: np.ndarray
    keys: np.ndarray
    repairs: tuple[str, ...]
    complete: bool  # a recipe gave the notes with their masks, so they speak for the whole recording

    def shifted(self, by_s: float) -> "_Annotations":
        return replace(
            self,
            given=self.given and _each_table(self.given, partial(_shifted, by_s=by_s)),
            measures=self.measures and replace(self.measures, time_s=self.measures.time_s + by_s),
            chords=_shifted(self.chords, by_s),
            keys=_shifted(self.keys, by_s),
        )


def label_track(job: Job, recording: Recording | None, landmarks: np.ndarray) -> Labels:
    """The labels of the job's track. `landmarks` is the recording's fingerprint."""
    track = job.track
    other_copy = track.own_copy and job.checksums["audio"] != list(track.annotated_sha256)
    excerpt = not track.times_from_start and (bool(track.start_s) or track.end_s is not None)
    annotated_s = None  # the length of the audio in whose seconds the annotations count
    if recording and not other_copy:
        annotated_s = recording.duration_s
        if excerpt:
            annotated_s = max(probe_duration_s(track.audio), (track.start_s or 0.0) + annotated_s)
    annotations = _read(track, annotated_s)
    if excerpt:
        annotations = annotations.shifted(-(track.start_s or 0.0))
    moved = False
    if recording and other_copy:
        annotations, moved = _fitted(annotations, track, recording)

    found = _find_notes(job, annotations, recording)
    if track.label_source.needs_audio:
        found = _each_table(found, _to_microseconds)
    chords, keys = annotations.chords, annotations.keys
    sample_count = recording.sample_count if recording else _samples_without_audio(track, found)
    if excerpt or moved:
        clip = partial(_clipped, duration_s=sample_count / RATE_HZ)
        found, chords, keys = _each_table(found, clip), clip(chords), clip(keys)
    if recording and track.label_source != LabelSource.ALIGNED:
        _check_extent(found.notes, track, recording)
        if moved or not annotations.complete:
            found = _mask_unlabelled_ends(found, landmarks, recording.duration_s)
    dropped_bars = annotations.measures.repairs if annotations.measures else ()
    repairs = _without_folders((*track.repairs, *annotations.repairs, *found.repairs, *dropped_bars), track)
    return Labels(replace(found, repairs=repairs), chords, keys, sample_count)


def _read(track: Track, duration_s: float | None) -> _Annotations:
    repairs: list[str] = []

    def load(source: Path | Reader | None, usual_reader: Callable[[Path], Any], default: Any = None) -> Any:
        if source is None:
            return default
        value = source.function(*source.files, **source.options) if isinstance(source, Reader) else usual_reader(source)
        if isinstance(value, Repaired):
            repairs.extend(value.repairs)
            return value.value
        return value

    score = load(track.score, read_score)
    mended = len(repairs)
    notes = load(track.notes, _read_given)
    if track.label_source in (LabelSource.ALIGNED, LabelSource.MEASURES):
        del repairs[mended:]  # these notes only serve to fit an own copy
    measures = load(track.measures, partial(read_measures, duration_s=duration_s))
    chords = load(track.chords, partial(read_spans, label_columns=CHORD_COLUMNS), np.zeros(0, SPAN))
    keys = load(track.keys, partial(read_spans, label_columns=KEY_COLUMNS), np.zeros(0, SPAN))
    for role, spans in ("chords", chords), ("keys", keys):
        if duration_s and (last_s := spans["start"].max(initial=0.0)) > duration_s + _SPANS_PAST_END_S:
            raise _past_the_end(input_files(track)[role][0], last_s, track.audio[-1], duration_s)
    given = Alignment(notes[np.argsort(notes["start"], kind="stable")]) if isinstance(notes, np.ndarray) else notes
    complete = isinstance(track.notes, Reader) and isinstance(notes, Alignment)
    return _Annotations(score, given, measures, chords, keys, tuple(repairs), complete)


def _read_given(path: Path) -> Alignment:
    notes, masked = read_notes_and_masks(path)
    return Alignment(notes, masked=masked)


def _fitted(annotations: _Annotations, track: Track, recording: Recording) -> tuple[_Annotations, bool]:
    """The annotations on the user's own copy, and whether that starts or ends elsewhere than the annotated one."""
    if annotations.given:
        reference = annotations.given
    elif annotations.score and annotations.measures:
        reference = aligner.align_by_measures(annotations.score, annotations.measures, track.transposition or 0)
    else:
        raise DatasetError(f"{recording.name}: an own copy needs notes, or a score with measures, to be fitted to")
    offset_s = aligner.find_offset_s(reference.notes, recording)
    if abs((track.sample_count or 0) - recording.sample_count) <= 2 and abs(offset_s) < _OFFSET_ERROR_S:
        return annotations, False  # the annotated audio in another format
    repair = f"The annotations were shifted by {offset_s:+.3f} s to fit this copy of the recording."
    fitted = replace(annotations.shifted(offset_s), repairs=(*annotations.repairs, repair))
    if fitted.given and track.times_from_start:
        # Where the annotated part was cut from a longer recording, the music goes on beside it without labels.
        end_s, beside = offset_s + (track.sample_count or 0) / RATE_HZ, []
        if track.start_s and offset_s > 0:
            beside.append((0.0, offset_s, "before the annotated part"))
        if track.end_s is not None and end_s < recording.duration_s:
            beside.append((end_s, recording.duration_s + 1, "after the annotated part"))
        fitted = replace(fitted, given=_with_masks(fitted.given, np.array(beside, SPAN)))
    return fitted, True


def _find_notes(job: Job, annotations: _Annotations, recording: Recording | None) -> Alignment:
    track, score, measures, given = job.track, annotations.score, annotations.measures, annotations.given
    source = track.label_source
    if source == LabelSource.ALIGNED and score and recording:
        settings = AlignSettings(job.settings.method, track.transposition, track.tuning_cents, track.repeats)
        return aligner.align_score(score, recording, measures, settings)

    if source == LabelSource.REFINED and given and recording:
        found = aligner.refine_notes(given.notes, recording)
        found = replace(_with_masks(found, given.masked), repairs=given.repairs + found.repairs)
    elif source == LabelSource.MEASURES and score and measures:
        found = aligner.align_by_measures(score, measures, track.transposition or 0)
    elif source == LabelSource.PUBLISHED and given:
        found = given
    else:
        raise DatasetError(f"the track lacks the score, notes, measures or audio that {source} labels are made from")

    if track.tuning_cents is not None:
        found = replace(found, tuning_cents=track.tuning_cents)
    elif recording and source != LabelSource.REFINED:
        found = replace(found, tuning_cents=estimate_tuning_cents(recording))
    return found if track.transposition is None else replace(found, transposition=track.transposition)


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
    if not len(notes):
        raise AlignmentError(
            f"{name}: no note lies in the part of {recording.name} that is used; times count from the file's start"
        )
    if np.mean(notes["start"] > recording.duration_s + 1) > 0.02:
        raise _past_the_end(name, notes["start"].max(), recording.name, recording.duration_s)


def _past_the_end(path: Path, last_s: float, audio: Path | str, duration_s: float) -> AlignmentError:
    return AlignmentError(
        f"{path}: runs to {last_s:.1f} s, but {audio} ends at {duration_s:.1f} s; "
        "the audio is cut off, or they do not belong together"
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
    return _with_masks(found, np.array(ends, SPAN))


def _with_masks(found: Alignment, spans: np.ndarray) -> Alignment:
    return replace(found, masked=np.unique(np.concatenate([found.masked, spans]))) if len(spans) else found


def _each_table(found: Alignment, change: Callable[[np.ndarray], np.ndarray]) -> Alignment:
    return replace(found, notes=change(found.notes), bars=change(found.bars), masked=change(found.masked))


def _shifted(rows: np.ndarray, by_s: float) -> np.ndarray:
    rows = rows.copy()
    rows["start"] += by_s
    rows["end"] += by_s
    return rows


def _to_microseconds(rows: np.ndarray) -> np.ndarray:
    """The last bits of computed times can differ between processes, and equal builds must give equal bytes."""
    rows = rows.copy()
    rows["start"], rows["end"] = rows["start"].round(6), rows["end"].round(6)
    return rows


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
