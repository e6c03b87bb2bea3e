"""From the index's leads to performances: the stretches of a recording that follow a score, by the coarse search."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.evidence import Chroma
from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.alignment.route import Route
from scoreaudio.alignment.search import search
from scoreaudio.pairing.index import WINDOW_S, Index
from scoreaudio.pairing.sketch import Sketch

AUDIBLE = 0.3  # the detector's chance for the clearest pitch class
SURE_GAIN = 40.0  # other music does not reach this unless it is akin

_LEAST_GAIN = 8.0
# The votes that a window's leads need, by their rank. One motif has up to 1, and several editions may have many.
_LEAST_VOTES = (0, 0, 1.4, 1.4, *[3.0] * 20)
_SHARE_OF_BEST = 0.25
_LEAD_GAP_S = 3 * WINDOW_S
_MARGIN_STEPS = round(20 / STEP_S)
_SHORT_RUN_STEPS = round(8 / STEP_S)  # a neighbouring piece may resemble the score for so long
_OTHER_MUSIC_STEPS = round(10 / STEP_S)
_BREATH_STEPS = round(0.5 / STEP_S)
_GAP_S = 1.0
_AMPLE_S, _AMPLE_NOTES = 12.0, 50
_NEAR_EVENTS = 16
_NEAR_EDGE_S = 4.0  # of a movement


class Trail(NamedTuple):
    """Leads to one score in one key, in neighbouring windows."""

    score: int
    shift: int
    first: int  # the steps of the windows
    last: int
    likeliest: int  # where the window with most votes begins


class Performance(NamedTuple):
    score: str  # its checksum
    shift: int
    gain: float
    first: int  # steps, to one past the last
    last: int
    last_onset: int
    first_event: int
    last_event: int
    missing_before_s: float  # of its first movement, at the tempo of the recording
    missing_after_s: float
    ample: bool  # whether it plays more of the score than a scale or a cadence, which many scores have

    @property
    def steps(self) -> int:
        return self.last - self.first

    @property
    def whole(self) -> bool:
        """Whether it is nearer to a piece than to an excerpt."""
        return self.missing_before_s + self.missing_after_s < 0.4 * self.steps * STEP_S

    def overlap(self, first: int, last: int) -> float:
        """The share of its steps that lie among these."""
        return max(min(self.last, last) - max(self.first, first), 0) / self.steps


def trails(index: Index, sketch: Sketch) -> Iterator[Trail]:
    windows = defaultdict(list)
    for leads in index.leads(sketch.lines, sketch.duration_s, len(_LEAST_VOTES)):
        for lead, least_votes in zip(leads, _LEAST_VOTES, strict=False):
            if lead.votes >= max(least_votes, _SHARE_OF_BEST * leads[0].votes):
                windows[lead.score, lead.shift].append((lead.start_s, lead.votes))
    for (score, shift), found in windows.items():
        for near in np.split(np.array(found), np.flatnonzero(np.diff(np.array(found)[:, 0]) > _LEAD_GAP_S) + 1):
            times_s = near[0, 0], near[-1, 0] + 1.25 * WINDOW_S, near[near[:, 1].argmax(), 0]
            yield Trail(score, shift, *(round(time_s / STEP_S) for time_s in times_s))


def trace(trail: Trail, name: str, route: Route, heard: Chroma, steps: Listening) -> list[Performance]:
    """The performances that a trail leads to. They may reach far beyond it."""

    def searched(first: int, last: int) -> tuple[float, np.ndarray, list[np.ndarray]]:
        path = search(heard[first:last].transposed(-trail.shift), route.chain)
        return path.gain, np.pad(path.event, (first, 0)), [first + run for run in path.runs() if len(run)]

    if searched(trail.likeliest, trail.likeliest + round(1.25 * WINDOW_S / STEP_S))[0] < _LEAST_GAIN:
        return []
    span, margins = (-1, -1), np.array([2 * _MARGIN_STEPS, 2 * _MARGIN_STEPS])
    while span != (span := (max(trail.first - int(margins[0]), 0), min(trail.last + int(margins[1]), len(heard)))):
        gain, event, runs = searched(*span)
        margins[np.array([runs[0][0] - span[0], span[1] - runs[-1][-1]]) < _MARGIN_STEPS] *= 3

    found = []
    for group in _grouped(_without_strays(runs, event), event, route, steps):
        first, last = int(group[0][0]), int(group[-1][-1]) + 1
        own_gain = gain if len(group) == len(runs) else searched(first, last)[0]
        last_onset = int(group[-1][np.argmax(event[group[-1]] == event[last - 1])])
        events = int(event[first]), int(event[last - 1])
        pace = _pace(group, event, route)
        missing_s = pace * _written_before_s(events[0], route), pace * _written_after_s(events[1], route)
        # A first chord that is held through a long silence is the last chord of the piece before.
        opening = group[0][event[group[0]] == events[0]]
        if len(silence := opening[steps.silent[opening]]) * STEP_S > _GAP_S + pace * route.chain.length_s[events[0]]:
            first = min(int(silence[-1]) + 1, last - 1)
        ample = _is_ample(np.unique(event[np.concatenate(group)]), pace, route)
        if own_gain >= _LEAST_GAIN:
            found.append(Performance(name, trail.shift, own_gain, first, last, last_onset, *events, *missing_s, ample))
    return found


def rejoined(performances: list[Performance]) -> list[Performance]:
    """Each once, and in one part where a score resumes after music that is no other piece, such as a cadenza."""
    joined: list[Performance] = []
    for one in sorted(performances, key=lambda one: (one.score, one.shift, one.first, -one.gain)):
        before = joined[-1] if joined and joined[-1][:2] == one[:2] else None
        if before and one.first < before.last - _BREATH_STEPS:  # found from two trails
            joined[-1] = max(before, one, key=lambda either: either.gain)
        elif before and _resumes(before, one, performances):
            start = {name: getattr(before, name) for name in ("first", "first_event", "missing_before_s")}
            joined[-1] = one._replace(gain=before.gain + one.gain, ample=before.ample or one.ample, **start)
        else:
            joined.append(one)
    return joined


def _resumes(before: Performance, after: Performance, others: list[Performance]) -> bool:
    gap = after.first - before.last
    return (
        min(before.missing_after_s, after.missing_before_s) > _NEAR_EDGE_S
        and after.first_event > before.last_event - _NEAR_EVENTS
        and gap < 2 * min(before.steps, after.steps)
        and min(before.gain, after.gain) >= SURE_GAIN / 2
        and not any(other.gain >= SURE_GAIN and other.overlap(before.last, after.first) > 0.5 for other in others)
    )


def _without_strays(runs: list[np.ndarray], event: np.ndarray) -> list[np.ndarray]:
    """A short run counts only if the score goes on from it, or to it."""
    onward = [0 <= event[after[0]] - event[before[-1]] <= _NEAR_EVENTS for before, after in pairwise(runs)]
    chain = np.cumsum(np.logical_not([True, *onward]))
    steps = np.bincount(chain, [len(run) for run in runs])
    return [run for run, own in zip(runs, steps[chain], strict=True) if own >= min(_SHORT_RUN_STEPS, steps.max())]


def _grouped(runs: list[np.ndarray], event: np.ndarray, route: Route, steps: Listening) -> list[list[np.ndarray]]:
    """The runs of each performance. Other music ends one, and so does a pause before the piece begins again."""
    groups = [runs[:1]]
    for before, after in pairwise(runs):
        since_onset = slice(before[np.argmax(event[before] == event[before[-1]])], after[0] + _BREATH_STEPS)
        paused = np.count_nonzero(steps.sound[since_onset].max(axis=1) < AUDIBLE) >= _BREATH_STEPS
        other_music = np.count_nonzero(steps.musical[before[-1] : after[0]]) > _OTHER_MUSIC_STEPS
        begun, left, resumed, reached = event[[groups[-1][0][0], before[-1], after[0], after[-1]]].tolist()
        if other_music or (paused and _begins_again(begun, left, resumed, reached, route)):
            groups.append([])
        groups[-1].append(after)
    return groups


def _begins_again(begun: int, left: int, resumed: int, reached: int, route: Route) -> bool:
    """Whether a jump between these events is no repeat that the score lacks.

    A repeat of the opening goes further the second time, and one of a later part leads to the end again.
    """
    anew = _written_before_s(resumed, route) < _NEAR_EDGE_S or abs(resumed - begun) < _NEAR_EVENTS
    ended, ends_again = (_written_after_s(event, route) < _NEAR_EDGE_S for event in (left, reached))
    return resumed < left and ((anew and reached < left + _NEAR_EVENTS) or (ended and (anew or not ends_again)))


def _is_ample(events: np.ndarray, pace: float, route: Route) -> bool:
    notes = np.isin(route.events.of_note, events).sum()
    return bool(notes >= _AMPLE_NOTES and pace * route.chain.length_s[events].sum() >= _AMPLE_S)


def _pace(runs: list[np.ndarray], event: np.ndarray, route: Route) -> float:
    """Recorded seconds for each written one."""
    written_s = sum(route.chain.length_s[np.unique(event[run])].sum() for run in runs)
    return float(sum(map(len, runs)) * STEP_S / written_s)


def _written_before_s(event: int, route: Route) -> float:
    opening = np.flatnonzero(route.chain.opens_movement[: event + 1])[-1]
    return float(route.events.time_s[event] - route.events.time_s[opening])


def _written_after_s(event: int, route: Route) -> float:
    closing = event + np.argmax(route.chain.closes_movement[event:])
    return float(route.events.time_s[closing] - route.events.time_s[event])
