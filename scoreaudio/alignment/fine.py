"""Fine timing: one segment's notes and bars, in the recording's seconds."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.events import events_of, runs_of
from scoreaudio.alignment.listening import STEP_S, Listening, step_of
from scoreaudio.alignment.route import Segment, note_weights
from scoreaudio.alignment.timing import time_notes
from scoreaudio.records import SHORTEST_NOTE_S
from scoreaudio.score import GRACE, ORNAMENT, PlayedScore
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import detector_rows

_TOGETHER_S = 0.012
_PAUSE_S = 0.5  # a shorter silence is articulation


@dataclass(frozen=True)
class Passage:
    notes: np.ndarray  # NOTE, with the timing's own sureness as confidence
    bars: np.ndarray  # BAR
    order: np.ndarray  # the index of each bar as written
    bar_of_note: np.ndarray

    def steps(self, count: int) -> slice:
        first, last = step_of(np.array([self.notes["start"].min(), self.notes["end"].max()]), count)
        return slice(first, last + 1)


def bars_of_notes(notes: np.ndarray, flags: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """Grace notes belong to the bar of their main note, which is where they end."""
    return np.searchsorted(bars["start"], np.where(flags & GRACE, notes["end"], notes["start"]) + 1e-6).clip(1) - 1


def time_segment(
    listening: Listening, played: PlayedScore, segment: Segment, transposition: int, anchors_s: np.ndarray
) -> Passage:
    """`played` holds the segment's bars. `anchors_s` are annotated pairs of written and recorded seconds, (n, 2)."""
    first_s, last_s = segment.written_s[[0, -1]]
    inside = (played.notes["end"] > first_s + 0.02) & (played.notes["start"] < last_s - 1e-6)
    inside |= np.isclose(played.notes["start"], first_s)
    notes, weight, firm = played.notes[inside], note_weights(played)[inside], played.flags[inside] & ORNAMENT == 0
    weight[notes["start"] < first_s - 1e-6], firm[0] = 0.3, True  # it may begin inside a held note, or a trill
    notes["start"], notes["end"] = notes["start"].clip(first_s), notes["end"].clip(None, last_s)
    notes["pitch"] += transposition
    reached = segment.reaches(played.bars["start"], played.bars["end"])
    bars = played.bars[reached]
    bar_of_note = bars_of_notes(notes, played.flags[inside], bars)

    events = events_of(notes["start"][firm], notes["end"][firm], _TOGETHER_S)
    anchor_frame = np.full(len(events.time_s), np.nan)
    event = np.searchsorted(events.time_s, anchors_s[:, 0] - 0.02).clip(0, len(events))
    on_event = (np.abs(events.time_s[event] - anchors_s[:, 0]) < 0.02) & (event < len(events))
    anchor_frame[event[on_event]] = anchors_s[on_event, 1] / FRAME_S
    hints = np.array([np.interp(events.time_s, segment.written_s, segment.frame), anchor_frame])
    rows = detector_rows(notes["pitch"][firm])
    limits, guessed = segment.limits(events.time_s), len(segment.pins_s) > 0
    event_frame, note_frame, sureness = time_notes(listening, events, rows, weight[firm], hints, limits, guessed)
    knots_s = np.r_[segment.pins_s, np.c_[events.time_s, event_frame * FRAME_S]]
    knots_s = knots_s[np.unique(knots_s[:, 0], return_index=True)[1]]

    def warp(written_s: np.ndarray) -> np.ndarray:
        return np.interp(written_s, *knots_s.T).clip(0)

    notes["start"], notes["end"], notes["confidence"] = warp(notes["start"]), warp(notes["end"]), 0
    notes["start"][firm], notes["confidence"][firm] = (note_frame * FRAME_S).clip(0), sureness
    pauses_s = runs_of(np.r_[listening.silent, np.ones(round(2 * _PAUSE_S / STEP_S), bool)]) * STEP_S
    pause_s = np.r_[pauses_s[pauses_s[:, 1] - pauses_s[:, 0] > _PAUSE_S, 0], np.inf]
    notes["end"] = np.minimum(notes["end"], pause_s[np.searchsorted(pause_s, notes["start"] + 0.1)])
    notes["end"] = np.maximum(notes["end"], notes["start"] + SHORTEST_NOTE_S)
    bars["start"], bars["end"] = warp(bars["start"]), warp(bars["end"])
    return Passage(notes, bars, segment.order[reached], bar_of_note)
