"""The aligner from end to end: listen, search coarsely, mend the score, time finely, and judge."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from scoreaudio.alignment.anchors import Anchors, Timeline
from scoreaudio.alignment.coarse import Match, find_match
from scoreaudio.alignment.fine import Passage, bars_of_notes, time_segment
from scoreaudio.alignment.guidance import Guidance
from scoreaudio.alignment.listening import Listening, listen
from scoreaudio.alignment.mending import mended
from scoreaudio.alignment.result import Alignment, AlignSettings
from scoreaudio.alignment.retuning import drift_repairs, other_tunings
from scoreaudio.alignment.route import Route, Segment, segments_of
from scoreaudio.alignment.verdict import concluded
from scoreaudio.alignment.viterbi import AWAY
from scoreaudio.alignment.warping import warp_by_synctoolbox
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.score import Score, ScoreSource, read_score
from scoreaudio.tables.measures import Measures
from scoreaudio.tuning import tuning_under_notes_cents

_UNKNOWN_SURENESS = 0.9  # synctoolbox gives none, so only the agreement with the audio counts
_CLEARLY_BETTER = 1.01
_SHORT_S = 15.0
_MOVEMENT_EVENTS = 8  # fewer are a path that ran over into the next movement


def align_score(
    score: ScoreSource, recording: Recording, measures: Measures | None = None, settings: AlignSettings | None = None
) -> Alignment:
    """Label `recording` with the notes of `score`. Raises `AlignmentError` if the inputs do not belong together."""
    score, settings = read_score(score), settings or AlignSettings()
    return follow(score, listen(recording, settings.tuning_cents), measures, settings)


def follow(score: Score, listening: Listening, measures: Measures | None, settings: AlignSettings) -> Alignment:
    movements = len(score.movements)
    route = Route(score, settings.repeats if movements == 1 else "auto")
    listening, match = _in_best_tuning(listening, route, settings)
    if match.log_odds <= 0:
        raise _refusal(score, listening.recording, settings.transposition)

    score, repairs = mended(listening, route, match, key_given=settings.transposition is not None)
    played = _movements_played(route, match)
    of_whole_score = _guidance(listening, route, match, settings) if measures and len(played) < movements else None
    if repairs or len(played) < movements or (movements > 1 and settings.repeats != "auto"):
        # From here on all is as for a file of what is played alone: its bar count and its list of repeats.
        route = Route(score.only(played), settings.repeats)
        match = find_match(listening, route, match.transposition)
    if len(played) < movements:
        numbers = ", ".join(str(movement + 1) for movement in played)
        repairs.insert(0, f"Of the score's {movements} movements, the recording has only no. {numbers}.")

    if measures:
        try:
            alignment = _with_measures(_guidance(listening, route, match, settings), measures, of_whole_score)
        except AlignmentError:
            _labelled(listening, route, match, None, settings)  # a wrong recording is the likelier cause
            raise
    else:
        alignment = _labelled(listening, route, match, None, settings)
    if listening.drift_cents:
        repairs += drift_repairs(listening)
    elif settings.tuning_cents is None and len(alignment.masked):
        # Other music beside the piece may have pulled the first estimate. Past half a semitone, the key would change.
        own_cents = tuning_under_notes_cents(listening.recording, alignment.notes)
        if abs(own_cents - alignment.tuning_cents) < 50:
            alignment = replace(alignment, tuning_cents=own_cents)
    return replace(alignment, repairs=(*repairs, *(measures.repairs if measures else ()), *alignment.repairs))


def _in_best_tuning(listening: Listening, route: Route, settings: AlignSettings) -> tuple[Listening, Match]:
    """The recording as it matches best."""
    best = listening, find_match(listening, route, settings.transposition)
    for cents, drift_cents in other_tunings(listening, best[1], settings):
        other = listen(listening.recording, cents, drift_cents)
        if (match := find_match(other, route, settings.transposition)).log_odds > _CLEARLY_BETTER * best[1].log_odds:
            best = other, match
    return best


def _guidance(listening: Listening, route: Route, match: Match, settings: AlignSettings) -> Guidance:
    def label(match: Match, anchors: Anchors | None) -> Alignment:
        return _labelled(listening, route, match, anchors, settings)

    return Guidance(listening, route, match, label, may_move=settings.method != "synctoolbox")


def _with_measures(guidance: Guidance, measures: Measures, of_whole_score: Guidance | None) -> Alignment:
    """`of_whole_score` is given if movements were left out, since the file may count through them."""
    try:
        return guidance.applied(measures)
    except AlignmentError:
        if of_whole_score:
            with suppress(AlignmentError):
                return guidance.applied(of_whole_score.renumbered(measures))
        raise


def _labelled(
    listening: Listening, route: Route, match: Match, anchors: Anchors | None, settings: AlignSettings
) -> Alignment:
    segments, shift = segments_of(match.path, route, listening.heard.frames), match.transposition
    if settings.method == "synctoolbox":
        order = route.order[anchors.order if anchors else route.orders(segments)[0]]
        played = route.score.play(order)
        notes, bars = warp_by_synctoolbox(played, listening.recording, anchors, shift, listening.tuning_cents)
        notes["confidence"] = _UNKNOWN_SURENESS
        passages = [Passage(notes, bars, order, bars_of_notes(played.notes, played.flags, played.bars))]
    else:
        passages = [passage_of(listening, route, segment, shift, anchors) for segment in segments]
    if alignment := concluded(listening, passages, shift, match.log_odds, route.score):
        return alignment
    raise _refusal(route.score, listening.recording, settings.transposition)


def _movements_played(route: Route, match: Match) -> list[int]:
    written = np.bincount(route.movement_of_event)
    events = np.unique(match.path.event[match.path.event != AWAY])
    heard = np.bincount(route.movement_of_event[events], minlength=len(written))
    return np.flatnonzero((heard > np.minimum(_MOVEMENT_EVENTS, written / 2)) | (heard == heard.max())).tolist()


def _refusal(score: Score, recording: Recording, transposition: int | None) -> AlignmentError:
    key = "in any key;" if transposition is None else f"at a transposition of {transposition:+d}; unless that is wrong,"
    cause = "it seems to be a recording of another piece"
    if recording.duration_s < _SHORT_S:
        cause += ", or too short to tell"
    return AlignmentError(f"{recording.name}: does not sound like {score.name} {key} {cause}")


def passage_of(
    listening: Listening, route: Route, segment: Segment, transposition: int, anchors: Anchors | None
) -> Passage:
    whole = np.array_equal(segment.places, np.arange(len(route.order)))
    played = route.played if whole else route.score.play(segment.order)
    pairs_s = np.zeros((0, 2))
    if anchors:
        bars = played.bars
        timeline = Timeline(segment.places, segment.order, *(segment.recorded_s(bars[at]) for at in ("start", "end")))
        bar, miss_s = timeline.locate(route.order[anchors.place], anchors.fraction, anchors.time_s)
        pairs_s = np.c_[anchors.written_s(bars[bar]), anchors.time_s][np.isfinite(miss_s)]
    return time_segment(listening, played, segment, transposition, pairs_s)
