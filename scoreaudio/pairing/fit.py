"""Whether a score is the piece that is played, or only akin to it.

The aligner also follows another setting of a tune, or a variation on the same harmony, and masks little of it. What
gives those away is that written notes are not heard while other notes are. Either alone says little: a tutti hides
notes, and ornaments and overtones add some.
"""

from typing import NamedTuple

import numpy as np

from scoreaudio.alignment import AlignSettings
from scoreaudio.alignment.aligner import follow
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import STEP_FRAMES, STEP_S, Listening, step_of
from scoreaudio.alignment.route import Route
from scoreaudio.errors import AlignmentError
from scoreaudio.pairing.lines import struck_notes
from scoreaudio.transcription.network import CHANCE

_NOTE_STEPS = 7  # a note counts for its length up to this
_UNHEARD = 0.15
_CLEAR = 0.6
_CLEAR_FRAMES = np.arange(2, 10)  # after its onset
_ONSET_LOGIT = -1.0
_MOST_DOUBT = 0.004


class Fit(NamedTuple):
    sureness: float  # the trust where nothing is masked
    masked: float  # the share of the music
    exchanged: float  # about the share of the notes in whose place others are heard
    transposition: int
    masked_steps: list[list[int]]  # the first and one past the last of each stretch
    opening_steps: list[int]  # where the first notes of a movement begin
    closing_steps: list[int]  # where its last notes end

    @property
    def same_notes(self) -> bool:
        return self.exchanged * (1.03 - self.sureness + self.masked / 4) < _MOST_DOUBT and self.sureness > 0.75


def fit_of(route: Route, listening: Listening) -> Fit | None:
    """As `build` would find it, or None if that would refuse it."""
    try:
        alignment = follow(route.score, listening, None, AlignSettings())
    except AlignmentError:
        return None
    notes, valid = alignment.notes, np.ones(listening.steps, bool)
    for start_s, end_s, _ in alignment.masked:
        valid[int(start_s / STEP_S) : int(end_s / STEP_S) + 1] = False
    first, last, pitch_class = (
        step_of(notes["start"], len(valid)),
        step_of(notes["end"], len(valid)),
        notes["pitch"] % 12,
    )
    counted = valid[first] & (notes["confidence"] > 0)
    unheard = _share_unheard(listening, first[counted], last[counted], pitch_class[counted])
    changes = np.zeros((len(valid) + 2, 12), np.int32)
    np.add.at(changes, ((first - 1).clip(0), pitch_class), 1)
    np.add.at(changes, (last + 2, pitch_class), -1)
    unwritten = _share_unwritten(listening, changes.cumsum(axis=0) > 0, valid)

    judged = ~valid
    judged[first.min() : last.max() + 1] = True
    sureness = min((alignment.trust or 0) * judged.sum() / max(np.count_nonzero(judged & valid), 1), 1)
    masked = np.count_nonzero(listening.musical & ~valid) / max(listening.musical.sum(), 1)
    return Fit(
        float(sureness),
        float(masked),
        float(np.sqrt(unheard * unwritten)),
        int(alignment.transposition),
        runs_of(~valid).tolist(),
        first[_at_events(notes, route, route.chain.opens_movement)].tolist(),
        last[_at_events(notes, route, route.chain.closes_movement)].tolist(),
    )


def _at_events(notes: np.ndarray, route: Route, events: np.ndarray) -> np.ndarray:
    """Which notes have the bar and beat of one of the `events`. Both are flags."""
    written = route.notes[events[route.events.of_note], None]
    return ((written["measure"] == notes["measure"]) & (written["beat"] == notes["beat"])).any(axis=0)


def _share_unheard(listening: Listening, first: np.ndarray, last: np.ndarray, pitch_class: np.ndarray) -> float:
    steps = (last - first).clip(1, _NOTE_STEPS)
    so_far = np.pad(listening.sound.clip(0, 1).cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    heard = (so_far[first + steps, pitch_class] - so_far[first, pitch_class]) / steps
    return steps[heard < _UNHEARD].sum() / max(steps.sum(), 1)


def _share_unwritten(listening: Listening, labelled: np.ndarray, valid: np.ndarray) -> float:
    """Of the notes that are clearly heard, those whose pitch class is not `labelled`, (steps, 12)."""
    first, last, row, _ = struck_notes(listening.heard, _ONSET_LOGIT).T
    frames = np.minimum(first[:, None] + _CLEAR_FRAMES, listening.heard.frames - 1)
    clear = CHANCE[listening.heard.sound.view(np.uint8)[frames, row[:, None]]].mean(axis=1) > _CLEAR
    step = np.minimum(first // STEP_FRAMES + 1, len(valid) - 1)
    weight = np.minimum(last - first, _NOTE_STEPS * STEP_FRAMES) * (clear & valid[step])
    return weight[~labelled[step, row % 12]].sum() / max(weight.sum(), 1)
