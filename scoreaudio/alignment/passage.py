"""One segment's notes and bars, in the recording's seconds."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.confidence import step_of
from scoreaudio.alignment.events import events_of
from scoreaudio.alignment.segments import Segment, note_weights
from scoreaudio.alignment.timing import Hints, time_notes
from scoreaudio.records import SHORTEST_NOTE_S
from scoreaudio.score import GRACE, ORNAMENT, PlayedScore
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import Heard, detector_rows

_MOST_SLACK_FRAMES = 200
_LAST_TEMPO_S = 3.0
_FERMATA = 1.3
_LEVEL_FRAMES = 9
_AFTER_FRAMES = 100
_OVER_NOISE = 2.0
_FADED = 10 ** (-22 / 10)


@dataclass(frozen=True)
class Passage:
    notes: np.ndarray  # NOTE, with the timing's own sureness as confidence
    bars: np.ndarray  # BAR
    places: np.ndarray  # of the bars, in the route
    bar_of_note: np.ndarray

    def steps(self, count: int) -> slice:
        first, last = step_of(np.array([self.notes["start"].min(), self.notes["end"].max()]), count)
        return slice(first, last + 1)


def _ring_out_frame(heard: Heard, written_s: np.ndarray, event_frame: np.ndarray, limit: int) -> float:
    """Where the last chord ends. The detector loses a fading chord early, so hold it while the level allows."""
    earlier = min(np.searchsorted(written_s, written_s[-2] - _LAST_TEMPO_S), len(written_s) - 3)
    if earlier < 0:
        return event_frame[-1]
    frames_per_s = (event_frame[-2] - event_frame[earlier]) / (written_s[-2] - written_s[earlier])
    first = int(max(event_frame[-2], 0))
    longest = int(_FERMATA * frames_per_s * (written_s[-1] - written_s[-2]))
    power = heard.power[first : min(first + longest + _AFTER_FRAMES, limit)]
    if len(power) < _LEVEL_FRAMES:
        return event_frame[-1]
    power = np.convolve(power, np.ones(_LEVEL_FRAMES), "valid")
    quietest = np.minimum.accumulate(power[power[: 2 * _LEVEL_FRAMES].argmax() :])
    faded = quietest < max(_FADED * quietest[0], _OVER_NOISE * quietest[-1])
    swelling = power[-len(quietest) :] > 4 * quietest  # applause, or the next piece
    held = len(power) - len(quietest) + np.r_[faded | swelling, True].argmax()
    return max(event_frame[-1], first + min(held, longest))


def time_segment(
    heard: Heard, played: PlayedScore, segment: Segment, transposition: int, anchors_s: np.ndarray
) -> Passage:
    """`played` holds the segment's bars. `anchors_s` are annotated pairs of written and recorded seconds, (n, 2)."""
    first_s, last_s = segment.written_s[[0, -1]]
    inside = (played.notes["end"] > first_s + 0.02) & (played.notes["start"] < last_s - 1e-6)
    inside |= np.isclose(played.notes["start"], first_s)
    notes, weight, firm = played.notes[inside], note_weights(played)[inside], played.flags[inside] & ORNAMENT == 0
    weight[notes["start"] < first_s - 1e-6] = 0.3
    notes["start"], notes["end"] = notes["start"].clip(first_s), notes["end"].clip(None, last_s)
    notes["pitch"] += transposition
    reached = segment.reaches(played.bars["start"], played.bars["end"])
    bars = played.bars[reached]
    # Grace notes belong to the bar of their main note, which is where they end.
    within_s = np.where(played.flags[inside] & GRACE, notes["end"], notes["start"]) + 1e-6
    bar_of_note = np.searchsorted(bars["start"], within_s).clip(1) - 1

    events = events_of(notes["start"][firm], notes["end"][firm])
    anchor_frame = np.full(len(events.time_s), np.nan)
    event = np.searchsorted(events.time_s, anchors_s[:, 0] - 0.02).clip(0, len(events))
    on_event = (np.abs(events.time_s[event] - anchors_s[:, 0]) < 0.02) & (event < len(events))
    anchor_frame[event[on_event]] = anchors_s[on_event, 1] / FRAME_S
    guess_frame = np.interp(events.time_s, segment.written_s, segment.frame)
    # Where the search lost sight of the score for a while, its guess is a straight line.
    knot = np.searchsorted(segment.frame, guess_frame).clip(1, len(segment.frame) - 1)
    slack = (
        np.minimum(guess_frame - segment.frame[knot - 1], segment.frame[knot] - guess_frame).clip(0, _MOST_SLACK_FRAMES)
        / 2
    )
    hints = Hints(guess_frame, slack, anchor_frame, segment.room)
    timing = time_notes(heard, events, detector_rows(notes["pitch"][firm]), weight[firm], hints)
    if last_s >= played.notes["end"].max() - 1e-6:
        timing.event_frame[-1] = _ring_out_frame(heard, events.time_s, timing.event_frame, segment.room[1])

    def warp(written_s: np.ndarray) -> np.ndarray:
        return np.interp(written_s, events.time_s, timing.event_frame * FRAME_S).clip(0)

    notes["start"], notes["end"], notes["confidence"] = warp(notes["start"]), warp(notes["end"]), 0
    notes["start"][firm], notes["confidence"][firm] = (timing.note_frame * FRAME_S).clip(0), timing.note_sureness
    notes["end"] = np.maximum(notes["end"], notes["start"] + SHORTEST_NOTE_S)
    bars["start"], bars["end"] = warp(bars["start"]), warp(bars["end"])
    return Passage(notes, bars, segment.places[reached], bar_of_note)
