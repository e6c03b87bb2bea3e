"""Mending the note and chord lists that releases publish."""

import re
from pathlib import Path

import numpy as np

from scoreaudio.tables.notes import read_csv_notes
from scoreaudio.tables.spans import read_spans
from scoreaudio.track import Repaired


def read_tidy_notes(path: Path) -> Repaired:
    return tidied(read_csv_notes(path))


def tidied(notes: np.ndarray, *repairs: str, shortest_s: float = 0.001, keep_doubles: bool = False) -> Repaired:
    """`notes` in order of their start, each listed once and with a positive length. Unisons of two instruments stay."""
    notes = notes[np.lexsort([notes[name] for name in ("instrument", "end", "pitch", "start")])]
    sounds = notes[["start", "end", "pitch", "instrument"]]
    repeated = np.flatnonzero(sounds[1:] == sounds[:-1])
    if len(repeated) and not keep_doubles:
        notes = np.delete(notes, repeated)
        repairs += (f"Dropped {len(repeated)} notes that were listed twice.",)
    empty = notes["end"] <= notes["start"]
    if empty.any():
        notes["end"][empty] = notes["start"][empty] + shortest_s
        repairs += (f"Made {empty.sum()} notes that had no length {shortest_s * 1000:g} ms long.",)
    return Repaired(notes, repairs)


def read_chords(path: Path) -> Repaired:
    """The `shorthand` column without spaces, and with a quality for every chord: `F/A` becomes `F:maj/A`."""
    chords = read_spans(path, ("shorthand",))
    labels = [label.replace(b" ", b"") for label in chords["label"].tolist()]
    chords["label"] = [re.sub(rb"^([A-G][#b]*)(?=/|$)", rb"\1:maj", label) for label in labels]
    bare = np.count_nonzero(chords["label"] != labels)
    return Repaired(chords, (f"Wrote {bare} chords that were a bare root as major.",) if bare else ())
