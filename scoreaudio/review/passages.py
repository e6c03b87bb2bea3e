"""What a reviewer needs from an alignment: its tempo, its confidence over time, and where to listen first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoreaudio.alignment.result import Alignment, Itinerary
from scoreaudio.records import BAR, opens_bar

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


def bar_labels(bars: np.ndarray, alignment: Alignment) -> list[str]:
    """Each bar's number, with its pass if it is played more than once."""
    played = (alignment.itinerary or alignment).bars
    repeated = set(played["measure"][played["repeat_pass"] > 1].tolist())
    numbers = bars[["measure", "repeat_pass"]].tolist()
    return [f"{number}, pass {count}" if number in repeated else str(number) for number, count in numbers]


def bars_name(bars: np.ndarray, alignment: Alignment) -> str:
    """For one `BAR` row or a run of them."""
    if bars["measure"].min() < 0:
        return "Notes"
    first, last = bar_labels(bars[[0, -1]], alignment)
    if first == last:
        return f"Bar {first}"
    same_pass = first.partition(",")[2] == last.partition(",")[2]
    return f"Bars {first.partition(',')[0] if same_pass else first} to {last}"


def bar_lines(alignment: Alignment) -> list[dict[str, Any]]:
    """Each bar that a person can move or bring back, in the order played."""
    itinerary = alignment.itinerary or Itinerary.of_labels(alignment)
    shown = opens_bar(itinerary.bars) & (itinerary.bars["measure"] >= 0)
    bars = itinerary.bars[shown]
    columns = {
        "startS": itinerary.start_s[shown].round(3).tolist(),
        "measure": bars["measure"].tolist(),
        "pass": bars["repeat_pass"].tolist(),
        "name": bar_labels(bars, alignment),
        "dropped": (~itinerary.labelled[shown]).tolist(),
    }
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def inner_masks(alignment: Alignment) -> np.ndarray:
    masked, starts_s = alignment.masked, alignment.notes["start"]
    return masked[(masked["start"] > starts_s.min(initial=np.inf)) & (masked["end"] < starts_s.max(initial=0))]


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
    opens = opens_bar(bars)
    start_s, end_s = bars["start"][opens], bars["end"][np.roll(opens, -1)]
    # A repeat sign may split a bar, and labels may break off within one.
    follows = np.diff(bars["measure"][opens]) == 1
    whole = end_s > start_s
    whole[1:] &= follows
    whole[:-1] &= follows
    if len(whole) > 3:
        whole[[0, -1]] = False  # a pickup, and the final chord's length, say nothing of the tempo
    return (start_s + end_s)[whole] / 2, 60 / (end_s - start_s)[whole]


def worst_passages(alignment: Alignment, duration_s: float, count: int, length_s: float) -> list[Passage]:
    """Up to `count` passages at different places: the longest masks within the piece, then the worst bars.

    Masks take at most a third of them. Labels without a confidence give an even sample in place of bars.
    """
    bars, note_starts_s = rated_bars(alignment), alignment.notes["start"]
    longest = sorted(inner_masks(alignment), key=lambda span: span["start"] - span["end"])[: count // 3]
    candidates: list[tuple[float, str, float | None]] = [(float(span["start"]), "Masked", None) for span in longest]
    candidates += [
        (float(bar["start"]), "", float(bar["confidence"])) for bar in np.sort(bars, order=["confidence", "start"])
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
            title = title or bars_name(bars[bars["start"] == time_s][:1], alignment)
            passages.append(Passage(start_s, min(start_s + length_s, duration_s), max(0.0, time_s), title, confidence))
    return passages
