"""Where notes are heard: at their pitch, at another, or not at all. One note tells little, but a whole part does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.listening import STEP_FRAMES, Listening, step_of
from scoreaudio.kernels import kernel
from scoreaudio.timebase import LOWEST_PITCH
from scoreaudio.transcription.network import CHANCE, LOGIT

SHIFTS = np.array([0, -1, 1, -2, 2, -12, 12, -24, 24])
_CLEARLY = 1.08  # times as well
_LISTENED_STEPS = 8  # from a note's start
_RINGING_STEPS = 3
_NOBODY, _SEVERAL = -1, -2

OCTAVES = np.array([0, -12, 12, -24, 24])
_DECOYS = np.array([-4, -3, -2, 2, 3, 4])  # what is heard by chance near a note, where no label is
_NEIGHBOURS = np.array([-1, 1, -19, -7, 5, -31, 19])  # a vibrato's reach, and notes that share overtones with OCTAVES
_AT_OCTAVE = 11  # columns of the evidence
_ONSET_STEPS = 2  # to either side
_PEDAL_STEPS = 14
_UNHEARD_LOGIT = -6.0


class Support(NamedTuple):
    """For each group of notes and each of `SHIFTS`: the detector's mean chance that they sound there."""

    anywhere: np.ndarray
    alone: np.ndarray  # over the notes whose sound there no other label explains...
    counts: np.ndarray  # ...and their number


def support(listening: Listening, notes: np.ndarray, group: np.ndarray) -> Support:
    sums = np.zeros((3, group.max() + 1, len(SHIFTS)))
    _add_up(listening.heard.sound.view(np.uint8), CHANCE, *_laid_out(listening, notes, group), group, SHIFTS, sums)
    return Support(sums[0] / np.bincount(group).clip(1)[:, None], sums[1] / sums[2].clip(1), sums[2])


def evidence(listening: Listening, notes: np.ndarray, part: np.ndarray, blocks: list[slice]) -> Iterator[np.ndarray]:
    """A row for each note of each block: what is heard near it and in `OCTAVES`, and which labels explain that."""
    sound, onset = listening.heard.sound, listening.heard.onset
    owner, first, last, rows = _laid_out(listening, notes, part)
    # The same pitch at times when it has no label, which tells a hum or a deaf spot of the detector.
    sample = np.arange(0, len(sound) // STEP_FRAMES, 5)
    free = owner[:, sample].T == _NOBODY
    usual = ((sound[sample * STEP_FRAMES] * free).sum(axis=0) * LOGIT[1] + _UNHEARD_LOGIT) / (free.sum(axis=0) + 1)
    parts = np.count_nonzero(np.bincount(part))
    for block in blocks:
        found = np.zeros((len(rows[block]), _AT_OCTAVE * len(OCTAVES) + 2 * len(_NEIGHBOURS) + 7), np.float32)
        _describe(sound, onset, LOGIT[1], usual, owner, first[block], last[block], rows[block], part[block], found)
        found[:, -1] = np.log(parts) / 2  # the more parts, the more of them are hidden
        yield found


def _laid_out(
    listening: Listening, notes: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The group that has labelled each pitch and step; and each note's first step, last step and row."""
    first, last = (step_of(notes[edge], listening.steps) for edge in ("start", "end"))
    rows = notes["pitch"] - np.int64(LOWEST_PITCH)
    owner = np.full((listening.heard.sound.shape[1], listening.steps + _RINGING_STEPS), _NOBODY, np.int16)
    _claim(first, last, rows, group, owner)
    return owner, first, last, rows


def best_shift(listening: Listening, notes: np.ndarray) -> int:
    """The semitones by which the notes as a whole clearly sound elsewhere, or 0."""
    (heard,) = support(listening, notes, np.zeros(len(notes), np.int64)).anywhere
    return int(SHIFTS[np.where(SHIFTS, heard, _CLEARLY * heard + 0.01).argmax()])


@kernel()
def _claim(first: np.ndarray, last: np.ndarray, rows: np.ndarray, group: np.ndarray, owner: np.ndarray) -> None:
    for note in range(len(rows)):
        row, own = rows[note], group[note]
        for step in range(max(first[note] - 1, 0), last[note] + _RINGING_STEPS if 0 <= row < len(owner) else 0):
            owner[row, step] = own if owner[row, step] in (_NOBODY, own) else _SEVERAL


@kernel(fastmath=True)
def _add_up(
    sound: np.ndarray,
    chance: np.ndarray,
    owner: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rows: np.ndarray,
    group: np.ndarray,
    shifts: np.ndarray,
    sums: np.ndarray,
) -> None:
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


@kernel(fastmath=True)
def _at_pitch(
    sound: np.ndarray, onset: np.ndarray, owner: np.ndarray, row: int, first: int, end: int, own: int
) -> tuple[float, float, float, float, float]:
    """Over some steps: the mean and greatest sound, the clearest onset, and the shares labelled by others and `own`."""
    total, greatest, struck, others, itself = 0.0, -128.0, -128.0, 0.0, 0.0
    for step in range(first, end):
        heard = sound[min(step * STEP_FRAMES + 2, len(sound) - 1), row]
        total, greatest = total + heard, max(greatest, heard)
        others += owner[row, step] != _NOBODY and owner[row, step] != own
        itself += owner[row, step] == own
    for frame in range(max(first - _ONSET_STEPS + 1, 0) * STEP_FRAMES, (first + _ONSET_STEPS) * STEP_FRAMES):
        struck = max(struck, onset[min(frame, len(onset) - 1), row])
    return total / (end - first), greatest, struck, others / (end - first), itself / (end - first)


@kernel(fastmath=True)
def _describe(
    sound: np.ndarray,
    onset: np.ndarray,
    logit_step: float,
    usual: np.ndarray,
    owner: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    rows: np.ndarray,
    part: np.ndarray,
    found: np.ndarray,
) -> None:
    """Log odds are counted from `_UNHEARD_LOGIT` and scaled to about 1. A pitch beyond the detector's gives zeros."""
    scale, floor = logit_step / -_UNHEARD_LOGIT, _UNHEARD_LOGIT / logit_step
    for note in range(len(rows)):
        begin, own, out = first[note], part[note], found[note]
        end = min(max(last[note], begin + 1), begin + 2 * _LISTENED_STEPS)
        for column in range(len(OCTAVES)):
            row, at = rows[note] + OCTAVES[column], _AT_OCTAVE * column
            if not 0 <= row < len(owner):
                continue
            mean, greatest, struck, others, itself = _at_pitch(sound, onset, owner, row, begin, end, own)
            earlier, ringing = max(begin - _ONSET_STEPS - 1, 0), 0
            for step in range(max(begin - _PEDAL_STEPS, 0), earlier):
                ringing += owner[row, step] != _NOBODY
            out[at], out[at + 1], out[at + 2] = 1 + mean * scale, 1 + greatest * scale, 1 + struck * scale
            out[at + 3], out[at + 4] = 1 + sound[earlier * STEP_FRAMES, row] * scale, 1 - usual[row] / _UNHEARD_LOGIT
            out[at + 5], out[at + 6], out[at + 7] = others, others > 0, itself
            out[at + 8], out[at + 9], out[at + 10] = owner[row, earlier] != _NOBODY, ringing > 0, 1
        at = _AT_OCTAVE * len(OCTAVES)
        for shift in _NEIGHBOURS:
            if 0 <= rows[note] + shift < len(owner):
                middle, row = (begin + end) // 2, rows[note] + shift
                out[at] = 1 + sound[min(middle * STEP_FRAMES, len(sound) - 1), row] * scale
                out[at + 1] = owner[row, middle] != _NOBODY
            at += 2
        decoy_sound, decoy_onset, decoys = floor / 2, floor / 2, 0.5
        for shift in _DECOYS:
            if 0 <= rows[note] + shift < len(owner) and owner[rows[note] + shift, begin] == _NOBODY:
                mean, _, struck, others, itself = _at_pitch(sound, onset, owner, rows[note] + shift, begin, end, own)
                if others + itself == 0:
                    decoy_sound, decoy_onset, decoys = decoy_sound + mean, decoy_onset + struck, decoys + 1
        out[at], out[at + 1] = 1 + decoy_sound / decoys * scale, 1 + decoy_onset / decoys * scale
        out[at + 2], out[at + 3] = rows[note] / len(owner), np.log(end - begin) / 2
        out[at + 4] = np.log(1 + np.count_nonzero(owner[:, begin] != _NOBODY)) / 2
        out[at + 5] = np.log(1 + np.count_nonzero(owner[:, begin] == own)) / 2
