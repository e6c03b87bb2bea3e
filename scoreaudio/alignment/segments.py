"""From the coarse search to segments: stretches in which the recording follows the score without a break."""

from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.alignment.anchors import usual_orders
from scoreaudio.alignment.events import events_of, runs_of
from scoreaudio.alignment.search import BACKGROUND, STEP_FRAMES, STEP_S, Path, chain_of
from scoreaudio.score import GRACE, ORNAMENT, PlayedScore, Score
from scoreaudio.transcription.filter_bank import FRAME_S

_RUSH_CONTEXT = 25  # events on each side
_RUSH_RATIO = 3.0
_OPENING_STEPS = 50
_OPENING_RUSH_RATIO = 1.5
_RUSH_S = 1.0
_LAST_CHORD_STEPS = 400
_TEMPO_STEPS = 200
_BRIDGE_RATIO = 1.6
_BRIDGE_SLACK_S = 1.5


def note_weights(played: PlayedScore) -> np.ndarray:
    """How firmly each note is expected at its written time."""
    return np.select([played.flags & ORNAMENT > 0, played.flags & GRACE > 0], [0.2, 0.6], 1).astype(np.float32)


@dataclass(frozen=True)
class Segment:
    """Bars played one after the other, and a rough warp from their seconds, counted from the first bar's start."""

    places: np.ndarray  # indices into the route
    written_s: np.ndarray  # from the first event to the end of the last
    frame: np.ndarray
    room: tuple[int, int]  # the frames that it may spread over

    def recorded_s(self, written_s: np.ndarray) -> np.ndarray:
        return np.interp(written_s, self.written_s, self.frame) * FRAME_S

    def reaches(self, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        """Which of these written spans it plays at least a part of."""
        return (end_s > self.written_s[0] + 1e-6) & (start_s < self.written_s[-1] - 1e-6)


class Route:
    """The longest way through a score with its shortcuts, or the one way that `repeats` fixes, ready to be searched.

    A place is an index into `order`, which holds indices of written bars.
    """

    def __init__(self, score: Score, repeats: str = "auto") -> None:
        self.score, self.fixed = score, repeats != "auto"
        self.order = np.array(score.bar_order(repeats) if self.fixed else score.route)
        self.shortcuts = np.array(() if self.fixed else score.shortcuts, np.int64).reshape(-1, 2)
        self.played = score.play(self.order)
        firm = self.played.flags & ORNAMENT == 0
        notes, bars = self.played.notes[firm], self.played.bars
        self.pitch, self.bar_length_s = notes["pitch"], bars["end"] - bars["start"]
        self.events = events_of(notes["start"], notes["end"])
        self.bar_of_event = np.searchsorted(bars["start"], self.events.time_s[:-1] + 1e-6).clip(1) - 1
        self.chain = chain_of(self.events, self.pitch, note_weights(self.played)[firm], bars["start"], self.shortcuts)
        if self.fixed:
            self.chain = replace(self.chain, backward_price=1e9)
        released_s = np.zeros(len(self.events))
        np.maximum.at(released_s, self.events.of_note, notes["end"])
        # Where each event is over: at the next one, or earlier if a rest follows.
        self.over_s = np.minimum(np.maximum.accumulate(released_s), self.events.time_s[1:])

    def orders(self, segments: list[Segment]) -> list[np.ndarray]:
        """Orders of places that a measure file may count through. The first is the one heard, with gaps filled."""
        usual = [np.arange(len(self.order))] if self.fixed else usual_orders(self.score)
        if not segments:
            return usual
        filled, heard = [np.arange(-1, 0)], [np.arange(-1, 0)]
        for segment in segments:
            filled.append(np.r_[filled[-1][-1] + 1 : segment.places[0], segment.places])
            heard.append(segment.places)
        filled.append(np.arange(filled[-1][-1] + 1, len(self.order)))
        if filled[-2][-1] in self.shortcuts[self.shortcuts[:, 1] == len(self.order), 0]:
            filled.pop()
        found = (np.concatenate(parts) for parts in (filled, heard))
        orders = [*(order[1:][np.diff(order) != 0] for order in found), *usual]
        return list({order.tobytes(): order for order in orders}.values())


def segments_of(path: Path, route: Route, frames: int) -> list[Segment]:
    on = np.flatnonzero(path.event != BACKGROUND)
    runs = np.split(on, np.flatnonzero(path.jumped[on])[1:]) if len(on) else []
    runs = _bridged([part for run in runs for part in _without_rushes(run, path.event, route)], path.event, route)
    # Neighbours share what lies between them; a segment that follows at once must be able to move the border too.
    firsts = [0, *((run[-1] + 1) * STEP_FRAMES - STEP_FRAMES for run in runs[:-1])]
    lasts = [*(run[0] * STEP_FRAMES + 2 * STEP_FRAMES for run in runs[1:]), frames]
    return [
        _segment(steps, path.event[steps], route, (max(first, 0), min(last, frames)))
        for steps, first, last in zip(runs, firsts, lasts, strict=False)
    ]


def _without_rushes(steps: np.ndarray, event: np.ndarray, route: Route) -> list[np.ndarray]:
    """Split a run where it races through events at several times the tempo on both sides: that is a short cut."""
    entered = np.flatnonzero(np.diff(event[steps], prepend=-1))
    if len(entered) < _RUSH_CONTEXT:
        return [steps]
    taken_s, moved = np.diff(entered) * STEP_S, np.diff(event[steps[entered]])
    written_s = np.diff(route.events.time_s[event[steps[entered]]])
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(taken_s / written_s, _RUSH_CONTEXT, "reflect"), _RUSH_CONTEXT
    )
    pace = np.median(windows, axis=1)
    expected_s = np.minimum(written_s * np.minimum(pace[: len(taken_s)], pace[_RUSH_CONTEXT + 1 :]), 0.7 * moved)
    # A run that begins inside the piece is free to hurry there, and does if a bar line lies within reach.
    opening = (entered[1:] < _OPENING_STEPS) & (event[steps[0]] > 2)
    expected_s[opening] = np.minimum(written_s * pace[min(2 * _RUSH_CONTEXT, len(pace) - 1)], 0.7 * moved)[opening]
    ratio = np.where(opening, _OPENING_RUSH_RATIO, _RUSH_RATIO)
    total_s = np.cumsum(np.r_[0, np.where(moved <= 3, expected_s, 0) - ratio * taken_s])
    missing_s = total_s - np.minimum.accumulate(total_s)
    parts, resumed = [], 0
    for first, last in runs_of(missing_s > 0):
        peak = first + missing_s[first:last].argmax()
        if missing_s[peak] > _RUSH_S:
            if not opening[first - 1]:
                parts.append(steps[resumed : entered[first]])
            resumed = entered[peak]
    return [*parts, steps[resumed:]]


def _bridged(runs: list[np.ndarray], event: np.ndarray, route: Route) -> list[np.ndarray]:
    """Join runs of steps where score and recording have moved on alike. The fine pass can tell if that was right.

    A run that lies between two such runs is dropped: the score differs there, and some other passage merely fits.
    """
    joined = runs[:1]
    for run in runs[1:]:
        if _goes_on(joined[-1], run, event, route):
            joined[-1] = np.r_[joined[-1], run]
        elif len(joined) > 1 and _goes_on(joined[-2], run, event, route):
            joined[-2:] = [np.r_[joined[-2], run]]
        else:
            joined.append(run)
    return joined


def _goes_on(before: np.ndarray, after: np.ndarray, event: np.ndarray, route: Route) -> bool:
    before, time_s = before[-_TEMPO_STEPS:], route.events.time_s
    last, resumed = event[before[-1]], event[after[0]]
    unbroken = np.diff(event[before]) <= 3 * np.diff(before)
    pace = np.diff(before)[unbroken].sum() * STEP_S / (np.diff(time_s[event[before]])[unbroken].sum() + 1e-3)
    expected_s = pace * (time_s[resumed] - time_s[last])
    taken_s = (after[0] - before[np.argmax(event[before] == last)]) * STEP_S
    least_s, most_s = expected_s / _BRIDGE_RATIO - _BRIDGE_SLACK_S / 2, expected_s * _BRIDGE_RATIO + _BRIDGE_SLACK_S
    return bool(resumed >= last and least_s < taken_s < most_s)


def _segment(steps: np.ndarray, event: np.ndarray, route: Route, room: tuple[int, int]) -> Segment:
    entered = np.diff(event, prepend=-1) > 0
    frame = np.r_[steps[entered] + 0.5, min(steps[-1] + 1, steps[entered][-1] + _LAST_CHORD_STEPS)] * STEP_FRAMES
    event, bars = event[entered], route.played.bars
    place = route.bar_of_event[event]
    written_s = np.r_[route.events.time_s[event], max(route.over_s[event[-1]], route.events.time_s[event[-1]] + 1e-3)]

    kept = np.zeros(len(bars), bool)
    kept[max(place[0] - 1, 0) : max(np.searchsorted(bars["start"], written_s[-1] - 1e-6), place[-1] + 1)] = True
    for at in np.flatnonzero((np.diff(place) > 1) & (np.diff(steps)[np.flatnonzero(entered)[1:] - 1] == 1)):
        fitting = route.shortcuts[(route.shortcuts[:, 0] >= place[at]) & (route.shortcuts[:, 1] <= place[at + 1])]
        if len(fitting):
            last, resume = fitting[np.argmax(fitting[:, 1] - fitting[:, 0])]
            kept[last + 1 : resume] = False
    left_out_s = np.cumsum((bars["end"] - bars["start"]) * ~kept)
    return Segment(np.flatnonzero(kept), written_s - left_out_s[np.r_[place, place[-1]]], frame, room)
