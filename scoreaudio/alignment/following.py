"""The aligner from end to end: hear the recording, find the way through the score, time the notes, judge them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from scoreaudio.alignment import masking
from scoreaudio.alignment.anchors import Anchors, Timeline, fit_measures
from scoreaudio.alignment.bands import FRAME_S
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.judging import judge, step_of
from scoreaudio.alignment.legs import Leg, Route, legs_of
from scoreaudio.alignment.passage import Passage, time_leg
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.alignment.search import STEP_S, search
from scoreaudio.alignment.warping import warp_by_synctoolbox
from scoreaudio.alignment.way import Listening, better_tuning_cents, find_way, listen
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.measures import Measures
from scoreaudio.score import Score

_GUIDE_BELOW_AGREEMENT = 0.98
_UNKNOWN_SURENESS = 0.9  # synctoolbox gives none, so only the agreement with the audio counts
# A pair is accepted on any one of these.
_ENOUGH_IN_A_ROW = 30  # sure onsets with nothing masked between them
_ENOUGH_OF_SCORE = 0.85  # the share of its notes that are sure
_ENOUGH_OF_RECORDING = {
    False: 0.55,
    True: 0.8,
}  # the share of its music that matches, by whether the search was lenient
_SURE_NOTE = 0.8
_LEG_ONSETS = 8  # a shorter stretch fits by chance
_LEG_MATCH = 0.4  # the least mean probability of matching for a stretch to be labelled at all


def align_score(
    score: Score, recording: Recording, measures: Measures | None = None, settings: AlignSettings | None = None
) -> Alignment:
    """Label `recording` with the notes of `score`. Raises `AlignmentError` if the inputs do not belong together."""
    settings = settings or AlignSettings()
    route = Route(score, settings.repeats)
    return follow(route, listen(recording, settings.tuning_cents), measures, settings)


def follow(route: Route, listening: Listening, measures: Measures | None, settings: AlignSettings) -> Alignment:
    score, recording = route.score, listening.recording
    way = find_way(listening, route, settings.transposition)
    if (
        settings.tuning_cents is None
        and (better_cents := better_tuning_cents(listening, route, way, settings)) is not None
    ):
        listening = listen(recording, better_cents)
        way = find_way(listening, route, settings.transposition)
    transposition, legs = way.transposition, legs_of(way.path, route, listening.heard.frames)
    refusal = AlignmentError(f"{recording.name}: does not sound like {score.path}{_fixed_choices(settings)}")

    anchors = None
    if measures is not None:
        try:
            anchors, agreement = fit_measures(measures, score, route.order, route.orders(legs), _timeline(route, legs))
        except AlignmentError:
            if not legs:
                raise refusal from None
            raise
        if agreement < _GUIDE_BELOW_AGREEMENT:
            path = search(way.chroma, route.chain, transposition, _guide(route, anchors, len(way.chroma)))
            legs = legs_of(path, route, listening.heard.frames)
    passages = [passage_of(listening, route, leg, transposition, anchors) for leg in legs]
    if len(passages) > 1:
        match = judge(listening.heard, listening.chroma, *gathered(passages, listening)).step_match
        passages = [
            passage
            for passage, leg in zip(passages, legs, strict=True)
            if match[passage.steps(len(match))].mean() >= _LEG_MATCH and len(leg.frame) > _LEG_ONSETS
        ]
    if not passages:
        raise refusal
    alignment = concluded(listening, _with_passes(passages, route), transposition, breaks=len(passages) - 1)
    if not _convincing(alignment, listening, route, way.lenient):
        raise refusal
    if settings.method == "synctoolbox":
        places = anchors.order if anchors else route.orders(legs)[0]
        played = score.play(route.order[places])
        notes, bars = warp_by_synctoolbox(played, recording, anchors, transposition, listening.tuning_cents)
        notes["confidence"] = _UNKNOWN_SURENESS
        alignment = concluded(listening, [Passage(notes, bars, places, notes["measure"])], transposition, breaks=0)
    return replace(alignment, repairs=measures.repairs if measures else ())


def _timeline(route: Route, legs: list[Leg]) -> Timeline:
    written, edges_s = [np.zeros(0, np.int64)], [np.zeros((2, 0))]
    for leg in legs:
        length_s = route.bar_length_s[leg.places]
        written_s = np.cumsum(length_s) - [length_s, 0 * length_s]
        reached = (written_s[1] > leg.written_s[0] + 1e-6) & (written_s[0] < leg.written_s[-1] - 1e-6)
        written.append(route.order[leg.places[reached]])
        edges_s.append(leg.recorded_s(written_s[:, reached]))
    return Timeline(np.concatenate(written), *np.concatenate(edges_s, axis=1))


def _guide(route: Route, anchors: Anchors, steps: int) -> np.ndarray:
    """For each step, the events between the annotations around it."""
    written_s = route.played.bars["start"][anchors.place] + anchors.fraction * route.bar_length_s[anchors.place]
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
        written_s = bars["start"][bar] + anchors.fraction * route.bar_length_s[leg.places[bar]]
        pairs_s = np.c_[written_s, anchors.time_s][np.isfinite(miss_s)]
    return time_leg(listening.heard, played, leg, transposition, pairs_s)


def _with_passes(passages: list[Passage], route: Route) -> list[Passage]:
    """Count each bar's passes through the whole recording. A bar that is taken up again after a break counts once."""
    visits: Counter[int] = Counter()
    last_place = None
    for passage in passages:
        for row, place in enumerate(passage.places.tolist()):
            visits[route.order[place]] += row > 0 or place != last_place
            passage.bars["repeat_pass"][row] = min(visits[route.order[place]], 255)
        passage.notes["repeat_pass"] = passage.bars["repeat_pass"][passage.bar_of_note]
        last_place = passage.places[-1]
    return passages


def gathered(passages: list[Passage], listening: Listening) -> tuple[np.ndarray, np.ndarray]:
    """All the notes in order, and the steps that they account for."""
    notes = np.concatenate([passage.notes for passage in passages])
    notes["start"] = notes["start"].clip(None, listening.recording.duration_s - FRAME_S)
    notes["end"] = notes["end"].clip(None, listening.recording.duration_s)
    masking.end_at_pauses(notes, listening.heard)
    covered = np.zeros(len(listening.chroma), bool)
    for passage in passages:
        covered[passage.steps(len(covered))] = True
    return notes[np.lexsort((notes["pitch"], notes["start"]))], covered


def concluded(listening: Listening, passages: list[Passage], transposition: int, breaks: int) -> Alignment:
    notes, covered = gathered(passages, listening)
    verdict = judge(listening.heard, listening.chroma, notes, covered)
    notes["confidence"] = verdict.note_confidence
    bars = np.concatenate([passage.bars for passage in passages])
    bars["confidence"] = masking.bar_confidences(bars, notes, verdict)
    reasons = {
        masking.MISMATCH: masking.mismatched(verdict.step_match, covered),
        masking.NOT_IN_SCORE: masking.unaccounted(listening.chroma, covered),
    }
    masked, trust = (
        masking.spans_of(reasons, listening.recording.duration_s),
        masking.trust_of(notes, verdict, covered, breaks),
    )
    return Alignment(notes, bars, masked, transposition, listening.tuning_cents, trust)


def _convincing(alignment: Alignment, listening: Listening, route: Route, lenient: bool) -> bool:
    """Whether the match is more than two pieces in one style have in common by chance."""
    musical = listening.chroma.musical
    valid = np.ones(len(musical), bool)
    for first, last in step_of(np.c_[alignment.masked["start"], alignment.masked["end"]], len(valid)):
        valid[first : last + 1] = False
    sure = step_of(alignment.notes["start"][alignment.notes["confidence"] > _SURE_NOTE], len(valid))
    onsets_in_a_row = np.diff(np.searchsorted(np.unique(sure // 2) * 2, runs_of(valid))).max(initial=0)
    share = np.count_nonzero(valid & musical) / max(musical.sum(), 1)
    return bool(
        onsets_in_a_row >= _ENOUGH_IN_A_ROW
        or len(sure) >= _ENOUGH_OF_SCORE * max(len(route.score.written_notes), len(alignment.notes))
        or (share >= _ENOUGH_OF_RECORDING[lenient] and len(sure) > 0)
    )


def _fixed_choices(settings: AlignSettings) -> str:
    if settings.transposition is None:
        return " in any key; it seems to be a recording of another piece"
    return f" at a transposition of {settings.transposition:+d}; it is another piece, or in another key"
