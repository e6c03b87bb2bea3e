"""A score as a chain of events: the instants at which notes begin."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Events:
    time_s: np.ndarray  # (events + 1,) written seconds; the last is where the music ends
    of_note: np.ndarray  # (notes,) the event at which each note begins
    end_of_note: np.ndarray  # (notes,) where each note ends, as a fractional event index

    def __len__(self) -> int:
        return len(self.time_s) - 1


def events_of(start_s: np.ndarray, end_s: np.ndarray, together_s: float) -> Events:
    """The events of notes that are sorted by start. Onsets closer than `together_s` are one event."""
    opens = np.diff(start_s, prepend=-np.inf) > together_s
    # A very fast run must not become one event.
    since_s = start_s - start_s[opens][np.cumsum(opens) - 1]
    opens[1:] |= np.diff(since_s // (2 * together_s)) > 0
    time_s = np.r_[start_s[opens], max(end_s.max(), start_s[-1] + together_s)]
    return Events(time_s, np.cumsum(opens) - 1, np.interp(end_s, time_s, np.arange(len(time_s))))


def runs_of(flags: np.ndarray) -> np.ndarray:
    """The first and one-past-last index of each run of True, (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def templates(events: Events, column: np.ndarray, weight: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Which columns (pitches or pitch classes) begin at each event, and for what share of it each sounds.

    Both are float32 (events, columns). Notes count with their `weight`, and two in one column count as one.
    """
    onset = np.zeros((len(events), columns), np.float32)
    np.maximum.at(onset, (events.of_note, column), weight)
    last = events.end_of_note.astype(np.int64)
    share = events.end_of_note - last
    change = np.zeros((len(events) + 2, columns), np.float32)
    for event, step in ((events.of_note, weight), (last, (share - 1) * weight), (last + 1, -share * weight)):
        np.add.at(change, (event, column), step.astype(np.float32))
    return onset, change.cumsum(axis=0)[: len(events)].clip(0, 1)
