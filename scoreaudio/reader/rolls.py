"""The labels of any stretch of a track at any frame rate, from the few notes that it needs of the shard."""

import math
from typing import NamedTuple

import numpy as np

from scoreaudio.labels import active_frames, unmasked
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.records import within
from scoreaudio.shard import Shard
from scoreaudio.timebase import Grid

_BLOCK_NOTES = 32
_ROUNDING_S = 1e-5  # stored times are whole microseconds
_BEYOND_S = 1.0


class Rolls(NamedTuple):
    """Zeroed arrays to mark, with a row for each frame."""

    pitch: np.ndarray
    onset: np.ndarray
    offset: np.ndarray


class TrackLabels:
    """Holds no notes, only where they are in the file, so that a corpus of any size fits each worker's memory."""

    def __init__(self, track: StoredTrack, shard: Shard) -> None:
        notes = shard.alignment.notes
        self._track, self._note_count = track, len(notes)
        self._masked, self._duration_s = shard.alignment.masked, shard.duration_s
        self._is_cut_at_start = shard.audio_start_s > 0
        # For each block of rows: how late any note up to its last ends, and how early any from its first on starts.
        blocks = np.arange(0, len(notes), _BLOCK_NOTES)
        self._latest_s = np.maximum.accumulate(np.maximum.reduceat(notes["end"], blocks))
        self._earliest_s = np.minimum.accumulate(np.minimum.reduceat(notes["start"], blocks)[::-1])[::-1]

    def frame_count(self, grid: Grid) -> int:
        """How many frames are centred before the track's end."""
        return math.ceil(round((self._duration_s * grid.rate_hz - grid.shift_samples) / grid.hop_samples, 6))

    def valid(self, grid: Grid, frames: range) -> np.ndarray:
        times_s = grid.times_s(frames.start, frames.stop)
        valid = unmasked(within(self._masked, times_s[0] - _BEYOND_S, times_s[-1] + _BEYOND_S), times_s)
        valid[max(self.frame_count(grid) - frames.start, 0) :] = False
        return valid

    def notes_near(self, grid: Grid, frames: range) -> np.ndarray:
        """All notes that bear on these frames, and some more."""
        start_s, end_s = grid.times_s(frames.start - 1, frames.stop + 1)[[0, -1]]
        first = _BLOCK_NOTES * int(np.searchsorted(self._latest_s, start_s, "left"))
        stop = _BLOCK_NOTES * int(np.searchsorted(self._earliest_s, end_s, "right"))
        notes = self._track.read_notes(first, min(stop, self._note_count))
        return notes.compress((notes["end"] >= start_s) & (notes["start"] <= end_s))

    def onsets_and_offsets_s(self, notes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A build ends notes at the track's edges, where nothing starts or stops. Those times are moved beyond them."""
        start_s, end_s = notes["start"], notes["end"]
        cut_before, cut_after = self._is_cut_at_start & (start_s <= 0), end_s >= self._duration_s - _ROUNDING_S
        return start_s - _BEYOND_S * cut_before, end_s + _BEYOND_S * cut_after

    def mark(self, rolls: Rolls, notes: np.ndarray, columns: np.ndarray, grid: Grid, frames: range) -> None:
        """Draw each note in its column. Frames past the track's end stay empty."""
        self.mark_active(rolls.pitch, notes, columns, grid, frames)
        count = min(len(frames), self.frame_count(grid) - frames.start)
        for roll, times_s in zip(rolls[1:], self.onsets_and_offsets_s(notes), strict=True):
            rows = grid.nearest(times_s) - frames.start
            inside = (rows >= 0) & (rows < count)
            roll[rows[inside], columns[inside]] = 1

    def mark_active(self, roll: np.ndarray, notes: np.ndarray, columns: np.ndarray, grid: Grid, frames: range) -> None:
        # With a frame more on either side, since a note that only has frames there must not get one here.
        count = self.frame_count(grid)
        around = range(max(frames.start - 1, 0), max(min(frames.stop + 1, count), frames.start + 1))
        spans = np.array(active_frames(notes, grid, around)).clip(frames.start, count) - frames.start
        for first, stop, column in zip(*spans.tolist(), columns.tolist(), strict=True):
            roll[first:stop, column] = 1
