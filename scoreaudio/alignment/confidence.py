"""How well finished labels agree with what the detector hears, with no truth to compare them to.

The agreement is measured for each step and each note. A small fitted network reads the steps, four seconds to either
side, and a second one reads each note beside what the first has made of its step.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scoreaudio.alignment.listening import STEP_FRAMES, Listening, centred, step_of
from scoreaudio.kernels import kernel
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, detector_rows
from scoreaudio.transcription.weights import linear_layer

DILATIONS = (1, 2, 4, 8, 16, 32)  # each layer reads a step and the two this far from it
_ONSET_REACH_FRAMES = 3
_RIVAL_REACH_FRAMES = 20
_RINGING_STEPS = 30
_TYPICAL_STEPS = 48

_layer = partial(linear_layer, "alignment/confidence.npz")


@dataclass(frozen=True)
class Confidence:
    match: np.ndarray  # (steps,) the probability that the recording holds what is labelled, be it nothing
    share_right: np.ndarray  # (steps,) of the labelled pitches, the expected share that sound within 100 ms
    of_notes: np.ndarray  # (notes,) the probability that the note begins within 100 ms of its label


def judge(listening: Listening, notes: np.ndarray, covered: np.ndarray) -> Confidence:
    """`notes` carry the timing's own sureness as their confidence. `covered` marks the steps that they account for."""
    of_steps, of_notes = agreement(listening, notes, covered)
    state = _layer("step_in", of_steps).clip(0)
    for dilation in DILATIONS:
        padded = np.pad(state, ((dilation, dilation), (0, 0)))
        state += _layer(f"step_{dilation}", np.c_[padded[: len(state)], state, padded[2 * dilation :]]).clip(0)
    of_notes = _layer("note_in", np.c_[of_notes, state[step_of(notes["start"], len(state))]]).clip(0)
    steps, notes = (0.5 + 0.5 * np.tanh(_layer(*last) / 2) for last in (("step_out", state), ("note_out", of_notes)))
    return Confidence(steps[:, 0], steps[:, 1], notes[:, 0])


def agreement(listening: Listening, notes: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The networks' inputs: a row for each step and a row for each note."""
    heard, steps = listening.heard, listening.steps
    first, last = (
        np.rint(notes[edge] / FRAME_S).astype(np.int64).clip(0, heard.frames - 1) for edge in ("start", "end")
    )
    support, labelled = np.zeros((len(notes), 5), np.float32), np.zeros((4, steps, 12), np.float32)
    bytes_heard = heard.onset.view(np.uint8), heard.sound.view(np.uint8)
    _compare(*bytes_heard, CHANCE, first, last, detector_rows(notes["pitch"]), support, labelled)
    held, begun, ringing, held_heard = labelled

    # Of the notes that begin in one step and pitch class the clearest speaks for all, as a tutti hides its doublings.
    timed = np.flatnonzero((sureness := notes["confidence"]) > 0)  # the strokes of a tremolo are not
    cells, cell = np.unique(first[timed] // STEP_FRAMES * 12 + notes["pitch"][timed] % 12, return_inverse=True)
    clearest = np.zeros((len(cells), 3), np.float32)
    np.maximum.at(clearest, cell, np.c_[support[timed, :2], sureness[timed]])
    (onset, sounding, sure), count = clearest.T, np.bincount(cells // 12, minlength=steps)
    of_onsets = np.sqrt(onset), onset < 0.02, np.sqrt(sounding), sounding < 0.1, sure
    sound, struck = np.minimum(listening.sound, 1), np.minimum(listening.onset, 1) ** 2
    chroma, label_chroma = centred(sound, 0.25), centred(held, 0.05)
    # Pairs of what agrees, and how much could have.
    agreeing = np.array(
        [
            (
                np.vecdot(chroma, label_chroma),
                np.sqrt(np.vecdot(chroma, chroma) * np.vecdot(label_chroma, label_chroma)),
            ),
            (np.vecdot(struck, begun), struck.sum(axis=1)),
            (np.vecdot(sound**2, ringing), np.vecdot(sound, sound)),
            np.array([held_heard, held]).sum(axis=2) / np.sqrt(held.sum(axis=1).clip(1)),
            (np.vecdot(sound**2, held), np.vecdot(sound, sound)),
            *(np.array([np.bincount(cells // 12, part, steps), count]) / np.sqrt(count.clip(1)) for part in of_onsets),
        ],
        np.float32,
    )
    # What is usual for this recording tells poor sound from a wrong note.
    firsts = np.arange(0, covered.sum(), _TYPICAL_STEPS)
    above, below = np.add.reduceat(agreeing[:, :, covered], firsts, axis=2).swapaxes(0, 1)
    typical = np.quantile(above / (below + 0.5), 0.7, axis=1).astype(np.float32)
    surplus = agreeing[:, 0] - typical[:, None] * agreeing[:, 1]
    level = np.log10(listening.power / listening.power[covered].mean())
    levels = level.clip(-5), (level - np.quantile(level, 0.02)).clip(0, 2), np.log10(listening.fading).clip(-4)
    rows = [
        *surplus,
        *agreeing[[0, 1, 2, 3, 5], 1],
        *levels,
        listening.silent,
        covered,
        *np.repeat(typical[:, None], steps, axis=1),
    ]

    neighbours = np.add.outer(np.arange(len(notes)), [-3, 3]).clip(0, len(notes) - 1)
    apart_s = np.abs(notes["start"][:, None] - notes["start"][neighbours])
    lengths = np.log(np.c_[notes["end"] - notes["start"], apart_s] + 0.02)
    of_notes = np.c_[np.log(support + 2e-3), sureness, np.log(1.001 - sureness), lengths]
    return np.array(rows, np.float32).T, of_notes.astype(np.float32)


@kernel(fastmath=True)
def _compare(
    onset: np.ndarray,
    sound: np.ndarray,
    chance: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rows: np.ndarray,
    support: np.ndarray,
    labelled: np.ndarray,
) -> None:
    """What is heard of each note: its onset, its sound, its sound just before, and rival onsets before and after.

    Also fills, by step, the labels' held, beginning and ringing pitch classes, and how clearly the held ones are heard.
    """
    for note in range(len(rows)):
        row, begin = rows[note], first[note]
        for frame in range(max(begin - _RIVAL_REACH_FRAMES, 0), min(begin + _RIVAL_REACH_FRAMES + 1, len(onset))):
            lag = frame - begin
            kind = 0 if abs(lag) <= _ONSET_REACH_FRAMES else 3 if lag < 0 else 4
            if abs(lag) <= _ONSET_REACH_FRAMES or abs(lag) > 5:
                support[note, kind] = max(support[note, kind], chance[onset[frame, row]])
            if abs(lag) <= _ONSET_REACH_FRAMES:
                labelled[1, frame // STEP_FRAMES, row % 12] = 1
            if 0 <= lag <= min(12, last[note] - begin + 1):
                support[note, 1] = max(support[note, 1], chance[sound[frame, row]])
            if lag == -5:
                support[note, 2] = chance[sound[frame, row]]
        for frame in range(begin, last[note]):
            step = frame // STEP_FRAMES
            labelled[0, step, row % 12] = min(labelled[0, step, row % 12] + np.float32(1 / STEP_FRAMES), np.float32(1))
            labelled[3, step, row % 12] = max(labelled[3, step, row % 12], chance[sound[frame, row]])
        labelled[2, max(begin // STEP_FRAMES - 1, 0) : last[note] // STEP_FRAMES + _RINGING_STEPS, row % 12] = 1
