"""What a reviewer needs from an alignment: its tempo, its confidence over time, and where to listen first."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.records import BAR

DOUBTFUL_BELOW = 0.5
_LEAD_IN_S = 2.0
_STRETCH_S = 2.0  # stands in for a bar where the labels have none


@dataclass(frozen=True)
class Passage:
    start_s: float
    end_s: float
    focus_s: float = 0.0  # where the bar in question starts
    title: str = ""
    confidence: float | None = None


def clock(seconds: float) -> str:
    """`m:ss`, or `h:mm:ss` from one hour on."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def bar_name(bar: np.void) -> str:
    if bar["measure"] < 0:
        return "Notes"
    return f"Bar {bar['measure']}" + (f", pass {bar['repeat_pass']}" if bar["repeat_pass"] > 1 else "")


def rated_bars(alignment: Alignment) -> np.ndarray:
    """The `BAR` rows that have a confidence. Labels without bars get the mean of their notes over short stretches."""
    bars = alignment.bars[np.isfinite(alignment.bars["confidence"])]
    if len(bars):
        return bars
    notes = alignment.notes[np.isfinite(alignment.notes["confidence"])]
    index, stretch_of_note = np.unique(notes["start"] // _STRETCH_S, return_inverse=True)
    stretches = np.zeros(len(index), BAR)
    stretches["start"], stretches["end"], stretches["measure"] = index * _STRETCH_S, (index + 1) * _STRETCH_S, -1
    stretches["confidence"] = np.bincount(stretch_of_note, notes["confidence"]) / np.bincount(stretch_of_note)
    return stretches


def tempo_curve(alignment: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each whole bar in seconds, and its tempo in bars a minute."""
    bars = alignment.bars[alignment.bars["measure"] >= 0]
    # The two halves of a bar that a repeat sign splits have one number.
    opens = np.ones(len(bars), bool)
    opens[1:] = (np.diff(bars["measure"]) != 0) | (np.diff(bars["repeat_pass"]) != 0)
    start_s, end_s = bars["start"][opens], bars["end"][np.roll(opens, -1)]
    whole = end_s > start_s
    if len(whole) > 3:
        whole[[0, -1]] = False  # a pickup, and the final chord's length, say nothing of the tempo
    return (start_s + end_s)[whole] / 2, 60 / (end_s - start_s)[whole]


def worst_passages(alignment: Alignment, duration_s: float, count: int, length_s: float) -> list[Passage]:
    """Up to `count` passages at different places: the longest masks within the piece, then the worst bars.

    Masks take at most a third of them. Labels without a confidence give an even sample in place of bars.
    """
    bars, masked, note_starts_s = rated_bars(alignment), alignment.masked, alignment.notes["start"]
    inner = (masked["start"] > note_starts_s.min(initial=np.inf)) & (masked["end"] < note_starts_s.max(initial=0))
    longest = sorted(masked[inner], key=lambda span: span["start"] - span["end"])[: count // 3]
    candidates: list[tuple[float, str, float | None]] = [(float(span["start"]), "Masked", None) for span in longest]
    candidates += [
        (float(bar["start"]), bar_name(bar), float(bar["confidence"]))
        for bar in bars[np.argsort(bars["confidence"], kind="stable")]
    ]
    if not len(bars) and len(note_starts_s):
        onsets_s = np.quantile(note_starts_s, np.linspace(0, 1, count))
        candidates += [(float(onset_s), "Sample", None) for onset_s in onsets_s]
    passages: list[Passage] = []
    for time_s, title, confidence in candidates:
        if len(passages) == count:
            break
        start_s = max(0.0, min(time_s - _LEAD_IN_S, duration_s - length_s))
        if all(abs(start_s - other.start_s) >= length_s - _LEAD_IN_S for other in passages):
            passages.append(Passage(start_s, min(start_s + length_s, duration_s), max(0.0, time_s), title, confidence))
    return passages


def within(rows: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    """The notes, bars or spans that overlap a stretch of time."""
    return rows[(rows["start"] < end_s) & (rows["end"] > start_s)]
