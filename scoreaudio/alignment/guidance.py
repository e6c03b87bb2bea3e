"""What a measure file does to an alignment: how it is read, where it may move the path, and where it is overruled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.alignment.anchors import (
    Anchors,
    Timeline,
    fit_measures_by_movement,
    misfit,
    only_isolated,
    read_as_printed,
)
from scoreaudio.alignment.coarse import Match, find_match
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.listening import STEP_S, Listening
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.route import Route, Segment, segments_of
from scoreaudio.alignment.search import Path
from scoreaudio.alignment.verdict import MISMATCH
from scoreaudio.errors import AlignmentError, listed
from scoreaudio.records import SPAN
from scoreaudio.tables.measures import Measures

_DEPARTS_S = 0.25
_NAMED_ROWS = 3
_FEW_SHARE = 0.5  # a file with rows for fewer of the bars is numbered as printed, unless the recording says otherwise
_CLEARLY_CLOSER_ROWS = 0.5
_MISSED_BARS, _FAR_BARS = 0.4, 2.0
_TELLING_ROWS = 4  # so many that miss their bars are no slips
_PIN_S = 0.1, 0.45  # from and to how far on each side of a row the search is told where it is
_SAME_STRETCH_STEPS = 14
_CONFIDENCE_SLACK = 0.05
_CLEARING_CONFIDENCE = 0.6  # of a bar that only the rows have found

Labeller = Callable[[Match, Anchors | None], Alignment]


@dataclass(frozen=True)
class _Outcome:
    """An alignment, and for each row that lies in the recording where its bar ended up."""

    alignment: Alignment
    measure: np.ndarray  # as printed
    time_s: np.ndarray  # the row's
    found_s: np.ndarray  # the nearest start of that bar; infinity if it has no labels
    bar_s: float  # a usual bar's length

    @property
    def departs(self) -> np.ndarray:
        return np.asarray(np.abs(self.found_s - self.time_s) > _DEPARTS_S)

    def misses(self, bars: float) -> np.ndarray:
        """Which rows lie so many bars off. Where the labels are masked, the recording has no say."""
        off = np.abs(self.found_s - self.time_s) > max(bars * self.bar_s, _DEPARTS_S)
        return np.asarray(off & ~_masked(self.alignment, self.time_s))

    def departures(self) -> str:
        rows = zip(*(column[self.departs] for column in (self.measure, self.time_s, self.found_s)), strict=True)
        return listed(
            [
                f"bar {bar} at {given_s:.2f} s ({f'heard at {found_s:.2f} s' if found_s < np.inf else 'not heard'})"
                for bar, given_s, found_s in rows
            ],
            _NAMED_ROWS,
        )


class Guidance:
    """Applies measure files to one match. `label` times and judges a path, and `may_move` allows other paths."""

    def __init__(self, listening: Listening, route: Route, match: Match, label: Labeller, may_move: bool) -> None:
        self._listening, self._route, self._match = listening, route, match
        self._label, self._may_move = label, may_move
        segments = segments_of(match.path, route, listening.heard.frames)
        self._orders, self._heard = route.orders(segments), _timeline(route, segments)
        self._end_s = listening.recording.duration_s

    def applied(self, measures: Measures) -> Alignment:
        """The labels, with the rows that they depart from in `repairs`. Raises `AlignmentError` if it does not fit."""
        inside = measures.between(0, self._end_s)
        if not len(inside.time_s):
            unused = f"{measures.path.name}: has no row in this part of the audio; times count from the file's start."
            return replace(self._label(self._match, None), repairs=(unused,))
        try:
            counted = self._counted(measures)
        except AlignmentError:
            if not measures.numbered:
                raise
            counted = None
        share = min(len(inside.time_s) / len(self._heard.place), len(measures.time_s) / len(self._orders[0]))
        if share < _FEW_SHARE and measures.numbered:
            return self._with_few_rows(inside, counted)

        printed = self._printed(inside)
        closer = counted and self._closeness(printed) > self._closeness(counted) + _CLEARLY_CLOSER_ROWS
        if counted and (printed.strays or not closer or not measures.numbered):
            return _reported(self._followed(counted), measures)
        if not printed.strays:
            outcome = self._followed(printed)
            if counted or only_isolated(outcome.misses(_MISSED_BARS)):
                return _reported(outcome, measures)
        raise misfit(measures, self._route.score, self._route.order[self._orders[0]])

    def renumbered(self, measures: Measures) -> Measures:
        """The rows with the printed numbers of the bars that they count."""
        anchors = self._counted(measures)
        return replace(measures, time_s=anchors.time_s, number=self._numbers(anchors) + anchors.fraction.clip(0, 0.999))

    def _with_few_rows(self, measures: Measures, counted: Anchors | None) -> Alignment:
        printed, score = self._printed(measures), self._route.score
        if printed.strays:
            stray = measures.number[~np.isin(measures.time_s, printed.time_s)][0]
            cause = f"{score.name} has no bar {stray:g} in what is played"
        else:
            outcome = self._followed(printed)
            missed, far = outcome.misses(_MISSED_BARS), outcome.misses(_FAR_BARS)
            plausible = not counted and missed.sum() < _TELLING_ROWS and 2 * far.sum() <= len(far)
            # A bar more or less in the file's edition puts all later rows out of step.
            out_of_step = len(missed) >= 2 * _TELLING_ROWS and missed[-2:].all()
            if not out_of_step and (plausible or 2 * missed.sum() <= len(missed)):
                return _reported(outcome, measures)
            cause = f"the recording contradicts {outcome.departures()}"
        if not counted:
            raise AlignmentError(
                f"{measures.path}: {cause}; it is mistyped, or for another edition or another copy of the recording"
            )
        alignment = _reported(self._followed(counted), measures)
        own = np.floor(np.interp(counted.time_s, measures.time_s, measures.number, np.nan, np.nan))
        pairs = [(mine, its) for mine, its in zip(own, self._numbers(counted), strict=True) if abs(mine - its) > 0]
        notes = [f"{measures.path.name}: its bar {mine:g} is taken for the score's bar {its}." for mine, its in pairs]
        return replace(alignment, repairs=(*notes[:1], *alignment.repairs))

    def _counted(self, measures: Measures) -> Anchors:
        route = self._route
        return fit_measures_by_movement(measures, route.score, route.order, self._orders, self._heard, self._end_s)

    def _printed(self, measures: Measures) -> Anchors:
        return read_as_printed(measures, self._route.score, self._route.order, self._heard, self._may_move)

    def _numbers(self, anchors: Anchors) -> np.ndarray:
        return np.asarray(self._route.played.bars["measure"][anchors.place])

    def _closeness(self, anchors: Anchors) -> float:
        return self._heard.closeness(self._route.order[anchors.place], anchors.fraction, anchors.time_s)

    def _followed(self, anchors: Anchors) -> _Outcome:
        """Where the labels depart from the rows, a path through the rows is tried, and kept wherever it holds up."""
        free, match = self._outcome(self._match, anchors), self._match
        if not (self._may_move and free.departs.any()):
            return free
        pins = _pins(self._route, anchors, free.time_s[free.departs], self._listening.steps)
        path = find_match(self._listening, self._route, match.transposition, pins).path
        if not (stretches := _differences(match.path, path)):
            return free
        try:
            guided = self._outcome(replace(match, path=path), anchors)
            if not (kept := [steps for steps in stretches if _holds_up(guided, free, steps)]):
                return free
            if kept != stretches:
                guided = self._outcome(replace(match, path=_spliced(match.path, path, kept)), anchors)
        except AlignmentError:  # along the rows, it does not even sound like the score
            return free
        return replace(guided, alignment=_still_masked(guided.alignment, free.alignment))

    def _outcome(self, match: Match, anchors: Anchors) -> _Outcome:
        alignment = self._label(match, anchors)
        # Pickups and closing rows are no bar lines.
        rows = (anchors.time_s >= 0) & (anchors.time_s <= self._end_s) & (anchors.fraction < 0.01)
        measure, time_s, bars = self._numbers(anchors)[rows], anchors.time_s[rows], alignment.bars
        found_s = np.full(len(measure), np.inf)
        for row, number in enumerate(measure):
            if len(starts_s := bars["start"][bars["measure"] == number]):
                found_s[row] = starts_s[np.abs(starts_s - time_s[row]).argmin()]
        return _Outcome(alignment, measure, time_s, found_s, float(np.median(bars["end"] - bars["start"])))


def _reported(outcome: _Outcome, measures: Measures) -> Alignment:
    if not outcome.departs.any():
        return outcome.alignment
    sentence = f"{measures.path.name}: the audio overrules {outcome.departures()}; a `bar` correction would bind."
    return replace(outcome.alignment, repairs=(*outcome.alignment.repairs, sentence))


def _timeline(route: Route, segments: list[Segment]) -> Timeline:
    places, edges_s = [], []
    for segment in segments:
        length_s = route.bar_length_s[segment.places]
        written_s = np.cumsum(length_s) - [length_s, 0 * length_s]
        reached = segment.reaches(written_s[0], written_s[1])
        places.append(segment.places[reached])
        edges_s.append(segment.recorded_s(written_s[:, reached]))
    place = np.concatenate(places)
    return Timeline(place, route.order[place], *np.concatenate(edges_s, axis=1))


def _pins(route: Route, anchors: Anchors, pinned_s: np.ndarray, steps: int) -> np.ndarray:
    """A guide for the search: just before each row the events that lead up to it, and just after it the next ones."""
    bars, events_s = route.played.bars[anchors.place], route.events.time_s
    written_s, reach_s = anchors.written_s(bars), np.minimum(2 * _PIN_S[1], (bars["end"] - bars["start"]) / 2)
    rows, sides = np.isin(anchors.time_s, pinned_s), []
    for side in -1, 1:
        spans_s = np.sort(anchors.time_s[:, None] + side * np.array(_PIN_S))
        edges_s = np.sort(np.c_[written_s + side * 0.02, written_s + side * reach_s])
        sides.append(np.c_[np.rint(spans_s / STEP_S), np.searchsorted(events_s, edges_s) - [1, 0]][rows])
    guide = np.zeros((steps, 2), np.int64)
    for first, last, *events in np.concatenate(sides).clip(0).astype(np.int64):
        guide[first:last] = events
    return guide


def _differences(one: Path, other: Path) -> list[slice]:
    """The stretches in which two paths differ. They agree at both ends of each, so either's may be taken."""
    differ = np.convolve(one.event != other.event, np.ones(_SAME_STRETCH_STEPS + 1))[_SAME_STRETCH_STEPS // 2 :]
    return [slice(first, last) for first, last in runs_of(differ[: len(one.event)] > 0).tolist()]


def _spliced(path: Path, other: Path, stretches: list[slice]) -> Path:
    event, landed = path.event.copy(), path.landed.copy()
    for steps in stretches:
        event[steps], landed[steps] = other.event[steps], other.landed[steps]
    return replace(path, event=event, landed=landed)


def _holds_up(guided: _Outcome, free: _Outcome, steps: slice) -> bool:
    """Whether a stretch meets more rows, and matches the sound about as well."""
    time_s = (np.arange(steps.start, steps.stop) + 0.5) * STEP_S
    rows = (free.time_s >= time_s[0] - _PIN_S[1]) & (free.time_s <= time_s[-1] + _PIN_S[1])
    if guided.departs[rows].sum() >= free.departs[rows].sum():
        return False
    with_rows, without = (_confidence(outcome.alignment, time_s).mean() for outcome in (guided, free))
    return bool(with_rows >= without - _CONFIDENCE_SLACK)


def _still_masked(guided: Alignment, free: Alignment) -> Alignment:
    """Some chords of any music fit the score by chance, so it takes a sure bar to lift a mask."""
    edges_s = np.unique([rows[at] for rows in (*guided.bars, *guided.masked, *free.masked) for at in ("start", "end")])
    time_s = (edges_s[:-1] + edges_s[1:]) / 2
    lifted = _masked(free, time_s) & ~_masked(guided, time_s)
    kept_s = edges_s[runs_of(lifted & (_confidence(guided, time_s) < _CLEARING_CONFIDENCE))]
    kept = np.array([(start_s, end_s, MISMATCH) for start_s, end_s in kept_s], SPAN)
    return replace(guided, masked=np.sort(np.r_[guided.masked, kept]))


def _masked(alignment: Alignment, time_s: np.ndarray) -> np.ndarray:
    spans = alignment.masked
    return np.searchsorted(spans["start"], time_s, "right") > np.searchsorted(np.sort(spans["end"]), time_s, "right")


def _confidence(alignment: Alignment, time_s: np.ndarray) -> np.ndarray:
    """That of the bar at each time, or else of the last one before; 0 under a mask."""
    bars = alignment.bars[(np.searchsorted(alignment.bars["start"], time_s, "right") - 1).clip(0)]
    return np.asarray(bars["confidence"] * ~_masked(alignment, time_s))
