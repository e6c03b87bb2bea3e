"""Finds how another copy of an annotated recording differs from it: in speed, in pitch, and by gaps, cuts and trims.

The aligner says where each labelled onset is heard. In a copy, those times lie on a few lines of one slope. In another
performance they wander.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoreaudio.alignment.coarse import in_best_key
from scoreaudio.alignment.evidence import heard_chroma
from scoreaudio.alignment.listening import Listening, listen
from scoreaudio.alignment.refitting import onset_pairs, retimed, running_median
from scoreaudio.alignment.route import Route, segments_of
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.records import make_notes
from scoreaudio.score.table import score_of_notes

_MAX_SPEED_CHANGE = 0.045  # a little more than is promised, since the estimate has its error
_TOGETHER_S = 0.05
_LEAST_LOG_ODDS = 5.0
_SEMITONES = range(-1, 2)
_LEAST_ONSETS, _LEAST_ANNOTATED = 3, 6
_TELLING_S = 10.0  # half of this must fit, or of a shorter track: a few chords occur in other pieces too
_SLOPE_ONSETS = 24  # the speed is first measured between onsets this far apart
_OFFSETS = 256  # the commonest ones are tried
_OFFSET_STEP_S = 0.02
_ON_LINE_S = 0.08
_SEAM_PRICE = 5.0  # in onsets that miss their line
_LEAST_JUMP_S = 0.06
_OFFSET_ERROR_S = 0.05
_UNNOTICED_DRIFT_S = 0.025
_SEAMS_PER_MINUTE = 4.0  # at most, and one more
_NEIGHBOUR_ONSETS = 5
_WANDER_S = 0.035
_STEADY_SHARES = (0.65, 0.93)  # of the onsets, with no seam and with the most


@dataclass(frozen=True)
class CopyFit:
    """A second `t` of the annotated recording is `t / speed + offset_s` in the copy, with an offset for each piece."""

    speed: float
    semitones: int  # by which the copy sounds higher, on the tuning that it was heard with
    pieces_s: np.ndarray  # (pieces, 2) the first and last onset of each, in annotated seconds
    offsets_s: np.ndarray

    @property
    def seams_s(self) -> np.ndarray:
        """(pieces - 1, 2) the annotated seconds between which each gap or cut lies."""
        return self.pieces_s.ravel()[1:-1].reshape(-1, 2)

    @property
    def keeps_pace(self) -> bool:
        """Whether one offset is all that the times need."""
        return self.speed == 1 and not len(self.seams_s)

    @property
    def moves_labels(self) -> bool:
        return not (self.keeps_pace and abs(self.offsets_s[0]) < _OFFSET_ERROR_S and self.semitones == 0)

    def in_copy_s(self, annotated_s: np.ndarray) -> np.ndarray:
        return annotated_s / self.speed + np.interp(annotated_s, self.pieces_s.ravel(), self.offsets_s.repeat(2))

    def moved(self, rows: np.ndarray) -> np.ndarray:
        """Notes, bars or spans in the copy's seconds, without those that it has cut."""
        cuts_s = self.seams_s[np.diff(self.offsets_s) < 0]
        rows = rows[~((rows["start"][:, None] > cuts_s[:, 0]) & (rows["end"][:, None] <= cuts_s[:, 1])).any(axis=1)]
        rows["start"], rows["end"] = self.in_copy_s(rows["start"]), self.in_copy_s(rows["end"])
        rows["end"] = np.maximum(rows["end"], rows["start"])
        return rows[np.argsort(rows["start"], kind="stable")]

    def __str__(self) -> str:
        changes = [f"shifted by {self.offsets_s[0]:+.3f} s"]
        if self.speed != 1:
            changes.append(f"made {abs(self.speed - 1):.2%} {'faster' if self.speed > 1 else 'slower'}")
        if self.semitones:
            changes.append(f"transposed by {self.semitones:+d} semitone")
        for at_s, jump_s in zip(self.in_copy_s(self.seams_s[:, 0]), np.diff(self.offsets_s), strict=True):
            changes.append(f"{'given a gap of' if jump_s > 0 else 'cut by'} {abs(jump_s):.2f} s after {at_s:.1f} s")
        return ", ".join(changes)


def find_offset_s(notes: np.ndarray, recording: Recording) -> float:
    """The seconds to add to the times of `notes` for them to fit `recording` from beginning to end."""
    fit = fit_copy(notes, listen(recording))
    if not fit.keeps_pace:
        raise AlignmentError(
            f"{recording.name}: no single shift makes the annotations fit; it has gaps or another speed"
        )
    return float(fit.offsets_s[0])


def fit_copy(notes: np.ndarray, listening: Listening, annotated_s: np.ndarray | None = None) -> CopyFit:
    """Raises `AlignmentError` if what is heard is not the performance that `notes` were made for.

    If the notes were only stretched between some annotated times, `annotated_s` has those.
    """
    name = listening.recording.name
    semitones, pairs_s = _heard_onsets(np.sort(notes, order=["start", "pitch"]), listening)
    if annotated_s is not None:
        firm = np.diff(np.searchsorted(annotated_s, pairs_s[:, :1] + [-_TOGETHER_S, _TOGETHER_S]))[:, 0] > 0
        pairs_s = pairs_s[firm] if firm.sum() >= _LEAST_ANNOTATED else pairs_s
    if len(pairs_s) < _LEAST_ONSETS:
        raise AlignmentError(f"{name}: does not sound like the annotated recording; it seems to be another piece")
    labelled_s, heard_s = pairs_s.T
    apart = min(_SLOPE_ONSETS, len(pairs_s) // 4 + 1)
    slope = float(np.median(np.divide(*(pairs_s[apart:] - pairs_s[:-apart]).T[::-1])))
    for _ in range(3):
        pieces = _pieces(heard_s - slope * labelled_s)
        slope = _slope([pairs_s[piece] for piece in pieces], slope)
    if abs(slope - 1) * max(np.ptp(labelled_s[piece]) for piece in pieces) < _UNNOTICED_DRIFT_S:
        slope = 1.0
    speed = round(1 / slope, 8)  # the last bits of heard times can differ between processes
    late_s = heard_s - labelled_s / speed
    pieces = _pieces(late_s)
    offsets_s = np.array([np.median(late_s[piece]) for piece in pieces]).round(4)
    fit = CopyFit(speed, semitones, np.array([labelled_s[piece[[0, -1]]] for piece in pieces]), offsets_s)

    shared_s = min(np.ptp(notes["start"]), listening.recording.duration_s, _TELLING_S)
    if np.diff(fit.pieces_s).sum() < shared_s / 2 or not _is_steady(fit, labelled_s, heard_s):
        raise AlignmentError(
            f"{name}: no one speed with a few gaps fits the annotations; it seems to be another performance or piece"
        )
    if abs(fit.speed - 1) > _MAX_SPEED_CHANGE:
        raise AlignmentError(
            f"{name}: its speed differs by {fit.speed - 1:+.1%} from the annotated one; the limit is 4%"
        )
    return fit


def _is_steady(fit: CopyFit, labelled_s: np.ndarray, heard_s: np.ndarray) -> bool:
    """Enough seams make any performance fit, so the more there are, the closer the onsets must keep to their lines."""
    steady = np.abs(running_median(heard_s - fit.in_copy_s(labelled_s), _NEIGHBOUR_ONSETS)) < _WANDER_S
    seams, minutes = len(fit.seams_s), np.ptp(labelled_s) / 60
    needed = np.interp(seams / minutes, (0, _SEAMS_PER_MINUTE), _STEADY_SHARES)
    return bool(steady.mean() >= needed and seams <= 1 + _SEAMS_PER_MINUTE * minutes)


def _heard_onsets(notes: np.ndarray, listening: Listening) -> tuple[int, np.ndarray]:
    """The semitones by which the recording is higher, and pairs of a labelled and a heard second."""
    if not len(notes):
        return 0, np.zeros((0, 2))
    route = Route(score_of_notes(make_notes(notes["start"], notes["end"], notes["pitch"]), "the annotations"), "none")
    match, pairs_s = in_best_key(heard_chroma(listening), route, _SEMITONES), [np.zeros((0, 2))]
    for segment in segments_of(match.path, route, listening.heard.frames) if match.log_odds > _LEAST_LOG_ODDS else ():
        written_s = notes["start"] - min(notes["start"][0], 0) - route.played.bars["start"][segment.places[0]]
        inside = (written_s > segment.written_s[0] - 1e-6) & (written_s < segment.written_s[-1] - 1e-6)
        played = notes[inside]
        played["pitch"] += match.transposition
        pairs_s.append(onset_pairs(played, retimed(listening, played, segment.recorded_s(written_s[inside])).notes))
    pairs = np.concatenate(pairs_s)
    return match.transposition, pairs[np.unique(pairs[:, 0], return_index=True)[1]]


def _pieces(late_s: np.ndarray) -> list[np.ndarray]:
    """Runs of onsets that are about equally late, found by a Viterbi search. Stray ones belong to none."""
    values, counts = np.unique(np.rint(late_s / _OFFSET_STEP_S), return_counts=True)
    offsets_s = values[np.argsort(-counts, kind="stable")[:_OFFSETS]] * _OFFSET_STEP_S
    cost, came_from = np.zeros(len(offsets_s)), np.empty((len(late_s), len(offsets_s)), np.uint8)
    for onset, value_s in enumerate(late_s):
        jumps = (cost > cost.min() + _SEAM_PRICE) & (np.abs(offsets_s - offsets_s[cost.argmin()]) > _LEAST_JUMP_S)
        came_from[onset] = np.where(jumps, cost.argmin(), np.arange(len(cost)))
        cost = (
            cost[came_from[onset]] + _SEAM_PRICE * jumps + np.minimum(np.abs(offsets_s - value_s) / _ON_LINE_S / 2, 1)
        )
    state = np.full(len(late_s), cost.argmin())
    for onset in range(len(late_s) - 1, 0, -1):
        state[onset - 1] = came_from[onset, state[onset]]
    on_line = np.flatnonzero(np.abs(late_s - offsets_s[state]) < _ON_LINE_S)
    borders = np.flatnonzero(np.diff(state[on_line], prepend=-1, append=-1))
    return [on_line[first:last] for first, last in pairwise(borders)]


def _slope(pieces_s: list[np.ndarray], otherwise: float) -> float:
    """The least-squares slope of parallel lines, one through each piece's pairs."""
    labelled_s, heard_s = np.concatenate([pairs_s - pairs_s.mean(axis=0) for pairs_s in pieces_s]).T
    return float(labelled_s @ heard_s / (labelled_s @ labelled_s)) if labelled_s.any() else otherwise
