"""Frame labels from notes, by the rule of the paper's authors."""

from functools import reduce

import numpy as np

from scoreaudio.timebase import HOP_SAMPLES, LOWEST_PITCH, PITCH_COUNT, RATE_HZ, Grid, frame_times_s

PITCH_CLASS_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")


def frame_labels(notes: np.ndarray, frames: int, hop_samples: int = HOP_SAMPLES) -> tuple[np.ndarray, np.ndarray]:
    """`pitch` (frames, 72; MIDI 24 to 95) and `pitch_class` (frames, 12; C to B) as uint8, from `NOTE` rows.

    A note is active where start < frame time < end. One that covers no frame gets the frame nearest its middle,
    unless it lies outside the recording. Pitches out of range are dropped before folding to pitch classes.
    """
    start_s, end_s, column = notes["start"], notes["end"], notes["pitch"].astype(np.int64) - LOWEST_PITCH
    first, stop = active_frames(notes, Grid(hop_samples=hop_samples), range(frames))
    kept = (column >= 0) & (column < PITCH_COUNT) & (end_s >= 0) & (start_s < frames * hop_samples / RATE_HZ)

    pitch = np.zeros((frames, PITCH_COUNT), np.uint8)
    for begin, end, index in zip(first[kept].tolist(), stop[kept].tolist(), column[kept].tolist(), strict=True):
        pitch[begin:end, index] = 1
    return pitch, fold_octaves(pitch)


def active_frames(notes: np.ndarray, grid: Grid, frames: range) -> tuple[np.ndarray, np.ndarray]:
    """The first of `frames` in which each note is active, and the one after its last. Each note gets one at least."""
    times_s = grid.times_s(frames.start, frames.stop)
    first = frames.start + np.searchsorted(times_s, notes["start"], "right")
    stop = frames.start + np.searchsorted(times_s, notes["end"], "left")
    nearest = grid.nearest((notes["start"] + notes["end"]) / 2).clip(frames.start, frames.stop - 1)
    short = stop <= first
    return np.where(short, nearest, first), np.where(short, nearest + 1, stop)


def fold_octaves(pitch: np.ndarray) -> np.ndarray:
    """(..., 12) from (..., whole octaves from C): the largest value of each pitch class."""
    return reduce(np.maximum, np.split(pitch, pitch.shape[-1] // 12, axis=-1))


def valid_frames(masked: np.ndarray, frames: int, hop_samples: int = HOP_SAMPLES) -> np.ndarray:
    """(frames,) uint8: 0 where start <= frame time <= end for one of the `SPAN` rows in `masked`, else 1."""
    return unmasked(masked, frame_times_s(frames, hop_samples)).astype(np.uint8)


def unmasked(masked: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    valid = np.ones(len(times_s), bool)
    for start_s, end_s in zip(masked["start"], masked["end"], strict=True):
        valid[np.searchsorted(times_s, start_s, "left") : np.searchsorted(times_s, end_s, "right")] = 0
    return valid
