"""From timed passages to what users get: notes and bars with their confidences, masked spans and the track's trust."""

from dataclasses import replace

import numpy as np

from scoreaudio.alignment.confidence import judge
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.fine import Passage
from scoreaudio.alignment.itinerary import itinerary_of
from scoreaudio.alignment.listening import STEP_S, Listening, step_of
from scoreaudio.alignment.result import Alignment
from scoreaudio.records import SPAN
from scoreaudio.score import Score
from scoreaudio.transcription.filter_bank import FRAME_S

MISMATCH = "does not match the score"
NOT_IN_SCORE = "not in the score"

_SURE_MISMATCH = 0.25  # a masked stretch falls to this probability of matching for `_SHORTEST_S`...
_MISMATCH = 0.55  # ...and reaches as far as it stays below this one
_SHORTEST_S = 0.4
_CHANCE_MATCH = 0.4  # a passage that matches less on the whole is other music, which merely resembles it

# The search's log odds that a pair needs, by the share of the music that its labels leave unexplained.
_UNEXPLAINED, _NEEDED_LOG_ODDS = (0, 0.05, 0.2, 1), (2, 5, 22, 60)


def gathered(listening: Listening, passages: list[Passage]) -> tuple[np.ndarray, np.ndarray]:
    """All the notes, passage by passage, and the steps that they account for."""
    covered, duration_s = np.zeros(listening.steps, bool), listening.recording.duration_s
    for passage in passages:
        covered[passage.steps(len(covered))] = True
    notes = np.concatenate([passage.notes for passage in passages])
    notes["start"] = notes["start"].clip(0, max(duration_s - FRAME_S, 0))
    notes["end"] = notes["end"].clip(None, duration_s)
    return notes, covered


def concluded(
    listening: Listening, passages: list[Passage], transposition: int, log_odds: float, score: Score | None = None
) -> Alignment | None:
    """None if the recording is not of this score. `log_odds` are those of the search."""
    notes, covered = gathered(listening, passages)
    confidence = judge(listening, notes, covered)
    match, notes["confidence"] = confidence.match, confidence.of_notes
    log_odds *= match[covered].mean() ** 3  # like scales and chords also give high odds, but match only here and there

    played = []
    for passage, own in zip(passages, np.split(notes, np.cumsum([len(one.notes) for one in passages])), strict=False):
        steps = passage.steps(len(match))
        if match[steps].mean() >= _CHANCE_MATCH:
            played.append(replace(passage, notes=own))
        else:
            match[steps] = 0
    if not played:
        return None
    itinerary = itinerary_of(score, played, transposition) if score else None
    notes, covered = gathered(listening, played)
    notes = notes[np.lexsort((notes["pitch"], notes["start"]))]
    masked, valid = masks_of(match, covered, listening.recording.duration_s)
    share_right = confidence.share_right * valid
    unexplained = 1 - share_right[covered | (~valid & listening.musical)].mean()
    if log_odds < np.interp(unexplained, _UNEXPLAINED, _NEEDED_LOG_ODDS):
        return None
    trust = trust_of(confidence.share_right, covered, valid)
    bars = _bars(played, notes, match, listening.recording.duration_s)
    for _, start_s, end_s in itinerary.dropped() if itinerary else ():
        # Music in the place of dropped bars is more likely those bars than another piece.
        for span in np.flatnonzero((masked["start"] < end_s) & (masked["end"] > start_s)):
            if listening.musical[slice(*step_of(np.array(masked[span].tolist()[:2]), len(match)))].mean() > 0.5:
                masked["label"][span] = MISMATCH
    return Alignment(notes, bars, masked, transposition, listening.tuning_cents, trust, itinerary=itinerary)


def trust_of(share_right: np.ndarray, covered: np.ndarray, valid: np.ndarray) -> float:
    """The mean share of right labels over the steps that are labelled or masked. A masked step counts as wrong."""
    return round(float((share_right * valid)[covered | ~valid].mean()), 4)


def masks_of(match: np.ndarray, covered: np.ndarray, duration_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The masked spans, and the steps that stay valid. A gap between labels is masked whole or not at all."""
    valid, rows = np.ones(len(covered), bool), []
    for reason, suspect in (MISMATCH, covered & (match < _MISMATCH)), (NOT_IN_SCORE, ~covered):
        for first, last in runs_of(suspect):
            if np.count_nonzero(match[first:last] < _SURE_MISMATCH) * STEP_S >= _SHORTEST_S:
                valid[first:last] = False
                rows.append((first * STEP_S - FRAME_S / 2, last * STEP_S - FRAME_S / 2, reason))
    spans = np.array(sorted(rows), SPAN)
    spans["start"], spans["end"] = spans["start"].clip(0), spans["end"].clip(None, duration_s + FRAME_S / 2)
    return spans, valid


def _bars(passages: list[Passage], notes: np.ndarray, match: np.ndarray, duration_s: float) -> np.ndarray:
    bars = np.concatenate([passage.bars for passage in passages])
    bars["start"] = np.maximum.accumulate(bars["start"])
    bars["end"] = np.minimum(bars["end"], np.r_[bars["start"][1:], duration_s][: len(bars)])
    return with_confidence(bars[bars["end"] > bars["start"]], notes, match)


def with_confidence(bars: np.ndarray, notes: np.ndarray, match: np.ndarray) -> np.ndarray:
    """A bar's confidence is the mean of its notes', but no more than its time's mean match."""
    bars = bars.copy()
    first, last = (np.searchsorted(notes["start"], bars[edge] - 0.03) for edge in ("start", "end"))
    low, high = (step_of(bars[edge], len(match)) for edge in ("start", "end"))
    of_notes, of_steps = (np.r_[0, np.cumsum(part, dtype=np.float64)] for part in (notes["confidence"], match))
    mean = np.where(last > first, (of_notes[last] - of_notes[first]) / (last - first).clip(1), 1)
    bars["confidence"] = np.minimum(mean, (of_steps[high + 1] - of_steps[low]) / (high + 1 - low))
    return bars
