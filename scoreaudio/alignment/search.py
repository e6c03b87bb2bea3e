"""The Viterbi search: which event of the score each step of the recording plays, if any.

Besides going on, a path may take a shortcut past a repeat, or leave the score and land anywhere in it, at any time.
"""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.evidence import Chroma, background
from scoreaudio.alignment.priors import PRIORS
from scoreaudio.alignment.viterbi import AWAY, GAIN, NO_WAY, Prices, Steps, Window, advance, trace

# Prices are minus the log of how often a thing happens.
_EXCERPT_PRICE = 3.0  # for beginning or stopping inside a movement
_BREAK_PRICE = 8.0  # more, if there is music before or after; half of it for music after a movement's end
_RESUME_PRICE = 3.0
_JUMP_PRICE = 7.0
_OFF_BARLINE_PRICE = 3.0
_BACKWARD_PRICE = 30.0  # a passage that resembles an earlier one is likelier than an unwritten repeat
_GUIDE_GAIN = 2.5  # for each step, of which a row guides about ten
_MUSIC_GAIN = 10.0  # onsets that are worth this much show that there is music

_BLOCK_STEPS = 256
_WINDOW_EVENTS = 4096  # a longer score is searched only around the path, unless that is lost
_KEPT_MOVES = 1 << 26  # beyond these, a block is searched again on the way back


@dataclass(frozen=True)
class Chain:
    """The events to search for."""

    chroma: Chroma
    length_s: np.ndarray
    opens_bar: np.ndarray
    opens_movement: np.ndarray
    closes_movement: np.ndarray
    shortcuts: np.ndarray  # (n, 2) events from and to, sorted by the latter
    may_go_back: bool

    def around(self, event: int) -> tuple[int, int]:
        """The range of events that a path can reach from this one in a block, by shortcuts too."""
        near = self.shortcuts[(np.abs(self.shortcuts - event) < _WINDOW_EVENTS // 8).any(axis=1)]
        reach = _WINDOW_EVENTS // 4
        return int(max(near.min(initial=event) - reach, 0)), int(
            min(near.max(initial=event) + reach, len(self.length_s))
        )

    def window(self, low: int, high: int) -> Window:
        opens, part = self.opens_movement[low:high], slice(low, high)
        jump_price = ~opens * (_JUMP_PRICE + _OFF_BARLINE_PRICE * ~self.opens_bar[part])
        rows = np.array([self.length_s[part], jump_price, ~opens, ~self.closes_movement[part]], np.float32)
        return Window(low, self.shortcuts[(self.shortcuts[:, 0] >= low) & (self.shortcuts[:, 1] < high)] - low, *rows)


@dataclass(frozen=True)
class Path:
    event: np.ndarray  # (steps,) the event being played, or AWAY
    landed: np.ndarray  # (steps,) True where the path comes onto the score, or jumps within it
    gain: float  # the log odds that the recording follows the score like this, and is not background throughout

    def runs(self) -> list[np.ndarray]:
        """The steps of each stretch that follows the score without a break."""
        on = np.flatnonzero(self.event != AWAY)
        return np.split(on, np.flatnonzero(self.landed[on])[1:])


@dataclass(frozen=True)
class _Front:
    """The best paths up to a step: in some events, and away from the score."""

    event: np.ndarray
    paths: np.ndarray  # (4, len(event))
    away: np.ndarray

    def within(self, low: int, high: int) -> np.ndarray:
        paths, inside = np.ones((4, high - low), np.float32), (low <= self.event) & (self.event < high)
        paths[GAIN] = -NO_WAY
        paths[:, self.event[inside] - low] = self.paths[:, inside]
        return paths


def search(heard: Chroma, chain: Chain, guide: np.ndarray | None = None) -> Path:
    """The best path. `guide` gives each step a range of events, (steps, 2), that it should favour."""
    events, level, prices = len(chain.length_s), background(heard, chain.chroma), _prices(chain)
    of_steps = _step_rows(heard, events)

    def carried(front: _Front, first: int, low: int, high: int) -> tuple[_Front, tuple]:
        block, written, window = slice(first, first + _BLOCK_STEPS), chain.chroma[low:high], chain.window(low, high)
        stay = np.c_[heard.sound[block], -level[block]] @ np.c_[written.sound, np.ones(high - low, np.float32)].T
        for step, (near, far) in enumerate(() if guide is None else (guide[block] - low).clip(0)):
            stay[step, near:far] += _GUIDE_GAIN
        steps = Steps(stay, heard.onset[block] @ written.onset.T, *of_steps[:, block])
        paths, away = front.within(low, high), front.away.copy()
        choices = *advance(steps, window, prices, paths, away), window
        best = np.argsort(-paths[GAIN], kind="stable")[:_WINDOW_EVENTS]
        return _Front(low + best, paths[:, best], away), choices

    front = _Front(np.zeros(0, np.int64), np.zeros((4, 0), np.float32), np.array([-NO_WAY, 1, 1, 1], np.float32))
    blocks, kept_moves, lost = [], 0, True
    for first in range(0, len(heard), _BLOCK_STEPS):
        ranges = [(0, events)]
        if not lost and events > _WINDOW_EVENTS:
            ranges.insert(0, chain.around(front.event[0]))
        for low, high in ranges:
            after, choices = carried(front, first, low, high)
            if not (lost := after.paths[GAIN, 0] < max(after.away[GAIN], max(front.away[GAIN], 0) + 2 * _BREAK_PRICE)):
                break
        kept_moves += choices[0].size
        blocks.append(((front, first, low, high), choices if kept_moves < _KEPT_MOVES else None))
        front = after

    ends = np.r_[front.paths[GAIN] - _EXCERPT_PRICE * ~chain.closes_movement[front.event], front.away[GAIN]]
    at, event, landed = np.r_[front.event, AWAY][ends.argmax()], np.full(len(heard), AWAY), np.zeros(len(heard), bool)
    for block, kept in reversed(blocks):
        at, begun = trace(*(kept or carried(*block)[1]), at, event[block[1] :], landed[block[1] :])
        if begun:
            break
    return Path(event, landed, float(ends.max()))


def _step_rows(heard: Chroma, events: int) -> np.ndarray:
    """The fields of `Steps` that are the same for all events."""
    music = np.cumsum(np.r_[0, (heard.onset.max(axis=1) - PRIORS.onset_gain).clip(0)]) / _MUSIC_GAIN
    before, after = (_BREAK_PRICE * np.minimum(part[:-1], 1) for part in (music, music[-1] - music))
    worst, begin_price = -PRIORS.outlier_price * np.linalg.norm(heard.sound, axis=1), _EXCERPT_PRICE + np.log(events)
    return np.array([worst, begin_price + before, after / 2, _EXCERPT_PRICE + after / 2], np.float32)


def _prices(chain: Chain) -> Prices:
    jumps = _RESUME_PRICE, _BACKWARD_PRICE if chain.may_go_back else NO_WAY
    durations = PRIORS.event_price, PRIORS.skip_price, PRIORS.hurry_price, PRIORS.linger_price, PRIORS.fresh_steps
    return Prices(*np.array([*jumps, *durations, PRIORS.duration_spread**2, PRIORS.tempo_drift**2], np.float32))
