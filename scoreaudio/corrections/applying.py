"""A track's labels as its corrections make them. `build` and `review` both come here, so they agree."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.alignment.result import Alignment, Itinerary
from scoreaudio.corrections.rows import Correction
from scoreaudio.records import SPAN, opens_bar, without

if TYPE_CHECKING:
    from scoreaudio.alignment.realigning import Realigner
    from scoreaudio.audio import Recording

# Raise this whenever the same `bar` rows would give other labels: builds then redo the tracks that have any.
REALIGNING_VERSION = 1
EXCLUDED = "excluded by a person"
MAX_MOVE_S = 60.0
_SHORTEST_BAR_S = 0.05
_PAST_END_S = 1.0  # the last frame's centre may lie after the last sample


class Corrector:
    def __init__(self, labels: Alignment, recording: "Recording | None", duration_s: float) -> None:
        self._labels, self._recording, self._duration_s = labels, recording, duration_s
        self._itinerary = labels.itinerary or Itinerary.of_labels(labels)

    def corrected(self, corrections: Sequence[Correction]) -> Alignment:
        """Raises `TableError` for a row that cannot apply."""
        for row in corrections:
            if (row.start_s or 0) >= self._duration_s:
                raise row.error(f"start is {row.start_s:g} s, but the track ends at {self._duration_s:.1f} s")
        pins = self._pins([row for row in corrections if row.action == "bar"])
        labels = self._realigner.realigned(pins) if pins else self._labels
        return replace(labels, masked=masks_after(labels.masked, corrections, self._duration_s))

    def snapped(self, tap: Correction) -> Correction:
        """A bar time that was tapped, moved to the onset that it means."""
        row = self._row_of(tap)
        return replace(tap, start_s=round(self._realigner.onset_near(row, tap.start_s or 0), 3))

    @cached_property
    def _realigner(self) -> "Realigner":
        from scoreaudio.alignment.realigning import Realigner

        return Realigner(self._labels, self._recording, self._duration_s)

    def _pins(self, corrections: Iterable[Correction]) -> dict[int, float]:
        by_row = dict(sorted({self._row_of(row): row for row in corrections}.items()))
        for earlier, later in pairwise(by_row.values()):
            if (later.start_s or 0) < (earlier.start_s or 0) + _SHORTEST_BAR_S:
                raise later.error(
                    f"bar {later.measure} cannot start at {later.start_s:g} s, since bar {earlier.measure} comes "
                    f"before it and was put at {earlier.start_s:g} s"
                )
        return {row: correction.start_s or 0.0 for row, correction in by_row.items()}

    def _row_of(self, correction: Correction) -> int:
        """Where several movements have a bar of that number, the one nearest in time is meant."""
        itinerary, measure = self._itinerary, correction.measure
        bars, repeat_pass = itinerary.bars, 1 if correction.repeat_pass is None else correction.repeat_pass
        numbers, named = bars["measure"][bars["measure"] >= 0], (bars["measure"] == measure) & opens_bar(bars)
        if not named.any():
            known = f"its bars are {numbers.min()} to {numbers.max()}" if len(numbers) else "its labels have no bars"
            raise correction.error(f"the track has no bar {measure}; {known}")
        if not len(rows := np.flatnonzero(named & (bars["repeat_pass"] == repeat_pass))):
            passes = ", ".join(map(str, np.unique(bars["repeat_pass"][named])))
            raise correction.error(f"bar {measure} has no repeat_pass {repeat_pass} in this track, only {passes}")
        away_s = np.abs(itinerary.start_s[rows] - correction.start_s)
        row = int(rows[away_s.argmin()])
        if itinerary.labelled[row] and away_s.min() > MAX_MOVE_S:
            raise correction.error(
                f"bar {measure} is heard at {itinerary.start_s[row]:.1f} s, and a correction moves a bar by at most "
                f"{MAX_MOVE_S:g} s; is {correction.start_s:g} in seconds, and is this the right repeat_pass?"
            )
        return row


def masks_after(masked: np.ndarray, corrections: Iterable[Correction], duration_s: float) -> np.ndarray:
    for row in corrections:
        if row.start_s is not None and row.end_s is not None:
            end_s = row.end_s if row.end_s < duration_s else duration_s + _PAST_END_S
            masked = without(masked, row.start_s, end_s)
            if row.action == "exclude":
                masked = np.sort(np.r_[masked, np.array([(row.start_s, end_s, EXCLUDED)], SPAN)])
    return masked
