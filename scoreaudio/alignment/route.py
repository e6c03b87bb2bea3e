"""A score laid out for the search, and the segments of it that a path plays without a break."""

from dataclasses import dataclass, field

import numpy as np

from scoreaudio.alignment.anchors import usual_orders
from scoreaudio.alignment.events import events_of
from scoreaudio.alignment.evidence import written_chroma
from scoreaudio.alignment.listening import STEP_FRAMES, STEP_S
from scoreaudio.alignment.search import Chain, Path
from scoreaudio.score import GRACE, ORNAMENT, PlayedScore, Score
from scoreaudio.transcription.filter_bank import FRAME_S

_TOGETHER_S = 0.04  # quicker notes, such as graces, cannot each have a step
_STROKE_S = 0.11
ON_TIME_S = 1e-4  # written times that are closer are the same


def note_weights(played: PlayedScore) -> np.ndarray:
    """How firmly each note is expected at its written time."""
    return np.select([played.flags & ORNAMENT > 0, played.flags & GRACE > 0], [0.2, 0.6], 1).astype(np.float32)


def _sustained(played: PlayedScore) -> tuple[np.ndarray, np.ndarray]:
    """The notes and their rows, with each trill or tremolo as held notes: nobody counts the strokes."""
    order = np.argsort(played.notes["pitch"], kind="stable")
    notes = played.notes[order]
    apart_s, length_s = np.diff(notes["start"]), (notes["end"] - notes["start"])[:-1]
    again = (apart_s < 2 * _STROKE_S) & (length_s < _STROKE_S)
    again |= (apart_s < 2.1 * length_s) & (played.flags[order[1:]] & ORNAMENT > 0)
    firsts = np.flatnonzero(np.r_[True, ~again | (np.diff(notes["pitch"]) > 0)])
    notes["end"][firsts] = np.maximum.reduceat(notes["end"], firsts)
    firsts = firsts[np.argsort(order[firsts])]
    return notes[firsts], order[firsts]


@dataclass(frozen=True)
class Segment:
    """Bars played one after the other, and a rough warp from their seconds, counted from the first bar's start."""

    places: np.ndarray  # indices into the route
    order: np.ndarray  # the written bars at these places
    written_s: np.ndarray  # from the first event to the end of the last
    frame: np.ndarray
    room: tuple[int, int]  # the frames that it may spread over
    # Pairs of written and recorded seconds that bind. Between them the warp is only a guess.
    pins_s: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))

    def recorded_s(self, written_s: np.ndarray) -> np.ndarray:
        return np.interp(written_s, self.written_s, self.frame) * FRAME_S

    def limits(self, written_s: np.ndarray) -> np.ndarray:
        """The first and one-past-last frame that its room and its pins leave to each of these times, (2, n)."""
        at_s, frame = self.pins_s[:, 0], np.rint(self.pins_s[:, 1] / FRAME_S).astype(np.int64)
        frame = frame.clip(self.room[0], self.room[1] - 1)
        low = np.r_[self.room[0], frame][np.searchsorted(at_s, written_s + ON_TIME_S)]
        return np.array([low, np.r_[frame + 1, self.room[1]][np.searchsorted(at_s, written_s - ON_TIME_S)]])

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
        (notes, rows), bars = _sustained(self.played), self.played.bars
        self.notes, self.written_rows = notes, self.played.written_rows[rows]
        self.bar_length_s = bars["end"] - bars["start"]
        self.events = events_of(notes["start"], notes["end"], _TOGETHER_S)
        self.bar_of_event = np.searchsorted(bars["start"], self.events.time_s[:-1] + 1e-6).clip(1) - 1
        self.movement_of_event = score.written_bars["movement"][self.order[self.bar_of_event]]
        self.chain = self._chain(note_weights(self.played)[rows])
        released_s = np.zeros(len(self.events))
        np.maximum.at(released_s, self.events.of_note, notes["end"])
        # Where each event is over: at the next one, or earlier if a rest follows.
        self.over_s = np.minimum(np.maximum.accumulate(released_s), self.events.time_s[1:])

    def _chain(self, weight: np.ndarray) -> Chain:
        first_of_bar = np.searchsorted(self.bar_of_event, np.arange(len(self.order) + 1))
        sources, targets = first_of_bar[self.shortcuts[:, 0] + 1] - 1, first_of_bar[self.shortcuts[:, 1]]
        border = np.diff(self.movement_of_event, prepend=-1, append=-1) != 0
        closes = border[1:].copy()
        closes[sources[border[targets] & (sources >= 0)]] = True
        pairs = np.c_[sources, targets][(sources >= 0) & (sources + 1 < targets) & (targets < len(self.events))]
        return Chain(
            written_chroma(self.events, self.notes["pitch"], weight),
            length_s=np.diff(self.events.time_s),
            opens_bar=np.diff(self.bar_of_event, prepend=-1) > 0,
            opens_movement=border[:-1],
            closes_movement=closes,
            shortcuts=pairs[np.argsort(pairs[:, 1], kind="stable")],
            may_go_back=not self.fixed,
        )

    def rough_notes(self, path: Path, transposition: int) -> tuple[np.ndarray, np.ndarray]:
        """The notes at whose events a path arrives, in the recording's seconds and key, and their rows in `notes`."""
        parts, rows = [], []
        for steps in path.runs():
            event, first = np.unique(path.event[steps], return_index=True)
            rows.append(np.flatnonzero(np.isin(self.events.of_note, event)))
            parts.append(notes := self.notes[rows[-1]])
            warp = self.events.time_s[np.r_[event, event[-1] + 1]], np.r_[steps[first], steps[-1] + 1] * STEP_S
            notes["start"], notes["end"] = np.interp(notes["start"], *warp), np.interp(notes["end"], *warp)
            notes["pitch"] += transposition
        return np.concatenate(parts), np.concatenate(rows)

    def orders(self, segments: list[Segment]) -> list[np.ndarray]:
        """Orders of places that a measure file may count through. The first is the one heard, with gaps filled."""
        usual = [np.arange(len(self.order))] if self.fixed else usual_orders(self.score)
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
    runs = path.runs()
    # Neighbours share what lies between them; a segment that follows at once must be able to move the border too.
    firsts = [0, *((run[-1] + 1) * STEP_FRAMES - STEP_FRAMES for run in runs[:-1])]
    lasts = [*(run[0] * STEP_FRAMES + 2 * STEP_FRAMES for run in runs[1:]), frames]
    return [
        _segment(steps, path.event[steps], route, (max(first, 0), min(last, frames)))
        for steps, first, last in zip(runs, firsts, lasts, strict=False)
    ]


def _segment(steps: np.ndarray, event: np.ndarray, route: Route, room: tuple[int, int]) -> Segment:
    entered = np.diff(event, prepend=-1) > 0
    frame = np.r_[steps[entered] + 0.5, steps[-1] + 1] * STEP_FRAMES
    event, bars = event[entered], route.played.bars
    place = route.bar_of_event[event]
    written_s = np.r_[route.events.time_s[event], max(route.over_s[event[-1]], route.events.time_s[event[-1]] + 1e-3)]

    kept = np.zeros(len(bars), bool)
    kept[max(place[0] - 1, 0) : max(np.searchsorted(bars["start"], written_s[-1] - 1e-6), place[-1] + 1)] = True
    for at in np.flatnonzero(np.diff(place) > 1):
        fitting = route.shortcuts[(route.shortcuts[:, 0] >= place[at]) & (route.shortcuts[:, 1] <= place[at + 1])]
        if len(fitting):
            last, resume = fitting[np.argmax(fitting[:, 1] - fitting[:, 0])]
            kept[last + 1 : resume] = False
    left_out_s = np.cumsum((bars["end"] - bars["start"]) * ~kept)
    written_s -= left_out_s[np.r_[place, place[-1]]]
    return Segment(np.flatnonzero(kept), route.order[kept], written_s, frame, room)
