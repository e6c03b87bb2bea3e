"""Note tables (CSV) as scores. Their seconds are taken as they are, unless they begin before 0."""

import math
from pathlib import Path

import numpy as np

from scoreaudio.records import SHORTEST_NOTE_S
from scoreaudio.score.dcml import is_dcml_table, read_dcml_table
from scoreaudio.score.limits import MAX_BARS, MAX_HOURS, check_limit
from scoreaudio.score.model import WRITTEN_BAR, WRITTEN_NOTE, Score
from scoreaudio.tables.notes import read_csv_notes

_MADE_UP_BAR_S = 2.0
_STRAGGLER_S = 0.25


def read_note_table(path: Path) -> Score:
    if is_dcml_table(path):
        return read_dcml_table(path).to_score(str(path))
    return score_of_notes(read_csv_notes(path), str(path))


def score_of_notes(rows: np.ndarray, name: str) -> Score:
    """`rows` are `NOTE` rows, sorted by start."""
    rows = rows.copy()
    early_s = min(rows["start"].min(), 0)
    rows["start"] -= early_s
    rows["end"] -= early_s
    notes = np.zeros(len(rows), WRITTEN_NOTE)
    for column in ("start", "pitch", "instrument", "beat"):
        notes[column] = rows[column]
    notes["end"] = np.where(rows["end"] > rows["start"], rows["end"], rows["start"] + SHORTEST_NOTE_S)
    end_s = notes["end"].max()
    check_limit(end_s / 3600, MAX_HOURS, "hours")

    if (rows["measure"] >= 0).all():
        notes["bar"], bars = _numbered_bars(rows, end_s)
    else:
        notes["bar"] = rows["start"] // _MADE_UP_BAR_S
        edges_s = np.arange(math.ceil(end_s / _MADE_UP_BAR_S) + 1) * _MADE_UP_BAR_S
        bars = _bars(edges_s, -1)
    return Score(name, notes[np.argsort(notes["bar"], kind="stable")], bars, tuple(range(len(bars))))


def _numbered_bars(rows: np.ndarray, end_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bar, and the bars. A table is already unfolded, so each pass of a bar is a bar of its own."""
    # Rows of two bars interleave where a grace note or a rolled chord comes early.
    keys: list[tuple[int, int]] = []
    members: list[list[int]] = []
    for row, key in enumerate(rows[["measure", "repeat_pass"]].tolist()):
        if [key] == keys[-2:-1] and rows["start"][row] - rows["start"][members[-1][0]] < _STRAGGLER_S:
            members[-2].append(row)
        elif [key] == keys[-1:]:
            members[-1].append(row)
        else:
            keys.append(key)
            members.append([row])
            check_limit(len(keys), MAX_BARS, "bars")

    bar_of_row = np.zeros(len(rows), np.intp)
    starts_s, measures = [0.0], [keys[0][0]]
    for (measure, _), own in zip(keys[1:], members[1:], strict=True):
        start_s = max(_downbeat_s(rows[own]), starts_s[-1] + SHORTEST_NOTE_S)
        # Bars in which no note begins have no rows, but a measure file counts them. A skipped ending takes no time.
        silent = measure - measures[-1] - 1
        bar_s = starts_s[-1] - starts_s[-2] if len(starts_s) > 1 else _STRAGGLER_S
        if 0 < silent < (start_s - starts_s[-1]) / bar_s - 0.5:
            starts_s += np.linspace(starts_s[-1], start_s, silent + 2)[1:-1].tolist()
            measures += range(measure - silent, measure)
        bar_of_row[own] = len(starts_s)
        starts_s.append(start_s)
        measures.append(measure)
    bars = _bars(np.array([*starts_s, max(end_s, starts_s[-1] + SHORTEST_NOTE_S)]), measures)
    bars["earlier_passes"][bar_of_row] = np.maximum(rows["repeat_pass"], 1) - 1
    first_beat = rows["beat"][0]
    if first_beat > 1 and not rows["start"][0]:  # a pickup
        bars["fill"][0] = 1 - (first_beat - 1) / np.floor(np.nanmax(rows["beat"]))
    return bar_of_row, bars


def _downbeat_s(rows: np.ndarray) -> float:
    """Where the beats of one bar's rows put its start; without them, at its first note."""
    beats, starts_s = rows["beat"], rows["start"]
    if not np.isfinite(beats).all():
        return float(starts_s[0])
    first_s = starts_s[beats == beats.min()].max()  # grace notes share their main note's beat
    beat_s = (starts_s[-1] - first_s) / (beats[-1] - beats.min()) if beats[-1] > beats.min() else 0
    return float(first_s - max(beats.min() - 1, 0) * beat_s)


def _bars(edges_s: np.ndarray, measures: int | list[int]) -> np.ndarray:
    bars = np.zeros(len(edges_s) - 1, WRITTEN_BAR)
    bars["start"], bars["end"], bars["measure"], bars["fill"] = edges_s[:-1], edges_s[1:], measures, 1
    return bars
