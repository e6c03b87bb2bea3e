"""How well finished labels agree with what the detector hears, with no truth to compare them to.

Two small fitted models turn measures of agreement into probabilities: that a step of the recording is what the score
says, and that a note's onset is right.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from scoreaudio.alignment.search import STEP_FRAMES, Chroma, centred
from scoreaudio.kernels import kernel
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, Heard, detector_rows

_SPANS_STEPS = ((-4, 4), (-14, 0), (0, 14), (-18, 18), (-50, 50))
_ONSET_REACH_FRAMES = 3
_TYPICAL_QUANTILE = 0.7
_STRIKE_STEPS = 7
_FADING_STEPS = 20
_FADING = 0.8  # a level that falls by less in `_FADING_STEPS` is noise
_INAUDIBLE = 3e-4  # of a chord's first power


@dataclass(frozen=True)
class Verdict:
    step_match: np.ndarray  # (steps,) the probability that the recording plays what is labelled
    note_confidence: np.ndarray  # (notes,) the probability that the note begins within 100 ms of its label


def judge(heard: Heard, chroma: Chroma, notes: np.ndarray, covered: np.ndarray) -> Verdict:
    """`notes` carry the timing's own sureness as their confidence. `covered` marks the steps that they account for."""
    of_steps, of_notes = agreement(heard, chroma, notes, covered)
    match = _held_over(probability("step", of_steps), chroma, notes)
    return Verdict(match, probability("note", of_notes) * match[step_of(notes["start"], len(match))])


def _held_over(match: np.ndarray, chroma: Chroma, notes: np.ndarray) -> np.ndarray:
    """Long chords and rests give the detector little to hear. They match as the onset before them did, as long as
    nothing else is struck and the sound is fading or, in a rest, has faded."""
    first_steps, last_steps = (step_of(notes[edge], len(match)) for edge in ("start", "end"))
    sounding = np.cumsum(np.bincount(first_steps, minlength=len(match)) - np.bincount(last_steps, minlength=len(match)))
    begun = np.unique(np.r_[first_steps, len(match)])
    for first, last in np.c_[begun[:-1], begun[1:]][np.diff(begun) > 2 * _STRIKE_STEPS]:
        held = slice(first + _STRIKE_STEPS, last - 1)
        peak, power = chroma.power[first : held.start].max(), chroma.power[held]
        quietest = np.minimum.accumulate(power)
        ringing = (_INAUDIBLE * peak < power) & (
            quietest < _FADING * np.pad(quietest, _FADING_STEPS, constant_values=np.inf)[: len(power)]
        )
        undisturbed = (power < 4 * quietest + _INAUDIBLE * peak) & (power < peak) & ~chroma.struck[held]
        if length := np.logical_and.accumulate(undisturbed & (ringing | (sounding[held] == 0))).sum():
            span = match[first : held.start + length + 1]
            span[:] = np.maximum(span, match[max(first - _STRIKE_STEPS, 0) : held.start].max())
    return match


def step_of(time_s: np.ndarray, steps: int) -> np.ndarray:
    return ((time_s / FRAME_S + 0.5) // STEP_FRAMES).astype(np.int64).clip(0, steps - 1)


def agreement(heard: Heard, chroma: Chroma, notes: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The models' inputs: a row for each step and a row for each note."""
    steps = len(chroma)
    first, last = (
        np.rint(notes[edge] / FRAME_S).astype(np.int64).clip(0, heard.frames - 1) for edge in ("start", "end")
    )
    support, labelled = np.zeros((len(notes), 5), np.float32), np.zeros((2, steps, 12), np.float32)
    sounding = np.zeros((2, steps), np.float32)
    bytes_heard = heard.onset.view(np.uint8), heard.sound.view(np.uint8)
    _listen(*bytes_heard, CHANCE, first, last, detector_rows(notes["pitch"]), support, labelled, sounding)

    step, sureness = first // STEP_FRAMES, notes["confidence"]
    clarity, label_chroma = np.linalg.norm(chroma.sound, axis=1), centred(labelled[0], 0.05)
    fit = np.vecdot(chroma.sound, label_chroma)
    struck = (np.exp(chroma.onset) - np.exp(chroma.onset.min())).clip(0) ** 2
    begun, ones = np.bincount(step, minlength=steps), np.ones(steps)
    ratios = [
        (fit, clarity * np.linalg.norm(label_chroma, axis=1)),
        (np.vecdot(struck, labelled[1]), struck.sum(axis=1)),
        (np.bincount(step, np.sqrt(support[:, 0]), steps), begun),
        (np.bincount(step, support[:, 0] < 0.02, steps), begun),
        (np.bincount(step, np.sqrt(support[:, 1]), steps), begun),
        (np.bincount(step, support[:, 1] < 0.1, steps), begun),
        (np.bincount(step, sureness, steps), begun),
        (sounding[0], sounding[1]),
        (clarity, ones),
        (np.minimum(begun, 1), ones),
        (np.minimum(sounding[1], 1), ones),
    ]
    totals = np.pad(np.cumsum(np.array(ratios) * covered, axis=2), ((0, 0), (0, 0), (1, 0)))
    overall = totals[:, 0, -1:] / (totals[:, 1, -1:] + 1e-6)
    local = []
    for before, after in _SPANS_STEPS:
        low, high = ((np.arange(steps) + shift).clip(0, steps) for shift in (before, after + 1))
        above, below = (totals[:, :, high] - totals[:, :, low]).swapaxes(0, 1)
        local.append(((above + 0.5 * overall) / (below + 0.5)).astype(np.float32))
    # What is usual for this recording tells poor sound from a wrong note.
    typical = np.quantile(local[3][:, covered][:, ::4], _TYPICAL_QUANTILE, axis=1).astype(np.float32)
    of_steps = np.concatenate([*local, np.broadcast_to(typical[:, None], local[0].shape)]).T

    doubt = np.log(1.001 - sureness)
    neighbours = np.add.outer(np.arange(len(notes)), [-3, 3]).clip(0, len(notes) - 1)
    apart_s = np.abs(notes["start"][:, None] - notes["start"][neighbours])
    lengths = np.log(np.c_[notes["end"] - notes["start"], apart_s] + 0.02)
    of_notes = np.c_[np.log(support + 2e-3), sureness, doubt, lengths, local[0].T[step], local[3].T[step]]
    return of_steps, of_notes.astype(np.float32)


@cache
def _models() -> dict[str, np.ndarray]:
    with files(__package__).joinpath("confidence.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)


def probability(model: str, inputs: np.ndarray) -> np.ndarray:
    hidden, hidden_bias, out, out_bias = (_models()[f"{model}{part}"] for part in range(4))
    return 0.5 + 0.5 * np.tanh((np.maximum(inputs @ hidden + hidden_bias, 0) @ out + out_bias) / 2)


@kernel(fastmath=True)
def _listen(
    onset: np.ndarray,
    sound: np.ndarray,
    chance: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rows: np.ndarray,
    support: np.ndarray,
    labelled: np.ndarray,
    sounding: np.ndarray,
) -> None:
    """What is heard of each note: its onset, its sound, its sound just before, and rival onsets before and after.

    Also fills, by step, the labels' sounding and beginning pitch classes, and how much of their sound is heard.
    """
    for note in range(len(rows)):
        row, begin = rows[note], first[note]
        for frame in range(max(begin - 20, 0), min(begin + 21, len(onset))):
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
            sounding[0, step] += chance[sound[frame, row]] / STEP_FRAMES
            sounding[1, step] += np.float32(1 / STEP_FRAMES)
