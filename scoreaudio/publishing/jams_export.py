"""A track as JAMS, whose chord and key syntax is stricter than the datasets'."""

import re
from collections.abc import Callable

import numpy as np

from scoreaudio.annotations.harte import parse_chord
from scoreaudio.errors import TableError
from scoreaudio.shard import Shard
from scoreaudio.tables.notes import jams_annotation, jams_text, notes_annotation

_LETTERS = "CDEFGAB"
_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
_CHORD = re.compile(r"([A-G](?:b+|#+)?):?([^/:#]*(?:\(.*\))?)(?:/(.+))?")
_KEY = re.compile(r"([A-G][b#]?)(?:[: ]?(maj|min)(?:or)?)?")


def track_jams(shard: Shard) -> str:
    annotations = [notes_annotation(shard.alignment.notes)]
    if len(shard.chords):
        annotations.append(_spans(shard.chords, "chords", "chord", _chord))
    if len(shard.keys):
        annotations.append(_spans(shard.keys, "keys", "key_mode", _key))
    if len(shard.alignment.masked):
        annotations.append(_spans(shard.alignment.masked, "masked", "segment_open", str))
    return jams_text(annotations, shard.duration_s, shard.id)


def _spans(spans: np.ndarray, content: str, namespace: str, spell: Callable[[str], str | None]) -> dict[str, object]:
    """If any label does not fit the namespace, all are kept as free text."""
    labels = [label.decode(errors="replace") for label in spans["label"].tolist()]
    values = [spell(label) for label in labels]
    fitting = (namespace, spans, values) if all(values) else ("segment_open", spans, labels)
    return {**jams_annotation(*fitting), "sandbox": {"content": content}}


def _chord(label: str) -> str | None:
    """Harte's own spelling, in which the bass is an interval: `C:7/E` becomes `C:7/3`."""
    try:
        chord = parse_chord(label)
    except TableError:
        return None
    if chord is None:
        return "X" if label.upper() == "X" else "N"
    if not (parts := _CHORD.fullmatch("".join(label.split()))):
        return None
    root, quality, bass = parts.groups()
    if bass and bass[0] in _LETTERS:
        steps = (_LETTERS.index(bass[0]) - _LETTERS.index(root[0])) % 7
        sharps = (chord.bass - chord.root - _MAJOR_SCALE[steps] + 6) % 12 - 6
        bass = f"{'#' * sharps}{'b' * -sharps}{steps + 1}"
    return f"{root}:{quality.lower() or 'maj'}" + (f"/{bass}" if bass else "")


def _key(label: str) -> str | None:
    if key := _KEY.fullmatch(label):
        return f"{key[1]}:{key[2]}or" if key[2] else key[1]
    return "N" if label == "N" else None
