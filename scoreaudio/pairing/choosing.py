"""Which of the performances that were traced in a recording become rows, and which score each takes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.pairing.bounds import Bounds
from scoreaudio.pairing.findings import Finding, Findings, Span
from scoreaudio.pairing.fit import Fit
from scoreaudio.pairing.tracing import SURE_GAIN, Performance

_OTHER_MUSIC_S = 6.0  # with less beside a piece, the file is that piece
_SHORTEST_EXCERPT_S = 25.0  # among other music; a shorter one may be a quotation
_MOST_MASKED = {True: 0.5, False: 0.25}  # of a whole piece, which may have a cadenza, and of an excerpt
_UNMATCHED_S = 20.0  # so much music without a row is reported
_MOST_RIVALS = 8
_RIVAL_GAIN_SHARE = 0.5  # for each step
_EQUAL_GAIN_SHARE = 0.8
_EDITION_TRUST = 0.85


class _Trial(NamedTuple):
    piece: Performance
    steps: tuple[int, int]
    span: Span
    fit: Fit

    @property
    def right(self) -> bool:
        return self.fit.same_notes and self.fit.masked < _MOST_MASKED[self.piece.whole]

    @property
    def merit(self) -> float:
        """Among editions. The gain prefers the one with the repeats that are played."""
        notes = self.fit.sureness * (1 - self.fit.masked) - self.fit.exchanged
        return notes + 0.2 * math.log(self.piece.gain) - 0.015 * (self.fit.transposition != 0)


def choose(performances: list[Performance], steps: Listening, fit_of: Callable[[str, Span], Fit | str]) -> Findings:
    """The likeliest performance goes first, against its rivals for the same stretch. `fit_of` asks the aligner."""
    bounds, musical = Bounds(steps), steps.musical
    waiting = sorted(performances, key=lambda one: -one.gain)
    taken: list[_Trial] = []
    findings = Findings()

    def tried(piece: Performance) -> _Trial | None:
        floor, ceiling = _room(piece, [trial.piece for trial in taken], performances, steps.steps)
        first, last = bounds.around(piece, floor, ceiling)
        alone = (floor, ceiling) == (0, steps.steps) and _seconds(musical) - _seconds(
            musical[first:last]
        ) < _OTHER_MUSIC_S
        if not (alone or piece.whole or piece.steps * STEP_S >= _SHORTEST_EXCERPT_S) or last <= first:
            return None
        first, last = (0, steps.steps) if alone else (first, last)
        span = Span() if alone else Span(round(first * STEP_S, 2), math.floor((last - 1) * STEP_S * 100) / 100)
        fit = fit_of(piece.score, span)
        if isinstance(fit, Fit):
            return _Trial(piece, (first, last), span, fit)
        if piece.gain >= SURE_GAIN and "sounds like" in fit:
            findings.near_misses.append(Finding(piece.score, span))
        return None

    while waiting:
        leader = waiting.pop(0)
        if any(leader.overlap(trial.piece.first, trial.piece.last) > 0.25 for trial in taken):
            continue
        if not (trial := tried(leader)):
            continue
        if not trial.right:
            findings.near_misses.append(Finding(leader.score, trial.span))
            continue
        rivals = [one for one in waiting if _is_rival(one, leader)]
        trials = [trial, *filter(None, map(tried, rivals[:_MOST_RIVALS]))]
        equals = [one for one in trials if one.right and one.piece.gain >= _EQUAL_GAIN_SHARE * leader.gain]
        taken.append(best := max(equals, key=lambda one: one.merit))
        editions = {one.piece.score for one in trials if one.fit.sureness * (1 - one.fit.masked) >= _EDITION_TRUST}
        editions |= {one.piece.score for one in equals}
        editions |= {one.score for one in rivals[_MOST_RIVALS:] if one.gain >= _EQUAL_GAIN_SHARE * leader.gain}
        findings.pieces.append(Finding(best.piece.score, best.span, tuple(sorted(editions - {best.piece.score}))))
        findings.near_misses += [
            Finding(one.piece.score, one.span) for one in trials if one.piece.score not in editions
        ]

    findings.pieces.sort(key=lambda finding: finding.span.start_s or 0)
    edges = np.array([0, *sorted(edge for trial in taken for edge in trial.steps), steps.steps]).reshape(-1, 2)
    for first, last in edges.tolist():
        if _seconds(musical[first:last]) >= _UNMATCHED_S or (not taken and musical.mean() > 0.1):
            findings.unmatched.append(Span(first * STEP_S, last * STEP_S) if taken else Span())
    return findings


def _is_rival(one: Performance, leader: Performance) -> bool:
    """Whether it follows the leader's music about as well: as another edition does, or one of its movements."""
    return (
        one.score != leader.score
        and one.overlap(leader.first, leader.last) > 0.75
        and (one.whole or one.steps > leader.steps / 2)
        and one.gain / one.steps > _RIVAL_GAIN_SHARE * leader.gain / leader.steps
    )


def _room(piece: Performance, taken: list[Performance], others: list[Performance], steps: int) -> tuple[int, int]:
    """The steps between its neighbours: the pieces that are taken, and those that are likely to be."""
    likely = [
        one for one in others if one.gain >= SURE_GAIN and (one.whole or one.steps * STEP_S > _SHORTEST_EXCERPT_S)
    ]
    likely = [
        one for one in likely if max(one.overlap(piece.first, piece.last), piece.overlap(one.first, one.last)) < 0.1
    ]
    floors = [one.last for one in taken if one.first < piece.first]
    floors += [min(one.last, piece.first) for one in likely if one.first < piece.first]
    ceilings = [one.first for one in taken if one.first >= piece.first]
    ceilings += [max(one.first, piece.last) for one in likely if one.first > piece.first]
    return max(floors, default=0), min(ceilings, default=steps)


def _seconds(steps: np.ndarray) -> float:
    return np.count_nonzero(steps) * STEP_S
