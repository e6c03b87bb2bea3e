"""Mending the notes, chords and keys that releases publish."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scoreaudio.tables.notes import read_csv_notes
from scoreaudio.tables.spans import KEY_COLUMNS, read_span_rows
from scoreaudio.track import Repaired


def read_tidy_notes(path: Path) -> Repaired:
    return tidied(read_csv_notes(path, allow_reversed=True))


def tidied(notes: np.ndarray, *repairs: str, shortest_s: float = 0.001, keep_doubles: bool = False) -> Repaired:
    """`notes` in order of their start, each listed once and with a positive length. Unisons of two instruments stay."""
    notes = notes[np.lexsort([notes[name] for name in ("instrument", "end", "pitch", "start")])]
    sounds = notes[["start", "end", "pitch", "instrument"]]
    repeated = np.flatnonzero(sounds[1:] == sounds[:-1])
    if len(repeated) and not keep_doubles:
        notes = np.delete(notes, repeated)
        repairs += (f"Dropped {len(repeated)} notes that were listed twice.",)
    length_s = notes["end"] - notes["start"]
    # Swapping the two times would put the note where it does not sound yet. Its onset is what was annotated.
    if (reversed_ := length_s < 0).any():
        usual_s = np.median(length_s[length_s > 0]) if (length_s > 0).any() else shortest_s
        notes["end"][reversed_] = notes["start"][reversed_] + usual_s
        repairs += (
            f"Gave {reversed_.sum()} notes that ended before they started, the first at "
            f"{notes['start'][reversed_][0]:g} s, the median length of {usual_s:.3f} s.",
        )
    empty = length_s == 0
    if empty.any():
        notes["end"][empty] = notes["start"][empty] + shortest_s
        repairs += (f"Made {empty.sum()} notes that had no length {shortest_s * 1000:g} ms long.",)
    return Repaired(notes, repairs)


def read_chords(path: Path) -> Repaired:
    """The `shorthand` column without spaces, and with a quality for every chord: `F/A` becomes `F:maj/A`."""
    mended = _mended_spans(path, ("shorthand",), "chord")
    chords = mended.value
    labels = [label.replace(b" ", b"") for label in chords["label"].tolist()]
    chords["label"] = [re.sub(rb"^([A-G][#b]*)(?=/|$)", rb"\1:maj", label) for label in labels]
    bare = np.count_nonzero(chords["label"] != labels)
    return Repaired(chords, mended.repairs + (f"Wrote {bare} chords that were a bare root as major.",) * bool(bare))


def read_keys(path: Path) -> Repaired:
    return _mended_spans(path, KEY_COLUMNS, "key")


def _mended_spans(path: Path, label_columns: Sequence[str], kind: str) -> Repaired:
    """A row that ends before it starts lasts until the next one. If no later row follows it, it is dropped."""
    spans = read_span_rows(path, label_columns, allow_reversed=True)
    next_start_s = np.r_[spans["start"][1:], -np.inf]
    repairs = []
    for row in np.flatnonzero(spans["end"] < spans["start"]):
        start_s, end_s, label = spans[row].tolist()
        if has_next := next_start_s[row] > start_s:
            spans["end"][row] = next_start_s[row]
        mend = f"it now ends where the next {kind} starts" if has_next else "it was dropped"
        repairs.append(f"The {kind} {label.decode()} at {start_s:g} s ended before it started ({end_s:g} s); {mend}.")
    return Repaired(np.unique(spans[spans["end"] >= spans["start"]]), tuple(repairs))
