"""What a track's files say, before any of it is compared with the recording."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.annotations.note_files import read_notes_and_masks
from scoreaudio.errors import AlignmentError
from scoreaudio.records import SPAN, shifted
from scoreaudio.score import Score, read_score
from scoreaudio.tables.measures import Measures, read_measures
from scoreaudio.tables.spans import CHORD_COLUMNS, KEY_COLUMNS, read_spans
from scoreaudio.track import LabelSource, Reader, Repaired, Track, input_files

_SPANS_PAST_END_S = 5.0


@dataclass(frozen=True)
class Annotations:
    score: Score | None
    given: Alignment | None  # the track's notes
    measures: Measures | None
    chords: np.ndarray
    keys: np.ndarray
    repairs: tuple[str, ...]
    complete: bool  # a recipe gave the notes with their masks, so they speak for the whole recording
    seams: np.ndarray = field(default_factory=lambda: np.zeros(0, SPAN))  # around an own copy's gaps and cuts

    def shifted(self, by_s: float) -> "Annotations":
        return replace(
            self,
            given=self.given and each_table(self.given, partial(shifted, by_s=by_s)),
            measures=self.measures and replace(self.measures, time_s=self.measures.time_s + by_s),
            chords=shifted(self.chords, by_s),
            keys=shifted(self.keys, by_s),
        )


def read_annotations(track: Track, duration_s: float | None) -> Annotations:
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
            raise past_the_end(input_files(track)[role][0], last_s, track.audio[-1], duration_s)
    given = Alignment(notes[np.argsort(notes["start"], kind="stable")]) if isinstance(notes, np.ndarray) else notes
    complete = isinstance(track.notes, Reader) and isinstance(notes, Alignment)
    return Annotations(score, given, measures, chords, keys, tuple(repairs), complete)


def _read_given(path: Path) -> Alignment:
    notes, masked = read_notes_and_masks(path)
    return Alignment(notes, masked=masked)


def past_the_end(path: Path, last_s: float, audio: Path | str, duration_s: float) -> AlignmentError:
    return AlignmentError(
        f"{path}: runs to {last_s:.1f} s, but {audio} ends at {duration_s:.1f} s; "
        "the audio is cut off, or they do not belong together"
    )


def with_masks(found: Alignment, spans: np.ndarray) -> Alignment:
    return replace(found, masked=np.unique(np.concatenate([found.masked, spans]))) if len(spans) else found


def each_table(found: Alignment, change: Callable[[np.ndarray], np.ndarray]) -> Alignment:
    return replace(found, notes=change(found.notes), bars=change(found.bars), masked=change(found.masked))
