"""Which of the performances that were traced in a recording become rows, and which score each takes."""

import math
from collections.abc import Callable
from typing import NamedTuple

from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.pairing.bounds import Bounds
from scoreaudio.pairing.findings import Finding, Findings, Span
from scoreaudio.pairing.fit import Fit
from scoreaudio.pairing.tracing import SURE_GAIN, Performance

_SHORTEST_EXCERPT_S = 20.0  # among other music; a shorter one may be a quotation
_MOST_MASKED = {True: 0.5, False: 0.25}  # of a whole piece, which may have a cadenza, and of an excerpt
_UNMATCHED_S = 20.0  # so much music without a row is reported
_MOST_RIVALS = 8
_RIVAL_GAIN_SHARE = 0.5  # for each step
_EQUAL_GAIN_SHARE = 0.8
_EDITION_TRUST = 0.85  # one with more wrong notes than a row may have still shares the work
_OTHER_KEY_FLAW = 0.015
_GAIN_MERIT = 0.2
_SHARED_BY_NEIGHBOURS = 0.25  # of their steps, at most
_EDGE_STEPS = 2  # a first note may begin a little before its step
_TRIMS = 2  # the aligner may see more of a neighbour once a part of it is gone
_SOME_MUSIC = 0.1  # of a recording's steps

FitOf = Callable[[str, Span], Fit | None]  # asks the aligner about a score and a stretch


class _Trial(NamedTuple):
    piece: Performance
    steps: tuple[int, int]
    span: Span
    fit: Fit | None  # None if the aligner refuses it

    @property
    def right(self) -> bool:
        return bool(self.fit and self.fit.same_notes and self.fit.masked < _MOST_MASKED[self.piece.whole])

    @property
    def trust(self) -> float:
        return self.fit.sureness * (1 - self.fit.masked) if self.fit else 0.0

    @property
    def merit(self) -> float:
        """Among editions. The gain prefers the one with the repeats that are played."""
        flaws = self.fit.exchanged + _OTHER_KEY_FLAW * bool(self.fit.transposition) if self.fit else 1
        return self.trust - flaws + _GAIN_MERIT * math.log(self.piece.gain)


class Chooser:
    def __init__(self, performances: list[Performance], steps: Listening, fit_of: FitOf) -> None:
        self._performances = sorted((one for one in performances if one.whole or one.ample), key=lambda one: -one.gain)
        self._bounds, self._musical, self._fit_of = Bounds(steps), steps.musical, fit_of
        self._taken: list[_Trial] = []

    def findings(self) -> Findings:
        """The likeliest performance goes first, against its rivals for the same stretch."""
        findings = Findings()
        for rank, leader in enumerate(self._performances):
            free = leader.steps * (1 - sum(leader.overlap(*trial.steps) for trial in self._taken))
            if free < _least_steps(leader):
                continue
            if (trial := self._tried(leader)) and trial.right:
                self._take(trial, [one for one in self._performances[rank + 1 :] if _is_rival(one, trial)], findings)
            elif trial and trial.fit:
                findings.near_misses.append(Finding(leader.score, trial.span))
        findings.pieces.sort(key=lambda finding: finding.span.start_s or 0)
        findings.unmatched = self._unmatched()
        return findings

    def _take(self, leader: _Trial, rivals: list[Performance], findings: Findings) -> None:
        tried = filter(None, map(self._tried, rivals[:_MOST_RIVALS]))
        trials = [leader, *(one for one in tried if one.span.meets(leader.span))]  # not one trimmed to a neighbour
        least_gain = _EQUAL_GAIN_SHARE * leader.piece.gain
        equals = [one for one in trials if one.right and one.piece.gain >= least_gain]
        self._taken.append(best := max(equals, key=lambda one: one.merit))
        editions = {one.piece.score for one in trials if one.right}
        editions |= {one.piece.score for one in trials if one.trust >= _EDITION_TRUST and one.piece.gain >= least_gain}
        editions |= {one.score for one in rivals[_MOST_RIVALS:] if one.gain >= least_gain}
        findings.pieces.append(Finding(best.piece.score, best.span, tuple(sorted(editions - {best.piece.score}))))
        findings.near_misses += [
            Finding(one.piece.score, one.span) for one in trials if one.piece.score not in editions
        ]

    def _tried(self, piece: Performance) -> _Trial | None:
        """The aligner's verdict on the very stretch that a row would name, so that `build` will accept the row."""
        room = self._room(piece)
        steps = self._bounds.around(piece, *room)
        if room == (0, len(self._musical)) and self._bounds.is_alone(*steps):
            return _Trial(piece, room, Span(), self._fit_of(piece.score, Span()))
        if not _stands_alone(piece) or steps[1] - steps[0] < _least_steps(piece):
            return None
        fit = self._fit_of(piece.score, _span(*steps))
        for _ in range(_TRIMS):
            if fit and fit.masked_steps:
                start, end = self._bounds.trimmed(*steps, fit)
                if end - start >= _least_steps(piece):
                    steps, fit = (start, end), self._fit_of(piece.score, _span(start, end))
        return _Trial(piece, steps, _span(*steps), fit)

    def _room(self, piece: Performance) -> tuple[int, int]:
        """The steps between its neighbours: the rows that are taken, and the pieces that are likely to be."""
        floor, ceiling = 0, len(self._musical)
        for one in self._performances:
            apart = (
                max(one.overlap(piece.first, piece.last), piece.overlap(one.first, one.last)) < _SHARED_BY_NEIGHBOURS
            )
            if apart and one.gain >= SURE_GAIN and _stands_alone(one):
                if one.first < piece.first:
                    floor = max(floor, min(one.last, piece.first - _EDGE_STEPS))
                else:
                    ceiling = min(ceiling, max(one.first - _EDGE_STEPS, piece.last))
        for first, last in (trial.steps for trial in self._taken):
            if first + last < piece.first + piece.last:
                floor = max(floor, last)
            else:
                ceiling = min(ceiling, first)
        return floor, ceiling

    def _unmatched(self) -> list[Span]:
        if not self._taken:
            return [Span()] if self._musical.mean() > _SOME_MUSIC else []
        edges = [0, *sorted(edge for trial in self._taken for edge in trial.steps), len(self._musical)]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return [_span(*gap) for gap in gaps if self._musical[slice(*gap)].sum() * STEP_S >= _UNMATCHED_S]


def _stands_alone(piece: Performance) -> bool:
    return piece.whole or piece.steps * STEP_S >= _SHORTEST_EXCERPT_S


def _least_steps(piece: Performance) -> float:
    """What must be left of it for a row. The search may run on into a neighbour that is akin, as a variation is."""
    return min(piece.steps / 2, _SHORTEST_EXCERPT_S / STEP_S)


def _span(first: int, last: int) -> Span:
    """The last step is left out, since the recording may end within it."""
    return Span(round(first * STEP_S, 2), math.floor((last - 1) * STEP_S * 100) / 100)


def _is_rival(one: Performance, trial: _Trial) -> bool:
    """Whether it follows the leader's music about as well: as another edition does, or one of its movements."""
    leader = trial.piece
    first, last = max(trial.steps[0], leader.first), min(trial.steps[1], leader.last)
    return (
        one.score != leader.score
        and one.overlap(leader.first, leader.last) > 0.75
        and one.overlap(first, last) * one.steps > 0.75 * min(one.steps, last - first)  # not what the row left out
        and (one.whole or one.steps > leader.steps / 2)
        and one.gain / one.steps > _RIVAL_GAIN_SHARE * leader.gain / leader.steps
    )
