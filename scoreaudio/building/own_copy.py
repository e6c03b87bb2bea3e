"""A track's annotations, carried over to the user's own copy of its recording."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.checking import listen_for
from scoreaudio.alignment.copies import CopyFit, fit_copy
from scoreaudio.alignment.listening import Listening, listen
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.retuning import with_drift
from scoreaudio.alignment.warping import align_by_measures
from scoreaudio.annotations.harte import transposed
from scoreaudio.audio import Recording
from scoreaudio.building.track_annotations import Annotations, each_table, with_masks
from scoreaudio.errors import DatasetError
from scoreaudio.records import SPAN, fit_text
from scoreaudio.tables.measures import Measures
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import LabelSource, Track


class Fitted(NamedTuple):
    track: Track  # with the copy's transposition
    annotations: Annotations
    listening: Listening
    moved: bool  # False for the annotated audio in another format


def fitted(track: Track, annotations: Annotations, recording: Recording) -> Fitted:
    if annotations.given:
        reference, annotated_s = annotations.given, None
    elif annotations.score and annotations.measures:
        reference = align_by_measures(annotations.score, annotations.measures, track.transposition or 0)
        annotated_s = annotations.measures.time_s
    else:
        raise DatasetError(f"{recording.name}: an own copy needs notes, or a score with measures, to be fitted to")
    same_length = abs((track.sample_count or 0) - recording.sample_count) <= 2
    listening = listen(recording, track.tuning_cents if same_length else None)  # the pitch moves with the speed
    fit = fit_copy(reference.notes, listening, annotated_s)
    if (listening := with_drift(listening, fit.moved(reference.notes))).drift_cents:
        fit = fit_copy(reference.notes, listening, annotated_s)
    if fit.semitones and fit.speed == 1:  # more likely a tuning near the quarter tone than another key
        listening = listen_for(fit.moved(reference.notes), recording, None)
        fit = fit_copy(reference.notes, listening, annotated_s)
    if same_length and not fit.moves_labels:
        return Fitted(track, annotations, listening, moved=False)

    if track.transposition is not None or track.label_source == LabelSource.MEASURES:
        track = replace(track, transposition=(track.transposition or 0) + fit.semitones)
    given = annotations.given
    annotations = replace(
        annotations,
        given=given and with_masks(_moved_labels(given, fit), _beside_the_excerpt(track, fit, recording.duration_s)),
        measures=annotations.measures and _moved_measures(annotations.measures, fit),
        chords=_moved_harmony(annotations.chords, fit),
        keys=_moved_harmony(annotations.keys, fit),
        seams=np.array(
            [(*sorted(times_s), "a gap or cut in this copy") for times_s in fit.in_copy_s(fit.seams_s)], SPAN
        ),
        repairs=(*annotations.repairs, f"To fit this copy of the recording, the annotations were {fit}."),
    )
    return Fitted(track, annotations, listening, moved=True)


def _moved_labels(given: Alignment, fit: CopyFit) -> Alignment:
    moved = each_table(given, fit.moved)
    moved.notes["pitch"] += fit.semitones
    return replace(moved, transposition=given.transposition + fit.semitones)


def _moved_measures(measures: Measures, fit: CopyFit) -> Measures:
    """Without those beside a gap or cut, which may lie on either side of it."""
    time_s = measures.time_s[:, None]
    kept = ~((time_s > fit.seams_s[:, 0]) & (time_s < fit.seams_s[:, 1])).any(axis=1)
    return replace(measures, time_s=fit.in_copy_s(measures.time_s[kept]), number=measures.number[kept])


def _moved_harmony(spans: np.ndarray, fit: CopyFit) -> np.ndarray:
    spans = fit.moved(spans)
    if fit.semitones:
        spans["label"] = [fit_text(transposed(text.decode(), fit.semitones), SPAN["label"]) for text in spans["label"]]
    return spans


def _beside_the_excerpt(track: Track, fit: CopyFit, duration_s: float) -> np.ndarray:
    """Where the annotated part was cut from a longer recording, the music goes on beside it without labels."""
    start_s, end_s = fit.in_copy_s(np.array([0, (track.sample_count or 0) / RATE_HZ]))
    beside = []
    if track.times_from_start and track.start_s and start_s > 0:
        beside.append((0.0, start_s, "before the annotated part"))
    if track.times_from_start and track.end_s is not None and end_s < duration_s:
        beside.append((end_s, duration_s + 1, "after the annotated part"))
    return np.array(beside, SPAN)
