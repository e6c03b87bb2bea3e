"""The inner loops of the search, over a block of steps and a window of events.

Each event holds the best path that ends in it, with that path's own tempo. So durations count, although no tempo is
known beforehand. The loops over events have no branches but choices of values, so that the compiler vectorises them.
"""

from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.listening import STEP_S
from scoreaudio.kernels import kernel

AWAY = -1  # from the score
NO_WAY = np.float32(1e9)
GAIN, AGE, PACE, DOUBT = range(4)  # a path's rows: steps in this event, steps to a written second, its log's variance
_LEFT_EVENT = AGE  # the path that is away from the score has no age, but remembers where it left

_STAY, _NEXT, _SKIP, _LAND, _BEGIN, _SHORTCUT = range(6)  # the first three are the number of events moved
_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], np.float32)
_WRITTEN_PACE = np.float32(1 / STEP_S)
_UNKNOWN_TEMPO = np.float32(0.5)


class Steps(NamedTuple):
    stay: np.ndarray  # (steps, events) the gain for being in an event, over the background
    enter: np.ndarray  # (steps, events) the further gain for beginning it
    worst: np.ndarray  # the least gain
    begin_price: np.ndarray  # inside a movement
    end_price: np.ndarray  # for leaving at a movement's end...
    stop_price: np.ndarray  # ...and how much more anywhere else


class Window(NamedTuple):
    low: int  # its first event
    shortcuts: np.ndarray  # (n, 2) from and to, sorted by the latter
    length_s: np.ndarray
    jump_price: np.ndarray  # for landing here from elsewhere
    opens_inside: np.ndarray  # 0 for a movement's first event, otherwise 1
    closes_inside: np.ndarray


class Prices(NamedTuple):
    """See `Priors`."""

    resume: np.float32
    backward: np.float32
    event: np.float32
    skip: np.float32
    hurry: np.float32
    linger: np.float32
    fresh_steps: np.float32
    duration_variance: np.float32
    tempo_variance: np.float32


@kernel(fastmath=True, error_model="numpy", inline="always")
def _surprise(steps: np.float32, expected: np.float32, doubt: np.float32, prices: Prices) -> tuple[np.float32, ...]:
    """About the log of a duration over the expected one, with a step added to both. Its price is Gaussian at first."""
    ratio = _TWO * (steps - expected) / (steps + expected + _TWO)
    most = prices.linger if ratio > 0 else prices.hurry
    return ratio, most * ratio * ratio / (ratio * ratio + _TWO * most * (doubt + prices.duration_variance))


@kernel(fastmath=True, error_model="numpy")
def _move_on(
    paths: np.ndarray, length_s: np.ndarray, prices: Prices, held: np.ndarray, onward: np.ndarray, past: np.ndarray
) -> None:
    """Each path's gain if it is `held`, the path that goes `onward`, and its gain `past` the next event.

    The last two are stored at the event that they reach. A Kalman filter follows the tempo.
    """
    for event in range(len(length_s)):
        gain, pace, doubt = paths[GAIN, event], paths[PACE, event], paths[DOUBT, event]
        ratio, price = _surprise(paths[AGE, event], pace * length_s[event], doubt, prices)
        held[event] = gain - (price if ratio > 0 else _ZERO)
        # One fermata moves the tempo little, but raises the doubt, so that a new tempo is soon learnt.
        pull, ratio = doubt / (doubt + prices.duration_variance), min(max(ratio, -_ONE), _ONE)
        onward[GAIN, event + 1] = gain - price - pull
        onward[PACE, event + 1] = pace * (_ONE + _HALF * pull * ratio) / (_ONE - _HALF * pull * ratio)
        onward[DOUBT, event + 1] = (_ONE - pull) * doubt + prices.tempo_variance * (_ONE + _TWO * _TWO * ratio * ratio)
    for event in range(len(length_s)):
        price = _surprise(_ZERO, onward[PACE, event] * length_s[event], onward[DOUBT, event], prices)[1]
        past[GAIN, event + 1] = onward[GAIN, event] - price - prices.skip
        past[PACE, event + 1], past[DOUBT, event + 1] = onward[PACE, event], onward[DOUBT, event]


@kernel(fastmath=True, error_model="numpy")
def advance(
    steps: Steps, window: Window, prices: Prices, paths: np.ndarray, away: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Carry `paths`, (4, events), and `away` through the steps.

    Returns each path's moves, and for each step the event that `away` has just left, if it is a new path.
    """
    low, shortcuts, length_s, jump_price, opens_inside, closes_inside = window
    moves, left = np.empty(steps.stay.shape, np.uint8), np.full(len(steps.stay), AWAY)
    held, arrivals = np.empty(len(length_s), np.float32), np.ones((2, 4, len(length_s) + 1), np.float32)
    onward, past = arrivals[0], arrivals[1]
    onward[GAIN, 0] = past[GAIN, 0] = -NO_WAY
    for step in range(len(moves)):
        _move_on(paths, length_s, prices, held, onward, past)
        stop_price, best = steps.stop_price[step], away[GAIN] + steps.end_price[step]
        for event in range(len(held)):
            if held[event] - stop_price * closes_inside[event] > best:
                best, left[step] = held[event] - stop_price * closes_inside[event], low + event
        if left[step] != AWAY:
            away[GAIN], away[PACE] = best - steps.end_price[step], paths[PACE, left[step] - low]
            away[_LEFT_EVENT] = left[step]

        resumed, away_gain, away_pace = np.int32(away[_LEFT_EVENT] + 1 - low), away[GAIN] - prices.resume, away[PACE]
        stay, enter, move = steps.stay[step], steps.enter[step], moves[step]
        worst, begin_price = steps.worst[step], steps.begin_price[step]
        for event in range(len(held)):
            gain, pace, doubt, code = -begin_price * opens_inside[event], _WRITTEN_PACE, _UNKNOWN_TEMPO, _BEGIN
            landing = away_gain - jump_price[event] * np.float32(np.int32(event) != resumed)
            landing -= prices.backward * np.float32(np.int32(event) < resumed)
            if landing > gain:
                gain, pace, doubt, code = landing, away_pace, _UNKNOWN_TEMPO * _HALF * _HALF, _LAND
            rival = past[GAIN, event], past[PACE, event], past[DOUBT, event]
            if rival[0] > gain:
                (gain, pace, doubt), code = rival, _SKIP
            rival = onward[GAIN, event], onward[PACE, event], onward[DOUBT, event]
            if rival[0] > gain:
                (gain, pace, doubt), code = rival, _NEXT
            enter[event] = max(stay[event] + enter[event], worst + min(enter[event], _ZERO)) - prices.event
            gain, age = gain + enter[event], paths[AGE, event]
            staying = max(stay[event], worst)
            staying = min(staying, staying * prices.fresh_steps / (prices.fresh_steps + age))
            rival = paths[GAIN, event] + staying, paths[PACE, event], paths[DOUBT, event]
            held[event] = max(held[event] + staying, gain)
            if held[event] > gain:
                (gain, pace, doubt), code = rival, _STAY
            paths[GAIN, event], paths[PACE, event], paths[DOUBT, event] = gain, pace, doubt
            paths[AGE, event], move[event] = age + _ONE if code == _STAY else _ONE, code

        code = _SHORTCUT  # plus the shortcut's rank among those to its event
        for number in range(len(shortcuts)):
            source, target = shortcuts[number]
            code = code + 1 if number and shortcuts[number - 1, 1] == target else _SHORTCUT
            gain = onward[GAIN, source + 1] + enter[target]
            if gain > held[target] and code < 256:
                paths[GAIN, target], paths[AGE, target], held[target], move[target] = gain, 1, gain, code
                paths[PACE, target], paths[DOUBT, target] = onward[PACE, source + 1], onward[DOUBT, source + 1]
    return moves, left


@kernel()
def trace(
    moves: np.ndarray, left: np.ndarray, window: Window, at: int, event: np.ndarray, landed: np.ndarray
) -> tuple[int, bool]:
    """Follow the path back through a block from the event `at`: to where it came from, and whether it began here."""
    low, shortcuts = window.low, window.shortcuts
    for step in range(len(moves) - 1, -1, -1):
        event[step], move = at, _LAND if at == AWAY else int(moves[step, at - low])
        landed[step] = at != AWAY and _LAND <= move <= _BEGIN
        if move == _BEGIN:
            return AWAY, True
        if move == _LAND:
            at = left[step]
        elif move >= _SHORTCUT:
            at = low + shortcuts[np.searchsorted(shortcuts[:, 1], at - low) + move - _SHORTCUT, 0]
        else:
            at -= move
    return at, False
