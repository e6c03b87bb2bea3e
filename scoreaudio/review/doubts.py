"""The passages that a person should listen to, and which of them they have dealt with."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.verdict import MISMATCH
from scoreaudio.corrections import Correction
from scoreaudio.records import within
from scoreaudio.review.passages import bars_name, inner_masks, rated_bars

_QUEUED_BELOW = 0.7  # a bar's confidence
_JOINED_S = 1.0
_NEAR_S = 1.0
_SHORTEST_PART_S = 0.3


@dataclass(frozen=True, order=True)
class Doubt:
    confidence: float  # of its worst bar; 0 if it has no labels
    track_id: str
    start_s: float
    end_s: float
    title: str
    masked: bool

    def is_settled(self, corrections: Sequence[Correction]) -> bool:
        """Whether a bar in it was corrected, or most of it was kept or excluded."""
        decided_s = 0.0
        for row in corrections:
            if row.action == "bar" and self.start_s - _NEAR_S < (row.start_s or 0) < self.end_s + _NEAR_S:
                return True
            decided_s += max(min(row.end_s or 0, self.end_s) - max(row.start_s or 0, self.start_s), 0)
        return decided_s > (self.end_s - self.start_s) / 2


def doubts_of(track_id: str, alignment: Alignment) -> list[Doubt]:
    """Runs of unsure bars and of masks within the piece. Applause before and after it needs no look."""
    bars, mismatches = rated_bars(alignment), alignment.masked[alignment.masked["label"] == MISMATCH.encode()]
    unsure = bars[bars["confidence"] < _QUEUED_BELOW]
    runs: list[list[float]] = []
    for start_s, end_s in sorted(
        row[:2] for rows in (unsure, mismatches, inner_masks(alignment)) for row in rows.tolist()
    ):
        if runs and start_s < runs[-1][1] + _JOINED_S:
            runs[-1][1] = max(runs[-1][1], end_s)
        else:
            runs.append([max(start_s, 0), end_s])
    doubts, dropped = [], alignment.itinerary.dropped() if alignment.itinerary else []
    for start_s, end_s in runs:
        margin_s = min((end_s - start_s) / 4, 0.2)  # a mask reaches a little into the bars beside it
        own = within(bars, start_s + margin_s, end_s - margin_s)
        lost = [rows for rows, from_s, to_s in dropped if from_s < end_s and to_s > start_s]
        title = bars_name(own, alignment) if len(own) else "No labels"
        if lost:
            title = f"{bars_name(lost[0], alignment)} (dropped)"
        confidence = float(own["confidence"].min()) if len(own) else 0.0
        is_masked = len(within(alignment.masked, start_s, end_s)) > 0
        doubts.append(Doubt(confidence, track_id, round(start_s, 3), round(end_s, 3), title, is_masked))
    return doubts


def acceptance_of(alignment: Alignment, start_s: float, end_s: float) -> list[Correction]:
    """The rows for "this passage is right". Masked sound without labels stays out, since it would teach silence."""
    labelled = [row[:2] for rows in (alignment.notes, alignment.bars) for row in within(rows, start_s, end_s).tolist()]
    starts_s, ends_s = np.array(sorted(labelled)).reshape(-1, 2).T
    edges_s = []
    for from_s, to_s in zip([start_s, *np.maximum.accumulate(ends_s)], [*starts_s, end_s], strict=True):
        if to_s - from_s > _SHORTEST_PART_S and len(within(alignment.masked, from_s, to_s)):
            edges_s += [round(float(from_s), 3), round(float(to_s), 3)]
    parts = zip(cycle(("keep", "exclude")), pairwise([start_s, *edges_s, end_s]))
    return [
        Correction(action, from_s, to_s)
        for action, (from_s, to_s) in parts
        if action == "exclude" or not edges_s or to_s - from_s > _SHORTEST_PART_S
    ]
