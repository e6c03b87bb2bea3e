"""MIDI has time signatures but no bars. They are counted here, which makes its notes a `Score`."""

import math
from collections.abc import Mapping

import numpy as np

from scoreaudio.records import NOTE, SHORTEST_NOTE_S, fit_text
from scoreaudio.score.limits import MAX_BARS, Unreadable, check_limit
from scoreaudio.score.model import WRITTEN_BAR, WRITTEN_NOTE, Score
from scoreaudio.score.timing import SLACK_QUARTERS, Metre, felt_metres, integrate


def in_bars(
    name: str,
    strokes: np.ndarray,
    quarters: np.ndarray,
    seconds: np.ndarray,
    instruments: Mapping[tuple[int, int], str],
    metres: Mapping[float, Metre],
    quarter_s: Mapping[float, float],
) -> Score:
    """`quarters` and `seconds` have a row for the starts and a row for the ends of the sorted `STROKE` rows.

    `instruments` are by track and channel. `metres` and `quarter_s` hold from each quarter on, in rising order.
    """
    if not len(strokes):
        raise Unreadable("it holds no pitched notes")
    edges, full_quarters, beat_quarters = _bar_lines(metres, quarters[0, -1], quarters[1].max())
    bars = np.zeros(len(edges) - 1, WRITTEN_BAR)
    edges_s = integrate(quarter_s, edges)
    bars["start"], bars["end"], bars["fill"] = edges_s[:-1], edges_s[1:], (np.diff(edges) / full_quarters).round(6)
    pickup = len(bars) > 1 and bars["fill"][0] < 1
    bars["measure"] = np.arange(len(bars)) + (not pickup)
    downbeats = edges[:-1].copy()
    downbeats[0] = edges[1] - full_quarters[0] if pickup else 0

    notes = np.zeros(len(strokes), WRITTEN_NOTE)
    notes["bar"] = bar = np.searchsorted(edges[1:-1], quarters[0] + SLACK_QUARTERS)
    notes["start"], notes["end"] = seconds
    notes["end"][strokes["press"] == strokes["release"]] += SHORTEST_NOTE_S
    notes["pitch"] = strokes["pitch"]
    notes["beat"] = 1 + (quarters[0] - downbeats[bar]) / beat_quarters[bar]
    fitted = {key: fit_text(text, NOTE["instrument"]) for key, text in instruments.items()}
    notes["instrument"] = [fitted[key] for key in strokes[["track", "channel"]].tolist()]
    notes["part"] = np.unique(strokes[["track", "channel"]], return_inverse=True)[1]
    return Score(name, notes, bars, tuple(range(len(bars))))


def _bar_lines(metres: Mapping[float, Metre], last_start: float, last_end: float) -> tuple[np.ndarray, ...]:
    """Bar edges, and each bar's full length and beat, all in quarters."""
    end = max(last_end - SLACK_QUARTERS, last_start + 2 * SLACK_QUARTERS)
    starts = [start for start in metres if start < end]
    stops = [start - SLACK_QUARTERS for start in starts[1:]] + [end]
    counts = [
        max(1, math.ceil((stop - start) / metres[start].bar_quarters))
        for start, stop in zip(starts, stops, strict=True)
    ]
    check_limit(sum(counts), MAX_BARS, "bars")

    lines = [(start, bar) for start, count in zip(starts, counts, strict=True) for bar in range(count)]
    edges = [start + bar * metres[start].bar_quarters for start, bar in lines]
    edges.append(edges[-1] + metres[starts[-1]].bar_quarters)
    return np.array(edges), *np.array(felt_metres([metres[start] for start, _ in lines])).T
