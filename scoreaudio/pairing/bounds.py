"""Where a row starts and ends: around the whole piece and the decay of its last chord, and short of its neighbours."""

import numpy as np

from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.pairing.tracing import Performance

_SILENT_STEPS = round(0.3 / STEP_S)
_TONELESS_STEPS = round(1.5 / STEP_S)  # such as applause
_MISSED_S = 20.0  # the search may miss so much of an opening or an ending; with more missing, it is an excerpt
_SLACK_STEPS = 4
_LEAD_IN_STEPS = round(0.7 / STEP_S)
_RING_STEPS = round(12 / STEP_S)
_AFTER_DECAY_STEPS = round(2 / STEP_S)
_NEW_SOUND = 8.0  # times the least power since the piece's end
_STRUCK = 0.6


class Bounds:
    def __init__(self, steps: Listening) -> None:
        self._steps = steps
        paused = np.zeros(steps.steps, bool)
        for quiet, least in (steps.silent, _SILENT_STEPS), (steps.sound.max(axis=1) < 0.3, _TONELESS_STEPS):
            for first, last in runs_of(quiet):
                paused[first:last] |= last - first >= least
        self._pause_starts, self._pause_ends = runs_of(paused).T

    def around(self, piece: Performance, floor: int, ceiling: int) -> tuple[int, int]:
        """The steps of a row. Other pieces sound up to `floor`, and from `ceiling` on."""
        first, last = max(piece.first, floor), min(piece.last, ceiling)
        # The search may hold the last chord through a pause, and into the next piece.
        held = self._pause_starts[(piece.last_onset < self._pause_starts) & (self._pause_starts < last)]
        last = int(held.min(initial=last))
        first = -_outer_edge(-first, piece.missing_before_s, -self._pause_ends, -floor)
        last = _outer_edge(last, piece.missing_after_s, self._pause_starts, ceiling)
        return self._lead_in(first, floor), self._rung_out(last, ceiling)

    def _lead_in(self, first: int, floor: int) -> int:
        earliest = max(first - _LEAD_IN_STEPS, floor)
        before = self._steps.musical[earliest : max(first - _SLACK_STEPS, 0)]
        return max(first - 2, floor) if before.any() else earliest

    def _rung_out(self, last: int, ceiling: int) -> int:
        steps, after = self._steps, slice(last, min(last + _RING_STEPS, ceiling))
        ringing = steps.sound[max(last - _SLACK_STEPS, 0) : last].max(axis=0, initial=0) > 0.3
        power = steps.power[after]
        over = (steps.onset[after] * ~ringing).max(axis=1) > _STRUCK
        over |= power > _NEW_SOUND * np.minimum.accumulate(power)
        over |= np.cumsum(steps.silent[after]) > _AFTER_DECAY_STEPS
        return last + max(int(over.argmax()) - 2, 0) if over.any() else after.stop


def _outer_edge(edge: int, missing_s: float, pauses: np.ndarray, limit: int) -> int:
    """Where the music stops that the search followed up to `edge`. With all steps negated, where it begins."""
    pauses = np.r_[pauses[(edge - _SLACK_STEPS <= pauses) & (pauses < limit)], limit]
    if missing_s > _MISSED_S:
        return max(int(pauses.min()), edge)
    expected = edge + round(missing_s / STEP_S)
    nearest = int(pauses[np.abs(pauses - expected).argmin()])
    return max(nearest, edge) if nearest - expected <= expected - edge + _SLACK_STEPS else expected
