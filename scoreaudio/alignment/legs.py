"""From the coarse search to legs: stretches in which the recording follows the score without a break."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.anchors import usual_orders
from scoreaudio.alignment.bands import FRAME_S
from scoreaudio.alignment.events import events_of
from scoreaudio.alignment.search import ASIDE, STEP_FRAMES, STEP_S, Chroma, Path, chain_of, search
from scoreaudio.score import GRACE, ORNAMENT, PlayedScore, Score

_PROBES = 5
_PROBE_STEPS = 112
_CONTENDERS = 3
_BRIDGE_SLACK_S = 1.5


def note_weights(played: PlayedScore) -> np.ndarray:
    """How firmly each note is expected at its written time."""
    return np.select([played.flags & ORNAMENT > 0, played.flags & GRACE > 0], [0.2, 0.6], 1).astype(np.float32)


@dataclass(frozen=True)
class Leg:
    """Bars played one after the other, and a rough warp from their seconds, counted from the first bar's start."""

    places: np.ndarray  # indices into the route
    written_s: np.ndarray  # from the first event to the end of the last
    frame: np.ndarray
    room: tuple[int, int]  # the frames that it may spread over

    def recorded_s(self, written_s: np.ndarray) -> np.ndarray:
        return np.interp(written_s, self.written_s, self.frame) * FRAME_S


class Route:
    """The longest way through a score with its shortcuts, or the one way that `repeats` fixes, ready to be searched.

    A place is an index into `order`, which holds indices of written bars.
    """

    def __init__(self, score: Score, repeats: str = "auto") -> None:
        self.score, self.fixed = score, repeats.strip().lower() != "auto"
        self.order = np.array(score.bar_order(repeats) if self.fixed else score.route)
        self.shortcuts = np.array(() if self.fixed else score.shortcuts, np.int64).reshape(-1, 2)
        self.played = score.play(self.order)
        firm = self.played.flags & ORNAMENT == 0
        notes, bars = self.played.notes[firm], self.played.bars
        self.pitch, self.bar_length_s = notes["pitch"], bars["end"] - bars["start"]
        self.events = events_of(notes["start"], notes["end"])
        self.bar_of_event = np.searchsorted(bars["start"], self.events.time_s[:-1] + 1e-6).clip(1) - 1
        self.chain = chain_of(self.events, self.pitch, note_weights(self.played)[firm], bars["start"], self.shortcuts)

    def orders(self, legs: list[Leg]) -> list[np.ndarray]:
        """Orders of places that a measure file may count through. The first is the one heard, with gaps filled."""
        usual = [np.arange(len(self.order))] if self.fixed else usual_orders(self.score)
        if not legs:
            return usual
        filled, heard = [np.arange(-1, 0)], [np.arange(-1, 0)]
        for leg in legs:
            filled.append(np.r_[filled[-1][-1] + 1 : leg.places[0], leg.places])
            heard.append(leg.places)
        filled.append(np.arange(filled[-1][-1] + 1, len(self.order)))
        if filled[-2][-1] in self.shortcuts[self.shortcuts[:, 1] == len(self.order), 0]:
            filled.pop()
        found = (np.concatenate(parts) for parts in (filled, heard))
        orders = [*(order[1:][np.diff(order) != 0] for order in found), *usual]
        return list({order.tobytes(): order for order in orders}.values())


def find_transposition(chroma: Chroma, route: Route) -> tuple[int, Path]:
    """The shift, -6 to 5 semitones, whose path gains most. Samples of the recording rule out most shifts first."""
    shifts = np.arange(-6, 6)
    musical = np.flatnonzero(chroma.musical)
    if len(musical) > _PROBES * _PROBE_STEPS:
        firsts = ((np.arange(_PROBES) + 0.5) / _PROBES * len(musical) - _PROBE_STEPS / 2).astype(int)
        probe = chroma[musical[(firsts[:, None] + np.arange(_PROBE_STEPS)).ravel()]]
        gains = np.array([search(probe, route.chain, shift).gain for shift in shifts])
        if gains.max() > 40:
            shifts = shifts[np.argsort(-gains)[:_CONTENDERS]][np.sort(-gains)[:_CONTENDERS] < -0.5 * gains.max()]
    paths = {int(shift): search(chroma, route.chain, shift) for shift in shifts}
    # Where a passage returns in another key, the written key is the likelier reading.
    best = max(paths, key=lambda shift: paths[shift].gain * (1.05 if shift == 0 else 1))
    return best, paths[best]


def legs_of(path: Path, route: Route, frames: int) -> list[Leg]:
    on = np.flatnonzero(path.event != ASIDE)
    runs = _bridged(np.split(on, np.flatnonzero(path.jumped[on])[1:]), path.event, route) if len(on) else []
    # Neighbours share what lies between them; a leg that follows at once must be able to move the border too.
    firsts = [0, *((run[-1] + 1) * STEP_FRAMES - STEP_FRAMES for run in runs[:-1])]
    lasts = [*(run[0] * STEP_FRAMES + 2 * STEP_FRAMES for run in runs[1:]), frames]
    return [
        _leg(steps, path.event[steps], route, (max(first, 0), min(last, frames)))
        for steps, first, last in zip(runs, firsts, lasts, strict=False)
    ]


def _bridged(runs: list[np.ndarray], event: np.ndarray, route: Route) -> list[np.ndarray]:
    """Join runs of steps where score and recording have moved on alike. The fine pass can tell if that was right."""
    time_s, joined = route.events.time_s, runs[:1]
    for run in runs[1:]:
        before = joined[-1][-200:]
        moved_s = np.diff(time_s[event[before]])
        moved_s = moved_s[np.diff(event[before]) <= 3].sum()
        expected_s = (time_s[event[run[0]]] - time_s[event[before[-1]]]) * (before[-1] - before[0]) * STEP_S / (moved_s + 1e-3)
        entered = before[np.argmax(event[before] == event[before[-1]])]
        taken_s = (run[0] - entered) * STEP_S
        if event[run[0]] >= event[before[-1]] and expected_s / 1.6 - _BRIDGE_SLACK_S < taken_s < 1.6 * expected_s + _BRIDGE_SLACK_S:
            joined[-1] = np.r_[joined[-1], run]
        else:
            joined.append(run)
    return joined


def _leg(steps: np.ndarray, event: np.ndarray, route: Route, room: tuple[int, int]) -> Leg:
    entered = np.diff(event, prepend=-1) > 0
    frame = np.r_[steps[entered] + 0.5, steps[-1] + 1] * STEP_FRAMES
    event, bars = event[entered], route.played.bars
    place = route.bar_of_event[event]
    written_s = route.events.time_s[np.r_[event, event[-1] + 1]]

    kept = np.zeros(len(bars), bool)
    kept[max(place[0] - 1, 0) : max(np.searchsorted(bars["start"], written_s[-1] - 1e-6), place[-1] + 1)] = True
    for at in np.flatnonzero((np.diff(place) > 1) & (np.diff(steps)[np.flatnonzero(entered)[1:] - 1] == 1)):
        fitting = route.shortcuts[(route.shortcuts[:, 0] >= place[at]) & (route.shortcuts[:, 1] <= place[at + 1])]
        if len(fitting):
            last, resume = fitting[np.argmax(fitting[:, 1] - fitting[:, 0])]
            kept[last + 1 : resume] = False
    left_out_s = np.cumsum((bars["end"] - bars["start"]) * ~kept)
    return Leg(np.flatnonzero(kept), written_s - left_out_s[np.r_[place, place[-1]]], frame, room)
