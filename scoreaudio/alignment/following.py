"""The aligner from end to end: hear the recording, find the way through the score, time the notes, judge them."""

from dataclasses import replace

import numpy as np

from scoreaudio.alignment.anchors import Anchors, Timeline, fit_measures
from scoreaudio.alignment.concluding import concluded, convincing, screened
from scoreaudio.alignment.legs import Leg, Route, legs_of
from scoreaudio.alignment.passage import Passage, time_leg
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.alignment.search import STEP_S, search
from scoreaudio.alignment.warping import warp_by_synctoolbox
from scoreaudio.alignment.way import Listening, Way, better_tuning_cents, find_way, listen
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.measures import Measures
from scoreaudio.score import Score

_GUIDE_BELOW_AGREEMENT = 0.98
_UNKNOWN_SURENESS = 0.9  # synctoolbox gives none, so only the agreement with the audio counts
_SHORT_S = 10.0


def align_score(
    score: Score, recording: Recording, measures: Measures | None = None, settings: AlignSettings | None = None
) -> Alignment:
    """Label `recording` with the notes of `score`. Raises `AlignmentError` if the inputs do not belong together."""
    settings = settings or AlignSettings()
    route = Route(score, settings.repeats)
    return follow(route, listen(recording, settings.tuning_cents), measures, settings)


def follow(route: Route, listening: Listening, measures: Measures | None, settings: AlignSettings) -> Alignment:
    way = find_way(listening, route, settings.transposition)
    better_cents = better_tuning_cents(listening, route, way, settings)
    if better_cents is not None:
        listening = listen(listening.recording, better_cents)
        way = find_way(listening, route, settings.transposition)
    legs, anchors = legs_of(way.path, route, listening.heard.frames), None

    if measures is not None:
        try:
            anchors, agreement = fit_measures(
                measures, route.score, route.order, route.orders(legs), _timeline(route, legs)
            )
        except AlignmentError:
            _labelled(route, listening, way, legs, None, settings)  # a wrong recording is the likelier cause
            raise
        if agreement < _GUIDE_BELOW_AGREEMENT:
            path = search(way.chroma, route.chain, way.transposition, _guide(route, anchors, len(way.chroma)))
            legs = legs_of(path, route, listening.heard.frames)
    alignment = _labelled(route, listening, way, legs, anchors, settings)

    if settings.method == "synctoolbox":
        places = anchors.order if anchors else route.orders(legs)[0]
        played = route.score.play(route.order[places])
        notes, bars = warp_by_synctoolbox(
            played, listening.recording, anchors, way.transposition, listening.tuning_cents
        )
        notes["confidence"] = _UNKNOWN_SURENESS
        alignment = concluded(listening, [Passage(notes, bars, places, np.zeros(len(notes), int))], way.transposition)
    return replace(alignment, repairs=measures.repairs if measures else ())


def _labelled(
    route: Route, listening: Listening, way: Way, legs: list[Leg], anchors: Anchors | None, settings: AlignSettings
) -> Alignment:
    passages = screened(
        listening, [passage_of(listening, route, leg, way.transposition, anchors) for leg in legs], route
    )
    if passages:
        alignment = concluded(listening, passages, way.transposition)
        if convincing(alignment, listening, len(route.score.written_notes), way.lenient):
            return alignment
    raise _refusal(route.score, listening.recording, settings.transposition)


def _refusal(score: Score, recording: Recording, transposition: int | None) -> AlignmentError:
    key = "in any key;" if transposition is None else f"at a transposition of {transposition:+d}; unless that is wrong,"
    cause = "it seems to be a recording of another piece"
    if recording.duration_s < _SHORT_S:
        cause += ", or too short to tell"
    return AlignmentError(f"{recording.name}: does not sound like {score.path} {key} {cause}")


def _timeline(route: Route, legs: list[Leg]) -> Timeline:
    written, edges_s = [np.zeros(0, np.int64)], [np.zeros((2, 0))]
    for leg in legs:
        length_s = route.bar_length_s[leg.places]
        written_s = np.cumsum(length_s) - [length_s, 0 * length_s]
        reached = leg.reaches(written_s[0], written_s[1])
        written.append(route.order[leg.places[reached]])
        edges_s.append(leg.recorded_s(written_s[:, reached]))
    return Timeline(np.concatenate(written), *np.concatenate(edges_s, axis=1))


def _guide(route: Route, anchors: Anchors, steps: int) -> np.ndarray:
    """For each step, the events between the annotations around it."""
    written_s = anchors.written_s(route.played.bars[anchors.place])
    event = np.searchsorted(route.events.time_s, written_s - 1e-6)
    ranges = np.r_[[[0, 0]], np.c_[event[:-1] - 1, event[1:] + 1], [[0, 0]]]
    return ranges[np.searchsorted(anchors.time_s, (np.arange(steps) + 0.5) * STEP_S)]


def passage_of(listening: Listening, route: Route, leg: Leg, transposition: int, anchors: Anchors | None) -> Passage:
    whole = np.array_equal(leg.places, np.arange(len(route.order)))
    played = route.played if whole else route.score.play(route.order[leg.places])
    pairs_s = np.zeros((0, 2))
    if anchors:
        bars = played.bars
        timeline = Timeline(route.order[leg.places], leg.recorded_s(bars["start"]), leg.recorded_s(bars["end"]))
        bar, miss_s = timeline.locate(route.order[anchors.place], anchors.fraction, anchors.time_s)
        pairs_s = np.c_[anchors.written_s(bars[bar]), anchors.time_s][np.isfinite(miss_s)]
    return time_leg(listening.heard, played, leg, transposition, pairs_s)
