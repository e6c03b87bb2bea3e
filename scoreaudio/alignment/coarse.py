"""The coarse search: the key and tuning of a recording, which parts of the score it plays, and roughly when."""

from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.alignment.comparison import SHIFTS, support
from scoreaudio.alignment.evidence import Chroma, heard_chroma
from scoreaudio.alignment.listening import Listening
from scoreaudio.alignment.route import Route
from scoreaudio.alignment.search import Path, search
from scoreaudio.alignment.viterbi import AWAY

_SHIFTS = range(-6, 6)
OTHER_KEY_PRICE = 5.0  # one recording in fifteen is in one of eleven other keys
_PLAIN_GAIN = 0.2  # for each step; no wrong key gains so much
_TRIAL_CELLS = 5 * 10**7  # up to here the written key is tried first
_PROBE_STEPS = 200
_PROBE_CELLS = 3 * 10**9  # a few seconds' work
_CLEAR_LEAD = 25.0
_NEAR_EVENTS = 8
_CHORD_STEPS = 100  # less music than this may be a last chord
_NEAR_OCTAVE_MARGIN = 1.15


@dataclass(frozen=True)
class Match:
    transposition: int
    path: Path
    log_odds: float  # that the recording plays this score, and not other music of its kind


def find_match(listening: Listening, route: Route, transposition: int | None, guide: np.ndarray | None = None) -> Match:
    """The best path, in the best key unless that is given. A `guide`, as `search` takes it, needs the key."""
    heard = heard_chroma(listening)
    if transposition is None:
        match = in_best_key(heard, route)
        match = replace(match, transposition=_in_best_octave(listening, route, match))
    else:
        path = search(heard.transposed(-transposition), route.chain, guide)
        match = Match(transposition, path, path.gain)
    _straighten(match.path, heard.transposed(-match.transposition), route, listening.musical)
    return match


def _straighten(path: Path, heard: Chroma, route: Route, musical: np.ndarray) -> None:
    """Search again, with no way back, where the path visits a passage that only resembles what the recording plays.

    The search takes any such passage for a repeat, since its paths do not remember where they have been.
    """
    event, runs = path.event, path.runs()
    for before, visit, after in zip(runs, runs[1:], [*runs[2:], None], strict=False):
        left, first, last = event[[before[-1], visit[0], visit[-1]]]
        if AWAY in (left, first, last) or route.movement_of_event[left] != route.movement_of_event[first]:
            continue
        skipped = 0 if after is None else event[after[0]] - left
        stands_in = skipped > _NEAR_EVENTS and 0.5 < (last - first) / skipped < 2 and not 0 < first - left < skipped
        # A repeat catches up with where it came from, or else has no other music before or after it.
        gaps = np.split(musical, [before[-1], visit[0], visit[-1], len(event) if after is None else after[0]])[1::2]
        at_once, no_more = (gap.sum() < _CHORD_STEPS for gap in gaps)
        catches_up = last > left - _NEAR_EVENTS and (at_once or route.chain.opens_movement[first])
        if stands_in or (first < left and not catches_up and not (at_once and no_more and skipped > -_NEAR_EVENTS)):
            steps = slice(before[0], None if after is None else after[-1] + 1)
            straight = search(heard[steps], replace(route.chain, may_go_back=False))
            event[steps], path.landed[steps] = straight.event, straight.landed


def in_best_key(heard: Chroma, route: Route, keys: range = _SHIFTS) -> Match:
    """The best path in any of these transpositions. They tell nothing of the octave."""

    def attempt(steps: Chroma, shift: int) -> Match:
        path = search(steps.transposed(-shift), route.chain)
        return Match(shift, path, path.gain - OTHER_KEY_PRICE * (shift != 0))

    cells, tried = len(heard) * len(route.events), {}
    if cells < _TRIAL_CELLS:
        tried[0] = attempt(heard, 0)
        if tried[0].log_odds > _CLEAR_LEAD + _PLAIN_GAIN * len(heard):
            return tried[0]
    # Ever more samples of the recording, until a key leads. Each round keeps as many keys as the next can afford.
    shifts, probes = list(keys), 3
    while len(shifts) > 2 and 2 * probes * _PROBE_STEPS < len(heard):
        firsts = ((np.arange(probes) + 0.5) / probes * len(heard) - _PROBE_STEPS / 2).astype(int)
        sample = heard[(firsts[:, None] + np.arange(_PROBE_STEPS)).ravel()]
        odds = np.array([attempt(sample, shift).log_odds for shift in shifts])
        leading = np.count_nonzero(odds > odds.max() - max(_CLEAR_LEAD, 0.4 * odds.max()))
        probes *= 4
        affordable = _PROBE_CELLS // min(cells, probes * _PROBE_STEPS * len(route.events))
        shifts = [shifts[rank] for rank in np.argsort(-odds)[: np.clip(affordable, 1, leading)]]
    tried |= {shift: attempt(heard, shift) for shift in shifts if shift not in tried}
    return max(tried.values(), key=lambda match: match.log_odds)


def _in_best_octave(listening: Listening, route: Route, match: Match) -> int:
    notes = route.rough_notes(match.path, match.transposition)[0]
    (heard,), options = support(listening, notes, np.zeros(len(notes), np.int64)).anywhere, match.transposition + SHIFTS
    merit = (heard + 1e-6) * np.isin(SHIFTS, (-12, 0, 12)) * np.where(np.abs(options) <= 7, _NEAR_OCTAVE_MARGIN, 1)
    return int(options[merit.argmax()])
