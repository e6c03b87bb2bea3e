"""Fits labels that already have times to a recording: note by note, or by one shift for another copy of it."""

from itertools import pairwise

import numpy as np

from scoreaudio.alignment.fine import time_segment
from scoreaudio.alignment.listening import STEP_FRAMES, STEP_S, Listening, centred, listen, step_of
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.route import Segment
from scoreaudio.alignment.verdict import concluded
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.records import BAR
from scoreaudio.score import PlayedScore
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, detector_rows

_PARTS = 8
_SHORTEST_PART_S = 6.0
_LEAST_FIT = 0.25
_PART_SLACK_STEPS = 4
_PART_SEARCH_STEPS = 400


def refine_notes(notes: np.ndarray, recording: Recording) -> Alignment:
    """Move `NOTE` rows that are right to about a second to where they are heard, and judge them."""
    listening = listen(recording)
    notes = np.sort(notes[notes["start"] < recording.duration_s], order=["start", "pitch"])
    if len(notes):
        notes["end"] = np.maximum(notes["end"], notes["start"] + FRAME_S)
        played = PlayedScore(notes, np.zeros(len(notes), np.uint8), np.zeros(0, BAR))
        knots_s, no_bars = np.unique(np.r_[notes["start"], notes["end"].max()]), np.zeros(0, np.int64)
        segment = Segment(no_bars, no_bars, knots_s, knots_s / FRAME_S, (0, listening.heard.frames))
        if alignment := concluded(
            listening, [time_segment(listening, played, segment, 0, np.zeros((0, 2)))], 0, np.inf
        ):
            return alignment
    raise AlignmentError(f"{recording.name}: does not sound like the notes that were to be refined against it")


def find_offset_s(notes: np.ndarray, recording: Recording) -> float:
    """The seconds to add to the times of `notes` for them to fit `recording` from beginning to end."""
    listening = listen(recording)
    steps = int(notes["end"].max() / STEP_S) + 2
    change = np.zeros((steps + 1, 12), np.float32)
    np.add.at(change, (step_of(notes["start"], steps), notes["pitch"] % 12), 1)
    np.add.at(change, (step_of(notes["end"], steps) + 1, notes["pitch"] % 12), -1)
    labelled, heard = centred(change.cumsum(axis=0).clip(0, 1), 0.05), centred(np.minimum(listening.sound, 1), 0.25)
    lag = int(_correlation(labelled, heard).argmax()) - len(labelled) + 1

    # The parts that both hold must each choose the same shift: a copy with a cut or another speed does not.
    first, last = max(0, -lag), min(len(labelled), len(heard) - lag)
    count = int(np.clip((last - first) * STEP_S / _SHORTEST_PART_S, 1, _PARTS))
    padded = np.pad(heard, ((_PART_SEARCH_STEPS, _PART_SEARCH_STEPS), (0, 0)))
    edges = np.linspace(first, last, count + 1).astype(int)
    for low, high in pairwise(edges):
        part, around = labelled[low:high], padded[low + lag : high + lag + 2 * _PART_SEARCH_STEPS]
        fits = _correlation(part, around)[len(part) - 1 :][: 2 * _PART_SEARCH_STEPS + 1]
        here = fits[_PART_SEARCH_STEPS - _PART_SLACK_STEPS : _PART_SEARCH_STEPS + _PART_SLACK_STEPS + 1].max()
        scale = np.linalg.norm(part) * np.linalg.norm(heard[low + lag : high + lag])
        if last - first < len(labelled) / 2 or here < max(0.85 * fits.max(), _LEAST_FIT * scale):
            raise AlignmentError(
                f"{recording.name}: no single shift makes the annotations fit (the best, {lag * STEP_S:+.1f} s, fails "
                f"from {(low + lag) * STEP_S:.0f} s on); it is another performance, or is cut differently"
            )
    return _sharpened_s(notes, listening, lag * STEP_FRAMES)


def _correlation(labelled: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Index `len(labelled) - 1 + lag` holds the fit with `labelled` delayed by `lag` steps."""
    count = len(labelled) + len(heard) - 1
    size = 1 << count.bit_length()
    spectrum = sum(
        np.fft.rfft(labelled[::-1, column], size) * np.fft.rfft(heard[:, column], size) for column in range(12)
    )
    return np.fft.irfft(spectrum, size)[:count]


def _sharpened_s(notes: np.ndarray, listening: Listening, lag_frames: int) -> float:
    """The shift near `lag_frames` at which most onsets are heard."""
    offsets_s = (lag_frames + np.arange(-3 * STEP_FRAMES, 3 * STEP_FRAMES, 0.25)) * FRAME_S
    rows, support = detector_rows(notes["pitch"]), []
    for offset_s in offsets_s:
        frame = np.rint((notes["start"] + offset_s) / FRAME_S).astype(np.int64).clip(0, listening.heard.frames - 1)
        support.append(CHANCE[listening.heard.onset[frame, rows].view(np.uint8)].sum())
    return round(float(offsets_s[np.convolve(support, np.hanning(9), "same").argmax()]), 4)
