"""From timed passages to the result: drop what is not heard, judge the rest, and decide if the pair is a pair."""

from collections import Counter

import numpy as np

from scoreaudio.alignment import masking
from scoreaudio.alignment.coarse_match import Listening
from scoreaudio.alignment.confidence import judge, step_of
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.passage import Passage
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.search import STEP_S
from scoreaudio.alignment.segments import Route
from scoreaudio.transcription.filter_bank import FRAME_S

_UNHEARD_NOTE = 0.03
# One passage among several must match this well, and have so many onsets; a shorter one fits by chance.
_PASSAGE_MATCH = 0.4
_PASSAGE_ONSETS = 8

_SURE_NOTE = 0.8
_ENOUGH_IN_A_ROW = 30  # sure onsets with nothing masked between them
_ENOUGH_OF_SCORE = 0.85  # the share of its notes that are sure
_ENOUGH_OF_RECORDING = 0.55  # the share of its music that matches
_ENOUGH_IF_LENIENT = 0.8
# Less music than this can fit a wrong score somewhere, the more easily the more keys are tried.
_BRIEF_S = 20.0
_BRIEF_ONSETS = 6
_BRIEF_CONFIDENCE = 0.7
_BRIEF_CONFIDENCE_TRANSPOSED = 0.88


def gathered(listening: Listening, passages: list[Passage]) -> tuple[np.ndarray, np.ndarray]:
    """All the notes, passage by passage, and the steps that they account for."""
    notes = np.concatenate([passage.notes for passage in passages])
    notes["start"] = notes["start"].clip(0, max(listening.recording.duration_s - FRAME_S, 0))
    notes["end"] = notes["end"].clip(None, listening.recording.duration_s)
    masking.end_at_pauses(notes, listening.chroma)
    covered = np.zeros(len(listening.chroma), bool)
    for passage in passages:
        covered[passage.steps(len(covered))] = True
    return notes, covered


def screened(listening: Listening, passages: list[Passage], route: Route) -> list[Passage]:
    """The passages that are really played, without unheard notes at their ends, and with their passes counted."""
    if not passages:
        return []
    verdict = judge(listening.heard, listening.chroma, *gathered(listening, passages))
    match, silent, kept = verdict.step_match, masking.silent_steps(listening.chroma), []
    confidences = np.split(verdict.note_confidence, np.cumsum([len(passage.notes) for passage in passages]))
    for passage, confidence in zip(passages, confidences, strict=False):
        # The click of a release can pass for an onset, but no sound follows it.
        soundless = silent[step_of(passage.notes["start"] + STEP_S, len(match))]
        heard = np.flatnonzero(confidence > np.where(soundless, _SURE_NOTE, _UNHEARD_NOTE))
        onsets = len(np.unique(step_of(passage.notes["start"][heard], len(match))))
        matching = match[passage.steps(len(match))].mean() >= _PASSAGE_MATCH and onsets >= _PASSAGE_ONSETS
        if onsets and (matching or len(passages) == 1):
            kept.append(_trimmed(passage, heard[0], heard[-1]))
    _count_passes(kept, route)
    return kept


def _trimmed(passage: Passage, first: int, last: int) -> Passage:
    """From the chord of one note to the chord of another."""
    notes, bar = passage.notes, passage.bar_of_note
    position = bar * 1e3 + np.nan_to_num(notes["beat"])
    kept = (position == position[first]) | (position == position[last])
    kept[first : last + 1] = True
    if kept.all():
        return passage
    bars = (passage.bars["start"] < notes["end"][kept].max() - STEP_S) & (
        np.arange(len(passage.bars)) >= bar[kept].min()
    )
    bars[bar[kept]] = True
    return Passage(notes[kept], passage.bars[bars], passage.places[bars], (np.cumsum(bars) - 1)[bar[kept]])


def _count_passes(passages: list[Passage], route: Route) -> None:
    """Count each bar's passes through the whole recording. A bar that is taken up again after a break counts once."""
    visits: Counter[int] = Counter()
    last_place = None
    for passage in passages:
        for row, place in enumerate(passage.places.tolist()):
            visits[route.order[place]] += row > 0 or place != last_place
            passage.bars["repeat_pass"][row] = min(visits[route.order[place]], 255)
        passage.notes["repeat_pass"] = passage.bars["repeat_pass"][passage.bar_of_note]
        last_place = passage.places[-1]


def concluded(listening: Listening, passages: list[Passage], transposition: int) -> Alignment:
    notes, covered = gathered(listening, passages)
    verdict = judge(listening.heard, listening.chroma, notes, covered)
    notes["confidence"] = verdict.note_confidence
    notes = notes[np.lexsort((notes["pitch"], notes["start"]))]
    bars = np.concatenate([passage.bars for passage in passages])
    bars["start"] = np.maximum.accumulate(bars["start"])
    bars["end"] = np.minimum(bars["end"], np.r_[bars["start"][1:], listening.recording.duration_s][: len(bars)])
    bars = bars[bars["end"] > bars["start"]]
    bars["confidence"] = masking.bar_confidences(bars, notes, verdict)
    reasons = {
        masking.MISMATCH: masking.mismatched(verdict.step_match, covered),
        masking.NOT_IN_SCORE: masking.unaccounted(listening.chroma, covered),
    }
    masked = masking.spans_of(reasons, listening.recording.duration_s)
    trust = masking.trust_of(notes, verdict, covered, breaks=len(passages) - 1)
    return Alignment(notes, bars, masked, transposition, listening.tuning_cents, trust)


def convincing(alignment: Alignment, listening: Listening, written_notes: int, lenient: bool) -> bool:
    """Whether the match is more than two pieces in one style have in common by chance."""
    notes, musical = alignment.notes, listening.chroma.musical
    valid = np.ones(len(musical), bool)
    for first, last in step_of(np.c_[alignment.masked["start"], alignment.masked["end"]], len(valid)):
        valid[first : last + 1] = False
    sure = notes["confidence"] > _SURE_NOTE
    onsets = np.unique(step_of(notes["start"][sure], len(valid)) // 2) * 2
    if np.diff(np.searchsorted(onsets, runs_of(valid))).max(initial=0) >= _ENOUGH_IN_A_ROW:
        return True
    if sure.sum() >= _ENOUGH_OF_SCORE * max(written_notes, len(notes)):
        return True
    matched = np.count_nonzero(valid & musical)
    if matched < (_ENOUGH_IF_LENIENT if lenient else _ENOUGH_OF_RECORDING) * musical.sum() or not len(onsets):
        return False
    needed = _BRIEF_CONFIDENCE_TRANSPOSED if alignment.transposition else _BRIEF_CONFIDENCE
    confidence = notes["confidence"][valid[step_of(notes["start"], len(valid))]]
    return bool(
        matched * STEP_S >= _BRIEF_S or (len(onsets) >= _BRIEF_ONSETS and confidence.sum() >= needed * len(confidence))
    )
