"""Row types of the arrays that pass between stages and are stored in shards. Times are seconds; text is UTF-8."""

import numpy as np
from numpy.typing import ArrayLike

SHORTEST_NOTE_S = 0.03  # given to notes that would have no length

NOTE = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("pitch", "i2"),  # MIDI number of the pitch that sounds
        ("instrument", "S32"),
        ("measure", "i4"),  # as written; -1 where unknown
        ("beat", "f4"),  # counted from 1 in the bar's own beat unit; NaN where unknown
        ("repeat_pass", "u1"),  # 1 the first time that this bar is played
        ("confidence", "f4"),  # 0 to 1; NaN where the note was not checked against audio
    ]
)

# One row per bar, in the order played.
BAR = np.dtype([("start", "f8"), ("end", "f8"), ("measure", "i4"), ("repeat_pass", "u1"), ("confidence", "f4")])

# A stretch of time with a name: a chord, a key, or the reason why its labels are masked.
SPAN = np.dtype([("start", "f8"), ("end", "f8"), ("label", "S64")])


def make_notes(start_s: ArrayLike, end_s: ArrayLike, pitch: ArrayLike, **fields: ArrayLike) -> np.ndarray:
    """A `NOTE` array in the order given. Fields that are left out say "unknown"."""
    notes = np.zeros(np.size(start_s), NOTE)
    unknown = {"measure": -1, "beat": np.nan, "repeat_pass": 1, "confidence": np.nan}
    for name, values in {**unknown, "start": start_s, "end": end_s, "pitch": pitch, **fields}.items():
        notes[name] = values
    return notes


def opens_bar(bars: np.ndarray) -> np.ndarray:
    """False for the second half of a bar that a repeat sign splits, which has the number and pass of the first."""
    return (np.diff(bars["measure"], prepend=-2) != 0) | (np.diff(bars["repeat_pass"], prepend=0) != 0)


def within(rows: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    """The notes, bars or spans that overlap a stretch of time."""
    return rows[(rows["start"] < end_s) & (rows["end"] > start_s)]


def shifted(rows: np.ndarray, by_s: float) -> np.ndarray:
    rows = rows.copy()
    rows["start"] += by_s
    rows["end"] += by_s
    return rows


def to_microseconds(rows: np.ndarray) -> np.ndarray:
    """The last bits of computed times can differ between processes, and equal builds must give equal bytes."""
    rows = rows.copy()
    rows["start"], rows["end"] = rows["start"].round(6), rows["end"].round(6)
    return rows


def without(spans: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    """What is left of the spans outside a stretch of time, whose ends belong to it."""
    before, after = spans[spans["start"] < start_s - 1e-6], spans[spans["end"] > end_s + 1e-6]
    before["end"], after["start"] = before["end"].clip(None, start_s - 1e-6), after["start"].clip(end_s + 1e-6)
    return np.r_[before, after]


def fit_text(text: str, field: np.dtype) -> bytes:
    """`text` as UTF-8 that fits a fixed-width field, cut between characters."""
    return text.encode()[: field.itemsize].decode(errors="ignore").encode()
