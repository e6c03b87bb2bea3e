"""The aligner from end to end: hear the recording, find the warping path, time the notes, judge them."""

from dataclasses import replace

import numpy as np

from scoreaudio.alignment.acceptance import concluded, convincing, gathered, screened
from scoreaudio.alignment.anchors import Anchors, Timeline, fit_measures_by_movement
from scoreaudio.alignment.coarse_match import CoarseMatch, Listening, better_tuning_cents, find_match, listen
from scoreaudio.alignment.confidence import judge
from scoreaudio.alignment.passage import Passage, time_segment
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.alignment.search import STEP_S, search
from scoreaudio.alignment.segments import Route, Segment, segments_of
from scoreaudio.alignment.warping import warp_by_synctoolbox
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.score import Score, ScoreSource, read_score
from scoreaudio.tables.measures import Measures

_GUIDE_BELOW_AGREEMENT = 0.98
_UNKNOWN_SURENESS = 0.9  # synctoolbox gives none, so only the agreement with the audio counts
_SHORT_S = 10.0
_MOVEMENT_NOTES = 16  # fewer are a path that ran over into the next movement


def align_score(
    score: ScoreSource, recording: Recording, measures: Measures | None = None, settings: AlignSettings | None = None
) -> Alignment:
    """Label `recording` with the notes of `score`. Raises `AlignmentError` if the inputs do not belong together."""
    score, settings = read_score(score), settings or AlignSettings()
    listening = listen(recording, settings.tuning_cents)
    count = len(score.movements)
    played = _movements_played(score, listening, settings.transposition) if count > 1 else []
    if not 0 < len(played) < count:
        return follow(Route(score, settings.repeats), listening, measures, settings)
    # From here on all is as for a file of these movements alone: its ends, its bar count and its list of repeats.
    alignment = follow(Route(score.only(played), settings.repeats), listening, measures, settings)
    numbers = ", ".join(str(movement + 1) for movement in played)
    said = f"Of the score's {count} movements, the recording has only no. {numbers}."
    return replace(alignment, repairs=(said, *alignment.repairs))


def _movements_played(score: Score, listening: Listening, transposition: int | None) -> list[int]:
    route, movement_of_bar = Route(score), score.written_bars["movement"]
    coarse = find_match(listening, route, transposition)
    segments = segments_of(coarse.path, route, listening.heard.frames)
    passages = [passage_of(listening, route, segment, coarse.transposition, None) for segment in segments]
    if not passages:
        return []
    confidence = judge(listening.heard, listening.chroma, *gathered(listening, passages)).note_confidence
    places = np.concatenate([passage.places[passage.bar_of_note] for passage in passages])
    written = np.bincount(movement_of_bar[score.written_notes["bar"]])
    heard = np.bincount(movement_of_bar[route.order[places]], confidence, len(written))
    return np.flatnonzero(heard > np.minimum(_MOVEMENT_NOTES, written / 2)).tolist()


def follow(route: Route, listening: Listening, measures: Measures | None, settings: AlignSettings) -> Alignment:
    coarse = find_match(listening, route, settings.transposition)
    better_cents = better_tuning_cents(listening, route, coarse, settings)
    if better_cents is not None:
        listening = listen(listening.recording, better_cents)
        coarse = find_match(listening, route, settings.transposition)
    segments, anchors = segments_of(coarse.path, route, listening.heard.frames), None

    if measures is not None:
        orders, heard = route.orders(segments), _timeline(route, segments)
        try:
            anchors, agreement = fit_measures_by_movement(
                measures, route.score, route.order, orders, heard, listening.recording.duration_s
            )
        except AlignmentError:
            _labelled(route, listening, coarse, segments, None, settings)  # a wrong recording is the likelier cause
            raise
        if agreement < _GUIDE_BELOW_AGREEMENT:
            path = search(coarse.chroma, route.chain, coarse.transposition, _guide(route, anchors, len(coarse.chroma)))
            segments = segments_of(path, route, listening.heard.frames)
    alignment = _labelled(route, listening, coarse, segments, anchors, settings)

    if settings.method == "synctoolbox":
        places = anchors.order if anchors else route.orders(segments)[0]
        played = route.score.play(route.order[places])
        notes, bars = warp_by_synctoolbox(
            played, listening.recording, anchors, coarse.transposition, listening.tuning_cents
        )
        notes["confidence"] = _UNKNOWN_SURENESS
        alignment = concluded(
            listening, [Passage(notes, bars, places, np.zeros(len(notes), int))], coarse.transposition
        )
    return replace(alignment, repairs=measures.repairs if measures else ())


def _labelled(
    route: Route,
    listening: Listening,
    coarse: CoarseMatch,
    segments: list[Segment],
    anchors: Anchors | None,
    settings: AlignSettings,
) -> Alignment:
    passages = screened(
        listening, [passage_of(listening, route, segment, coarse.transposition, anchors) for segment in segments], route
    )
    if passages:
        alignment = concluded(listening, passages, coarse.transposition)
        if convincing(alignment, listening, len(route.score.written_notes), coarse.lenient):
            return alignment
    raise _refusal(route.score, listening.recording, settings.transposition)


def _refusal(score: Score, recording: Recording, transposition: int | None) -> AlignmentError:
    key = "in any key;" if transposition is None else f"at a transposition of {transposition:+d}; unless that is wrong,"
    cause = "it seems to be a recording of another piece"
    if recording.duration_s < _SHORT_S:
        cause += ", or too short to tell"
    return AlignmentError(f"{recording.name}: does not sound like {score.name} {key} {cause}")


def _timeline(route: Route, segments: list[Segment]) -> Timeline:
    written, edges_s = [np.zeros(0, np.int64)], [np.zeros((2, 0))]
    for segment in segments:
        length_s = route.bar_length_s[segment.places]
        written_s = np.cumsum(length_s) - [length_s, 0 * length_s]
        reached = segment.reaches(written_s[0], written_s[1])
        written.append(route.order[segment.places[reached]])
        edges_s.append(segment.recorded_s(written_s[:, reached]))
    return Timeline(np.concatenate(written), *np.concatenate(edges_s, axis=1))


def _guide(route: Route, anchors: Anchors, steps: int) -> np.ndarray:
    """For each step, the events between the annotations around it."""
    written_s = anchors.written_s(route.played.bars[anchors.place])
    event = np.searchsorted(route.events.time_s, written_s - 1e-6)
    ranges = np.r_[[[0, 0]], np.c_[event[:-1] - 1, event[1:] + 1], [[0, 0]]]
    return ranges[np.searchsorted(anchors.time_s, (np.arange(steps) + 0.5) * STEP_S)]


def passage_of(
    listening: Listening, route: Route, segment: Segment, transposition: int, anchors: Anchors | None
) -> Passage:
    whole = np.array_equal(segment.places, np.arange(len(route.order)))
    played = route.played if whole else route.score.play(route.order[segment.places])
    pairs_s = np.zeros((0, 2))
    if anchors:
        bars = played.bars
        timeline = Timeline(
            route.order[segment.places], segment.recorded_s(bars["start"]), segment.recorded_s(bars["end"])
        )
        bar, miss_s = timeline.locate(route.order[anchors.place], anchors.fraction, anchors.time_s)
        pairs_s = np.c_[anchors.written_s(bars[bar]), anchors.time_s][np.isfinite(miss_s)]
    return time_segment(listening.heard, played, segment, transposition, pairs_s)
