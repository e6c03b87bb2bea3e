"""Where notes are heard: at their pitch, at another, or not at all. One note tells little, but a whole part does."""

from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.listening import STEP_FRAMES, Listening, step_of
from scoreaudio.kernels import kernel
from scoreaudio.timebase import LOWEST_PITCH
from scoreaudio.transcription.network import CHANCE

SHIFTS = np.array([0, -1, 1, -2, 2, -12, 12, -24, 24])
_CLEARLY = 1.08  # times as well
_LISTENED_STEPS = 8  # from a note's start
_RINGING_STEPS = 3
_NOBODY, _SEVERAL = -1, -2


class Support(NamedTuple):
    """For each group of notes and each of `SHIFTS`: the detector's mean chance that they sound there."""

    anywhere: np.ndarray
    alone: np.ndarray  # over the notes whose sound there no other label explains...
    counts: np.ndarray  # ...and their number


def support(listening: Listening, notes: np.ndarray, group: np.ndarray) -> Support:
    first, last = (step_of(notes[edge], listening.steps) for edge in ("start", "end"))
    rows, sums = notes["pitch"] - np.int64(LOWEST_PITCH), np.zeros((3, group.max() + 1, len(SHIFTS)))
    _add_up(listening.heard.sound.view(np.uint8), CHANCE, first, last, rows, group, SHIFTS, sums)
    return Support(sums[0] / np.bincount(group).clip(1)[:, None], sums[1] / sums[2].clip(1), sums[2])


def best_shift(listening: Listening, notes: np.ndarray) -> int:
    """The semitones by which the notes as a whole clearly sound elsewhere, or 0."""
    (heard,) = support(listening, notes, np.zeros(len(notes), np.int64)).anywhere
    return int(SHIFTS[np.where(SHIFTS, heard, _CLEARLY * heard + 0.01).argmax()])


@kernel(fastmath=True)
def _add_up(
    sound: np.ndarray,
    chance: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    shifts: np.ndarray,
    sums: np.ndarray,
) -> None:
    owner = np.full((sound.shape[1], max(first.max(), last.max()) + _RINGING_STEPS + 1), _NOBODY, np.int16)
    for note in range(len(rows)):
        row, own = rows[note], group[note]
        for step in range(max(first[note] - 1, 0), last[note] + _RINGING_STEPS if 0 <= row < len(owner) else 0):
            owner[row, step] = own if owner[row, step] in (_NOBODY, own) else _SEVERAL
    for note in range(len(rows)):
        end = min(max(last[note], first[note] + 1), first[note] + _LISTENED_STEPS)
        for column in range(len(shifts)):
            row, heard, frames = rows[note] + shifts[column], 0.0, 0
            if not 0 <= row < len(owner):
                continue
            alone = True
            for step in range(first[note], end):
                alone &= owner[row, step] == (_NOBODY if shifts[column] else group[note])
                heard, frames = heard + chance[sound[min(step * STEP_FRAMES + 2, len(sound) - 1), row]], frames + 1
            sums[0, group[note], column] += heard / frames
            sums[1, group[note], column] += alone * heard / frames
            sums[2, group[note], column] += alone
