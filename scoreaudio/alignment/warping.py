"""Labels from one warp of the whole score: bar by bar without audio, or by synctoolbox as in the paper."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.alignment.anchors import Anchors, fit_measures, usual_orders
from scoreaudio.alignment.result import Alignment
from scoreaudio.records import SHORTEST_NOTE_S
from scoreaudio.score import PlayedScore, ScoreSource, read_score
from scoreaudio.tables.measures import Measures

if TYPE_CHECKING:
    from scoreaudio.audio import Recording


def align_by_measures(score: ScoreSource, measures: Measures, transposition: int = 0) -> Alignment:
    """Labels without audio: each bar is stretched evenly between its annotations."""
    score = read_score(score)
    route = np.array(score.route)
    anchors, _ = fit_measures(measures, score, route, usual_orders(score))
    played = score.play(route[anchors.order])
    written_s, first = np.unique(anchors.written_s(played.bars[anchors.index]), return_index=True)
    time_s = anchors.time_s[first]
    # Beyond the annotations the music goes on at their mean tempo.
    reach_s, ends = np.array([-1.0, 1.0]) * played.bars["end"][-1], [0, len(first)]
    time_s = np.insert(time_s, ends, time_s[[0, -1]] + reach_s * np.ptp(time_s) / max(np.ptp(written_s), 1e-3))
    written_s = np.insert(written_s, ends, written_s[[0, -1]] + reach_s)
    notes, bars = _warped(played, transposition, lambda at_s: np.interp(at_s, written_s, time_s).clip(0))
    return Alignment(notes, bars, transposition=transposition, repairs=measures.repairs)


def warp_by_synctoolbox(
    played: PlayedScore, recording: "Recording", anchors: Anchors | None, transposition: int, tuning_cents: float
) -> tuple[np.ndarray, np.ndarray]:
    """Notes and bars. `anchors` refer to the bars of `played`."""
    from scoreaudio.alignment.synctoolbox import align_with_synctoolbox

    pairs_s = np.c_[anchors.written_s(played.bars[anchors.index]), anchors.time_s] if anchors else None
    warp = align_with_synctoolbox(played.notes, recording, pairs_s, transposition, tuning_cents)
    return _warped(played, transposition, warp)


def _warped(
    played: PlayedScore, transposition: int, warp: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    notes, bars = played.notes.copy(), played.bars.copy()
    notes["pitch"] += transposition
    for rows in (notes, bars):
        rows["start"], rows["end"] = warp(rows["start"]), warp(rows["end"])
    notes["end"] = np.maximum(notes["end"], notes["start"] + SHORTEST_NOTE_S)
    return notes, bars
