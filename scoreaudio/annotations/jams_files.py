"""Notes, chords and keys as JAMS. Importing jams takes a second, so this module is imported only when it is needed."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import jams
import numpy as np

from scoreaudio.annotations.harte import harte_label
from scoreaudio.errors import TableError
from scoreaudio.records import NOTE, SPAN, fit_text, make_notes
from scoreaudio.score.general_midi import program_of
from scoreaudio.tables.delimited import read_bytes
from scoreaudio.tables.notes import TICKS_PER_SECOND, instrument_names, rounded, ticks
from scoreaudio.tables.spans import LATEST_S

_NO_SPANS = np.zeros(0, SPAN)
_MASKED = "masked"  # the `content` in the sandbox of such an annotation
_KEY = re.compile(r"([A-G][b#]?)(?:[: ]?(maj|min)(?:or)?)?")


def to_jams(
    notes: np.ndarray | None = None,
    *,
    chords: np.ndarray = _NO_SPANS,
    keys: np.ndarray = _NO_SPANS,
    masked: np.ndarray = _NO_SPANS,
    duration_s: float | None = None,
    title: str = "",
) -> jams.JAMS:
    """`NOTE` and `SPAN` rows with times to 0.1 ms. The duration is by default the end of the last row.

    It is valid as built. Write it with `dumps`: `save` validates, which is slow.
    """
    if duration_s is None:
        duration_s = max(rows["end"].max(initial=0) for rows in (notes, chords, keys, masked) if rows is not None)
    document = jams.JAMS(file_metadata=jams.FileMetadata(title=title, duration=float(duration_s)))
    if notes is not None:
        document.annotations.append(_note_annotation(notes))
    kinds = (
        (chords, "chords", "chord", _chord),
        (keys, "keys", "key_mode", _key),
        (masked, _MASKED, "segment_open", str),
    )
    document.annotations.extend(_span_annotation(*kind) for kind in kinds if len(kind[0]))
    return document


def quick_dumps(document: jams.JAMS) -> str:
    """What `document.dumps()` gives for a document from `to_jams`, without searching each value for numpy's types."""
    return json.dumps(
        document, default=lambda part: vars(part) if isinstance(part, jams.JObject) else [row._asdict() for row in part]
    )


def _note_annotation(notes: np.ndarray) -> jams.Annotation:
    """An observation has no room for an instrument, so the sandbox lists them in the observations' order."""
    notes = notes[np.argsort(notes["start"], kind="stable")]
    annotation = _annotation("note_midi", notes, notes["pitch"].tolist(), rounded(notes["confidence"]))
    names = instrument_names(notes)
    programs = {name: program_of(name) for name in set(names)}
    annotation.sandbox.update(instrument=names, program=[programs[name] for name in names])
    return annotation


def _span_annotation(
    spans: np.ndarray, content: str, namespace: str, spell: Callable[[str], str | None]
) -> jams.Annotation:
    """If any label does not fit the namespace, all are kept as free text."""
    labels = [label.decode(errors="replace") for label in spans["label"].tolist()]
    values = [spell(label) for label in labels]
    namespace, fitting = (namespace, values) if all(values) else ("segment_open", labels)
    annotation = _annotation(namespace, spans, fitting, [None] * len(spans))
    annotation.sandbox.content = content
    return annotation


def _annotation(
    namespace: str, rows: np.ndarray, values: Sequence[object], confidence: Sequence[float | None]
) -> jams.Annotation:
    start, end = ticks(rows)
    time_s, duration_s = (start / TICKS_PER_SECOND).tolist(), ((end - start) / TICKS_PER_SECOND).tolist()
    annotation = jams.Annotation(namespace, annotation_metadata={"annotation_tools": "scoreaudio"})
    # One sort for all of them, where `append` would search for each one's place.
    annotation.data.update(map(jams.Observation, time_s, duration_s, values, confidence))
    return annotation


def _chord(label: str) -> str | None:
    try:
        return harte_label(label)
    except TableError:
        return None


def _key(label: str) -> str | None:
    if key := _KEY.fullmatch(label):
        return f"{key[1]}:{key[2]}or" if key[2] else key[1]
    return "N" if label == "N" else None


def read_jams(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The `NOTE` rows of all `note_midi` and `note_hz` annotations and the masked `SPAN` rows, sorted by start."""
    try:
        annotations = jams.JAMS.loads(read_bytes(path)).annotations
        parts = [(one, _notes_of(one)) for one in annotations if one.namespace in ("note_midi", "note_hz")]
        masked = [_span(row) for one in annotations if vars(one.sandbox).get("content") == _MASKED for row in one.data]
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, jams.JamsError) as error:
        raise TableError(f"{path}: is not valid JAMS ({error})") from error
    if not any(len(notes) for _, notes in parts):
        namespaces = ", ".join(sorted({str(one.namespace) for one in annotations})) or "none"
        raise TableError(f"{path}: has no notes in the namespace note_midi or note_hz; its namespaces: {namespaces}")
    return _together(parts, path), np.sort(np.array(masked, SPAN), order="start")


def _span(row: jams.Observation) -> tuple[float, float, bytes]:
    if not (row.time >= 0 and row.duration >= 0):
        raise ValueError(f"the masked stretch at {row.time:g} s has a negative time or duration")
    return row.time, round(row.time + row.duration, 9), fit_text(str(row.value), SPAN["label"])


def _together(parts: list[tuple[jams.Annotation, np.ndarray]], path: Path) -> np.ndarray:
    """Several annotations are parts that sound together. Rival accounts of one part are refused."""
    kept: dict[bytes, np.ndarray] = {}
    makers: dict[bytes, tuple[object, ...]] = {}
    for annotation, notes in parts:
        about = annotation.annotation_metadata
        maker = about.annotator, about.curator, about.annotation_tools, about.version
        # The same notes in both namespaces count once.
        content = b"".join(notes[name].tobytes() for name in ("start", "end", "pitch", "instrument"))
        if not len(notes) or content in kept:
            continue
        kept[content] = notes
        if any(makers.setdefault(name, maker) != maker for name in set(notes["instrument"].tolist())):
            raise TableError(
                f"{path}: has notes of one instrument from several annotators, tools or versions; keep one of them, "
                "or name each annotation's `instrument` in its sandbox"
            )
    notes = np.concatenate(list(kept.values()))
    return notes[np.argsort(notes["start"], kind="stable")]


def _notes_of(annotation: jams.Annotation) -> np.ndarray:
    """At the nearest semitone."""
    start_s, duration_s, pitch = np.array([row[:3] for row in annotation.data], float).reshape(-1, 3).T
    sounding = np.full(len(pitch), True)
    if annotation.namespace == "note_hz":
        sounding = pitch != 0
        with np.errstate(invalid="ignore", divide="ignore"):
            pitch = 69 + 12 * np.log2(pitch / 440)
    pitch, end_s = pitch.round(), (start_s + duration_s).round(9)
    for sound, cause in (
        ((start_s >= 0) & (duration_s >= 0), "has a negative time or duration"),
        (end_s <= LATEST_S, "ends beyond 24 hours; times must be seconds"),
        (~sounding | ((pitch >= 0) & (pitch <= 127)), "has no pitch within MIDI 0 to 127"),
    ):
        if not sound.all():
            raise ValueError(f"the note at {start_s[sound.argmin()]:g} s {cause}")

    confidence = [row.confidence if isinstance(row.confidence, int | float) else np.nan for row in annotation.data]
    names = vars(annotation.sandbox).get("instrument")
    if not (isinstance(names, list) and len(names) == len(pitch)):  # `trim` and `slice` leave the list as it was
        names = [names if isinstance(names, str) else ""] * len(pitch)
    return make_notes(
        start_s,
        np.maximum(end_s, start_s),
        np.where(sounding, pitch, 0),
        instrument=[fit_text(str(name or ""), NOTE["instrument"]) for name in names],
        confidence=np.clip(confidence, 0, 1),
    )[sounding]
