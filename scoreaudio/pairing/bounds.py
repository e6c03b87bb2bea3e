"""Where a row starts and ends: around the whole piece and the decay of its last chord, and short of its neighbours.

The search's own edges are only a hint. It may miss an opening, or take a neighbour's chords for the piece's. So each
edge moves to a pause. Steps that are negated turn the question about a start into that about an end.
"""

import numpy as np

from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.pairing.fit import Fit
from scoreaudio.pairing.tracing import AUDIBLE, Performance


def _steps(seconds: float) -> int:
    return round(seconds / STEP_S)


_SILENCE = _steps(0.2)  # the shortest pause...
_TONELESS = _steps(0.7)  # ...and the shortest one with noise in it, such as applause
_SLACK = _steps(0.3)
_STRAY = _steps(2.5)  # so far the search may reach into a neighbour unnoticed
_MISSED = _steps(15)  # it may miss so much of an opening or an ending; with more missing, this is an excerpt
_LEAD_IN = _steps(0.7)
_RING = _steps(12)
_AFTER_DECAY = _steps(2)
_OTHER_MUSIC = _steps(6)
_STRUCK = 0.6  # the detector's chance for an onset
_NEW_SOUND = 8.0  # times the least power since the piece's end


class Bounds:
    def __init__(self, listening: Listening) -> None:
        self._listening, self._musical = listening, listening.musical
        paused = np.zeros(listening.steps, bool)
        for quiet, least in (listening.silent, _SILENCE), (listening.sound.max(axis=1) < AUDIBLE, _TONELESS):
            for first, last in runs_of(quiet):
                paused[first:last] |= last - first >= least
        # Pauses lie before and after the recording too.
        self._starts, self._ends = (runs_of(np.r_[True, paused, True]) - 1).clip(0, listening.steps).T

    def around(self, piece: Performance, floor: int, ceiling: int) -> tuple[int, int]:
        """The steps of a row. Other pieces sound up to `floor`, and from `ceiling` on."""
        starts, ends = self._starts, self._ends
        first, last = max(piece.first, floor), min(piece.last, ceiling)
        last = int(starts[(piece.last_onset < starts) & (ends < last)].min(initial=last))  # held through a pause
        reach = min(piece.steps // 8, _MISSED)
        first = -_edge(-first, _steps(piece.missing_before_s), -ends, -floor, _STRAY, reach)
        last = _edge(last, _steps(piece.missing_after_s), starts, ceiling, _RING, reach)
        return self._lead_in(first, floor), self._rung_out(last, ceiling)

    def trimmed(self, first: int, last: int, fit: Fit) -> tuple[int, int]:
        """A row without what its `fit` mostly masks beyond a pause, or beyond the score's own first or last note."""
        masked = np.zeros(last - first, bool)
        for stretch in fit.masked_steps:
            masked[slice(*stretch)] = True
        balance = np.r_[0, np.cumsum(self._musical[first:last] * np.where(masked, 2, -1))]
        half = (first + last) // 2
        starts = np.union1d(self._ends[self._ends < half], first + np.array([0, *fit.opening_steps]))
        ends = np.union1d(self._starts[half < self._starts], [last, *(first + step for step in fit.closing_steps)])
        starts, ends = starts[(first <= starts) & (starts < last)], ends[ends <= last][::-1]  # the widest row first
        loss = np.where(starts[:, None] < ends, balance[ends - first] - balance[starts - first, None], np.inf)
        best = np.unravel_index(loss.argmin(), loss.shape)
        start, end = int(starts[best[0]]), int(ends[best[1]])
        return self._lead_in(start, first), self._rung_out(end, last)

    def is_alone(self, first: int, last: int) -> bool:
        """Whether the recording has hardly any music but this."""
        return bool(self._musical.sum() - self._musical[first:last].sum() < _OTHER_MUSIC)

    def _lead_in(self, first: int, floor: int) -> int:
        earliest = max(first - _LEAD_IN, floor)
        return max(first - 2, floor) if self._musical[earliest : max(first - _SLACK, 0)].any() else earliest

    def _rung_out(self, last: int, ceiling: int) -> int:
        heard, after = self._listening, slice(last, min(last + _RING, ceiling))
        ringing = heard.sound[max(last - _SLACK, 0) : last].max(axis=0, initial=0) > AUDIBLE
        over = (heard.onset[after] * ~ringing).max(axis=1) > _STRUCK
        over |= heard.power[after] > _NEW_SOUND * np.minimum.accumulate(heard.power[after])
        over |= np.cumsum(heard.silent[after]) > _AFTER_DECAY
        return last + max(int(over.argmax()) - 2, 0) if over.any() else after.stop


def _edge(edge: int, missing: int, pauses: np.ndarray, limit: int, near: int, reach: int) -> int:
    """Where the music stops that the search followed up to `edge`, with so many steps of its score `missing`.

    A pause that is `near` shows that the edge is no neighbour's. One within `reach` may end music that the score lacks.
    """
    outward = pauses[(edge - _SLACK <= pauses) & (pauses <= limit)]
    inward = pauses[(edge - _STRAY <= pauses) & (pauses < edge - _SLACK)]
    if len(inward) and not (outward <= edge + near).any():
        return int(inward.min())
    if missing > _MISSED:
        return max(int(outward.min(initial=limit)), edge)
    outward = outward[outward <= edge + max(2 * missing + _STRAY, reach)]
    return (
        max(int(outward[np.abs(outward - edge - missing).argmin()]), edge)
        if len(outward)
        else min(edge + missing, limit)
    )
