"""The top and bottom lines of a score or a recording. Their intervals are the same in any key and tempo."""

from collections.abc import Iterator

import numpy as np

from scoreaudio.kernels import kernel
from scoreaudio.score import Score
from scoreaudio.timebase import LOWEST_PITCH
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import LOGIT_STEP, Heard

MOTIF_INTERVALS = 10  # the longest motif that is looked up
# Lines lie end to end. `following` counts the later notes of a note's own line, up to MOTIF_INTERVALS.
LINE_NOTE = np.dtype([("time_s", "f4"), ("pitch_class", "i1"), ("following", "i1")])

_TOGETHER_S = 0.045
_LEGATO_S = 0.06  # a note that overlaps the next by no more does not hide it
# One missed or added note spoils a motif, and no threshold suits all music. So each of these gives lines of its own.
_ONSET_LOGITS = (-2.75, -1.75, -0.75, 0.25)
_SOUND_LOGITS = (-1.25, -0.375, 0.5, 1.5)
_STEADY_FRAMES = 7
_FADES = round(-0.75 / LOGIT_STEP)
_ATTACK_FRAMES = 5
_LONGEST_FRAMES = 600  # hum has no end


def written_lines(score: Score) -> np.ndarray:
    played = score.play(score.bar_order("none"))
    notes = played.notes[played.flags == 0]
    return np.concatenate([*_outer_lines(notes["start"], notes["end"], notes["pitch"])])


def heard_lines(heard: Heard) -> np.ndarray:
    struck = struck_notes(heard, min(_ONSET_LOGITS))
    lines: list[np.ndarray] = []
    for logit in _ONSET_LOGITS:
        first, last, row, _ = struck[struck[:, 3] * LOGIT_STEP > logit].T
        lines += _outer_lines(first * FRAME_S, last * FRAME_S, row + LOWEST_PITCH)
    for logit in _SOUND_LOGITS:
        lines += _outlines(heard.sound > round(logit / LOGIT_STEP))
    return np.concatenate(lines)


def struck_notes(heard: Heard, least_logit: float) -> np.ndarray:
    """For each peak among the onsets: its frame, the frame where its sound ends, its row and its height."""
    return _peaks(heard.onset, heard.sound, round(least_logit / LOGIT_STEP))


def _outer_lines(start_s: np.ndarray, end_s: np.ndarray, pitch: np.ndarray) -> Iterator[np.ndarray]:
    """The top and the bottom line, each with and without the notes that begin behind a held one."""
    for sign in 1, -1:
        for until_s in start_s, end_s - _LEGATO_S:
            outer = _outermost(np.array([start_s, until_s, sign * pitch], np.float64))
            yield _line(start_s[outer], pitch[outer])


def _outlines(sounding: np.ndarray) -> Iterator[np.ndarray]:
    """The highest and the lowest of the rows that sound, since bows and voices may begin with no onset to speak of."""
    frames = np.flatnonzero(sounding.any(axis=1))
    for rows in sounding.shape[1] - 1 - sounding[:, ::-1].argmax(axis=1), sounding.argmax(axis=1):
        changes = frames[np.diff(rows[frames] % 12, prepend=-1) != 0]
        steady = changes[np.diff(changes, append=len(sounding)) >= _STEADY_FRAMES]
        yield _line(steady * FRAME_S, rows[steady] + LOWEST_PITCH)


def _line(time_s: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    changes = np.diff(pitch % 12, prepend=-1) != 0  # a note that is struck again is hard to hear
    line = np.zeros(np.count_nonzero(changes), LINE_NOTE)
    line["time_s"], line["pitch_class"] = time_s[changes], pitch[changes] % 12
    line["following"] = np.arange(len(line))[::-1].clip(max=MOTIF_INTERVALS)
    return line


@kernel()
def _outermost(notes: np.ndarray) -> np.ndarray:
    """Which notes no higher one hides. Each hides those that begin with it, or before its `until_s`."""
    start_s, until_s, height = notes[0], notes[1], notes[2]
    seen = np.ones(len(start_s), np.bool_)
    for note in range(len(seen)):
        for later in range(note + 1, len(seen)):
            together = start_s[later] - start_s[note] <= _TOGETHER_S
            if not together and start_s[later] >= until_s[note]:
                break
            if height[later] < height[note]:
                seen[later] = False
            elif together and height[later] > height[note]:
                seen[note] = False
    return seen


@kernel()
def _peaks(onset: np.ndarray, sound: np.ndarray, threshold: int) -> np.ndarray:
    notes = []
    for frame in range(2, len(onset) - 2):
        for row in range(onset.shape[1]):
            peak = onset[frame, row]
            if peak <= threshold or peak <= max(onset[frame - 2, row], onset[frame - 1, row]):
                continue
            if peak >= max(onset[frame + 1, row], onset[frame + 2, row]):
                end = frame + _ATTACK_FRAMES
                while end < min(len(sound), frame + _LONGEST_FRAMES) and sound[end, row] > _FADES:
                    end += 1
                notes.extend([frame, end, row, np.int64(peak)])
    return np.array(notes, np.int64).reshape(-1, 4)
