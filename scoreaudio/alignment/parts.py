"""Which parts are played as written, which sound in another octave, and which are not played at all.

A small fitted network reads each note's `evidence`, beside that of its part and of all the notes, near and far.
"""

from functools import partial

import numpy as np

from scoreaudio.alignment.comparison import OCTAVES, evidence
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import Listening
from scoreaudio.transcription.weights import linear_layer

# A note's fate is an index into `OCTAVES`, or this.
UNPLAYED = len(OCTAVES)
SEMITONES = np.r_[OCTAVES, 0]  # by which each fate moves a note

_REGISTER_GAP = 12  # semitones
_SURE_ODDS = 15.0  # of a whole part, however many there are
_OCTAVE_WEIGHT = 0.3  # more is asked of a move: a double bass or a 16-foot stop that the score lacks looks the same
_SURE_NOTE, _UNLIKELY = 0.97, 0.4  # a stretch has `_STRETCH_NOTES` above the first, and reaches down to the second
_STRETCH_NOTES = 16
_THROUGHOUT = 0.9
_LEAST_NOTES = 10
_WORTH_A_TRY, _PASSES = 0.15, 0.7
_PART_REACH_NOTES = 6, 32
_SCORE_REACH_NOTES = 24
_BLOCK_NOTES = 4096
_DOUBT_NOTES = 4  # a mean is taken as if of so many blank notes more, so that a few notes say little

_layer = partial(linear_layer, "alignment/parts.npz")


def registers(part: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Numbers the parts from 0. One with a wide gap in its pitches counts as two, since key switches lie apart."""
    keys, key_of_note = np.unique(np.unique(part, return_inverse=True)[1] * 256 + pitch, return_inverse=True)
    return (np.cumsum(np.diff(keys, prepend=-256) >= _REGISTER_GAP) - 1)[key_of_note]


def fates(listening: Listening, notes: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Each note's fate, 0 unless it is sure of a whole part or a long stretch of one. `part` is from `registers`."""
    found = np.zeros(len(notes), np.int64)
    if len(np.unique(part)) < 2:  # a part is known only beside others
        return found
    chance, order, moves = chances(listening, notes, part), np.lexsort((notes["start"], part)), []
    for own in (parts := np.split(order, np.flatnonzero(np.diff(part[order])) + 1)):
        if len(own) < _LEAST_NOTES:  # they may be key switches, but are too few to place in another octave
            chance[own, 0], chance[own, 1:UNPLAYED] = 1 - chance[own, UNPLAYED], 0
        for stretch in (own[run] for run in _sure_stretches(chance[own], len(parts))):
            elsewhere = chance[stretch, 1:UNPLAYED].mean(axis=0)
            found[stretch] = 1 + elsewhere.argmax() if elsewhere.max() > _WORTH_A_TRY else UNPLAYED
            moves += [stretch] * int(found[stretch[0]] != UNPLAYED)
    if moves:  # each must pass for right in its new octave, and be more than a copy of the notes that are there
        moved = notes.copy()
        moved["pitch"] += SEMITONES[found]
        right, key = chances(listening, moved, part)[:, 0], moved["start"].round(2) + 1e6 * moved["pitch"].astype(float)
        copied = np.isin(key, key[found == 0])
        for stretch in moves:
            if right[stretch].mean() < _PASSES or copied[stretch].all():
                found[stretch] = UNPLAYED
    return found * (found != UNPLAYED).any()  # if nothing is heard, the fault is no part's


def _sure_stretches(chance: np.ndarray, parts: int) -> list[slice]:
    """Where one part is not as written. Each further part is one more chance of a false alarm, and raises the bar."""
    amiss, mean = 1 - chance[:, 0], chance.mean(axis=0)
    odds = (mean[UNPLAYED] + _OCTAVE_WEIGHT * mean[1:UNPLAYED].sum()) / (mean[0] + 1e-6)
    if odds > min(parts + 1, _SURE_ODDS) and np.mean(amiss > _UNLIKELY) > _THROUGHOUT:
        return [slice(None)]
    runs = (slice(*run) for run in runs_of(amiss > _UNLIKELY))
    return [run for run in runs if np.count_nonzero(amiss[run] > _SURE_NOTE) >= _STRETCH_NOTES]


def chances(listening: Listening, notes: np.ndarray, part: np.ndarray) -> np.ndarray:
    """(notes, fates) probabilities."""
    blocks = [slice(first, first + _BLOCK_NOTES) for first in range(0, len(notes), _BLOCK_NOTES)]
    own = np.concatenate(
        [_layer("note", _layer("in", rows).clip(0)).clip(0) for rows in evidence(listening, notes, part, blocks)]
    )
    order, first, last = surroundings(notes, part)
    sums, logits = np.zeros((len(order) + 1, own.shape[1])), np.empty((len(notes), UNPLAYED + 1), np.float32)
    np.cumsum(own[order], axis=0, dtype=np.float64, out=sums[1:])
    for block in blocks:
        means = (sums[last[block]] - sums[first[block]]).astype(np.float32) / divisor(first[block], last[block])
        logits[block] = _layer("out", _layer("around", means.reshape(len(means), -1)).clip(0))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def surroundings(notes: np.ndarray, part: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sets that each note is seen among, as ranges (notes, sets) in a list of the notes by part, then by time."""
    count, by_time = len(notes), np.argsort(notes["start"], kind="stable")
    by_part = by_time[np.argsort(part[by_time], kind="stable")]
    place, rank = np.argsort(by_part), count + np.argsort(by_time)
    first, last = (np.searchsorted(part[by_part], part, side) for side in ("left", "right"))
    ranges = [(place, place + 1), (first, last)]
    for reach in _PART_REACH_NOTES:
        ranges += [(np.maximum(place - reach, first), place + 1), (place, np.minimum(place + reach + 1, last))]
    for reach in _SCORE_REACH_NOTES, count:
        ranges.append(((rank - reach).clip(count), (rank + reach + 1).clip(None, 2 * count)))
    first, last = np.array(ranges, np.int32).transpose(1, 2, 0)
    return np.r_[by_part, by_time], first, last


def divisor(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """For the mean over each set. The first one is the note itself."""
    return (last - first + _DOUBT_NOTES * (np.arange(first.shape[1]) > 0))[:, :, None].astype(np.float32)


def described(notes: np.ndarray) -> str:
    name, pitch = notes["instrument"][0].decode(), notes["pitch"]
    return f"notes of {name or 'a part'} from MIDI {pitch.min()} to {pitch.max()}"
