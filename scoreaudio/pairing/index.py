"""Which scores a stretch of a recording may play: those that have its motifs, in the same order and at one tempo.

All motifs of all scores are sorted by their intervals. A motif that is heard is looked up with as many intervals as
make it rare, so that the work for a recording does not grow with the number of scores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.kernels import kernel
from scoreaudio.pairing.lines import LINE_NOTE, MOTIF_INTERVALS

WINDOW_S = 40.0  # windows overlap by half

_PLACE_BITS = 28  # the rest of an entry's 64 hold its motif
_FEWEST_INTERVALS = 4
_RARE = 80  # places in all scores
_TEMPO_RANGE = 8.0  # times as fast or as slow as written, since many scores name no tempo
_RHYTHM_ERROR = 0.45  # the summed differences between durations, as shares of the motif's
_TEMPO_ERROR = 0.25
_GAP_VOTES_PER_S = 0.02
_CHAINED_HITS = 60  # how far back a hit looks for the one before it
_SCORE, _SHIFT, _HEARD_S, _WRITTEN_S, _HEARD_LENGTH_S, _WRITTEN_LENGTH_S, _VOTE = range(7)  # a hit's columns


class Lead(NamedTuple):
    votes: float
    score: int
    shift: int  # semitones from the score to the recording, -6 to 5
    start_s: float  # of the window


class Index:
    def __init__(self, scores: Sequence[np.ndarray]) -> None:
        """`scores` are the lines of each."""
        self._notes = np.concatenate([np.zeros(0, LINE_NOTE), *scores])
        if len(self._notes) >> _PLACE_BITS:
            raise DatasetError(f"{len(scores)} scores are too many for one search; pair a part of them at a time")
        self._ends = np.cumsum([len(lines) for lines in scores], dtype=np.int64)
        self._entries = _motifs(self._notes)
        self._entries <<= np.uint64(_PLACE_BITS)
        self._entries |= np.arange(len(self._notes), dtype=np.uint32)
        self._entries.sort()

    def leads(self, heard: np.ndarray, duration_s: float, most: int) -> list[list[Lead]]:
        """For each window, the `most` likeliest scores and keys, the best first."""
        motifs, found = _motifs(heard), []
        in_time = np.argsort(heard["time_s"], kind="stable")
        halves = max(round(2 * duration_s / WINDOW_S), 2)
        parts = np.split(in_time, np.searchsorted(heard["time_s"][in_time], np.arange(1, halves) * WINDOW_S / 2))
        later = _hits(heard, motifs, parts[0], self._notes, self._entries, self._ends)
        for window, part in enumerate(parts[1:]):
            earlier, later = later, _hits(heard, motifs, part, self._notes, self._entries, self._ends)
            hits = np.r_[earlier, later]
            group = (hits[:, _SCORE] * 12 + hits[:, _SHIFT]).astype(np.int64)
            order = np.argsort(group, kind="stable")
            groups, firsts = np.unique(group[order], return_index=True)
            votes = np.maximum.reduceat(_chained(hits[order]), firsts)
            best = np.argsort(-votes, kind="stable")[:most]
            columns = votes[best].tolist(), (groups[best] // 12).tolist(), ((groups[best] + 6) % 12 - 6).tolist()
            found.append([Lead(*lead, window * WINDOW_S / 2) for lead in zip(*columns, strict=True)])
        return found


@kernel()
def _motifs(notes: np.ndarray) -> np.ndarray:
    """The intervals that follow each note as digits in base 12, and zeros where its line has ended."""
    motifs = np.zeros(len(notes), np.uint64)
    motif = 0
    for note in range(len(notes) - 2, -1, -1):
        interval = (notes[note + 1].pitch_class - notes[note].pitch_class) % 12
        motif = interval * 12 ** (MOTIF_INTERVALS - 1) + motif // 12 if notes[note].following else 0
        motifs[note] = motif
    return motifs


@kernel()
def _hits(
    heard: np.ndarray, motifs: np.ndarray, asked: np.ndarray, written: np.ndarray, entries: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """The places in scores that have the intervals and the rhythm of a motif that begins at a note in `asked`."""
    hits, bits = [], np.uint64(_PLACE_BITS)
    for note in asked:
        places = entries
        for length in range(_FEWEST_INTERVALS, heard[note].following + 1):
            unit = np.uint64(12 ** (MOTIF_INTERVALS - length))
            low = motifs[note] // unit * unit
            places = places[np.searchsorted(places, low << bits) : np.searchsorted(places, (low + unit) << bits)]
            if len(places) > _RARE and length < MOTIF_INTERVALS:
                continue
            for entry in places[:: len(places) // _RARE + 1]:
                place = np.int64(entry - (entry >> bits << bits))
                ours, theirs = heard[note : note + length + 1], written[place : place + length + 1]
                ours_s, theirs_s = ours[-1].time_s - ours[0].time_s, theirs[-1].time_s - theirs[0].time_s
                if not ours_s / _TEMPO_RANGE < theirs_s < ours_s * _TEMPO_RANGE:
                    continue
                error = 0.0
                for at in range(length):
                    share = (ours[at + 1].time_s - ours[at].time_s) / ours_s
                    error += abs(share - (theirs[at + 1].time_s - theirs[at].time_s) / theirs_s) / _RHYTHM_ERROR
                if error < 1:
                    score, shift = np.searchsorted(ends, place, "right"), ours[0].pitch_class - theirs[0].pitch_class
                    hits.extend(
                        [score, shift % 12, ours[0].time_s, theirs[0].time_s, ours_s, theirs_s, 1 - 0.7 * error]
                    )
            break
    return np.array(hits, np.float64).reshape(-1, _VOTE + 1)


@kernel()
def _chained(hits: np.ndarray) -> np.ndarray:
    """The votes of the best chain that ends in each hit. Motifs that overlap count by what the later one adds."""
    votes = hits[:, _VOTE].copy()
    for last in range(len(hits)):
        hit = hits[last]
        for before in range(last - 1, max(last - _CHAINED_HITS, -1), -1):
            other = hits[before]
            if other[_SCORE] != hit[_SCORE] or other[_SHIFT] != hit[_SHIFT]:
                break
            pace, other_pace = (
                hit[_HEARD_LENGTH_S] / hit[_WRITTEN_LENGTH_S],
                other[_HEARD_LENGTH_S] / other[_WRITTEN_LENGTH_S],
            )
            apart_s, expected_s = hit[_HEARD_S] - other[_HEARD_S], (hit[_WRITTEN_S] - other[_WRITTEN_S]) * pace
            in_step = abs(apart_s - expected_s) < _TEMPO_ERROR * apart_s + 0.15
            if in_step and abs(pace - other_pace) < _TEMPO_ERROR * (pace + other_pace):
                added = hit[_VOTE] * min(apart_s / hit[_HEARD_LENGTH_S], 1) - _GAP_VOTES_PER_S * apart_s
                votes[last] = max(votes[last], votes[before] + added)
    return votes
