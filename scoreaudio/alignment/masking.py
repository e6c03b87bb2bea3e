"""From labels and the verdict on them to what users get: confidences, masked spans and a track's trust."""

import math

import numpy as np

from scoreaudio.alignment.confidence import Verdict, step_of
from scoreaudio.alignment.events import runs_of
from scoreaudio.alignment.search import STEP_S, Chroma
from scoreaudio.records import SPAN
from scoreaudio.transcription.filter_bank import FRAME_S

MISMATCH = "does not match the score"
NOT_IN_SCORE = "not in the score"

_SURE_MISMATCH = 0.2  # a masked stretch falls to this probability of matching for `_SHORTEST_S`...
_MISMATCH = 0.55  # ...and reaches as far as it stays below this one
_SHORTEST_S = 0.5
_SILENT_POWER = 1e-3  # of the music's mean power
_LOUDEST_HISS = 0.1
_OVER_HISS = 3.0
_PAUSE_POWER = 1e-3  # of the loudest of the `_BEFORE_STEPS` steps before
_BEFORE_STEPS = 28
_PAUSE_S = 0.5
_RINGING_S = 3.0
_WORST_STEPS = 60
_TRUST_SPAN_S = 300.0


def mismatched(match: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Which covered steps hold something other than their labels."""
    flags = np.zeros(len(match), bool)
    for first, last in runs_of((match < _MISMATCH) & covered):
        flags[first:last] = np.count_nonzero(match[first:last] < _SURE_MISMATCH) * STEP_S >= _SHORTEST_S
    return flags


def unaccounted(chroma: Chroma, covered: np.ndarray) -> np.ndarray:
    """Which steps lie outside the labels, in a gap that holds more than steady noise and the last chord's ringing."""
    power, struck = chroma.power, chroma.struck
    music, hiss = power[covered].mean(), np.quantile(power[~covered], 0.1) if not covered.all() else 0
    floor = np.clip(_OVER_HISS * hiss, _SILENT_POWER * music, _LOUDEST_HISS * music)
    flags = np.zeros(len(covered), bool)
    for first, last in runs_of(~covered):
        if first:
            tail = slice(first, min(last, first + round(_RINGING_S / STEP_S)))
            fading = (power[tail] <= 4 * np.minimum.accumulate(power[tail]) + floor) & ~struck[tail]
            fading &= power[tail] <= 2 * power[first] * np.exp(-STEP_S * np.arange(len(fading))) + floor
            # What sounds on for good is no ringing, and was there from the start.
            if last - tail.stop < 3 or power[tail.stop : tail.stop + 3].max() < floor:
                first += len(fading) if fading.all() else 0
        busy = (power[first:last] > floor) | struck[first:last]
        flags[first:last] = np.count_nonzero(busy[: len(busy) - (last < len(covered))]) > 1
    return flags


def silent_steps(chroma: Chroma) -> np.ndarray:
    """Which steps are far quieter than the two seconds before them."""
    before = np.lib.stride_tricks.sliding_window_view(np.pad(chroma.power, (_BEFORE_STEPS, 0)), _BEFORE_STEPS + 1)
    return chroma.power <= _PAUSE_POWER * before.max(axis=1)


def end_at_pauses(notes: np.ndarray, chroma: Chroma) -> None:
    """Stop notes where the sound stops for a while, as after a fermata or between two sections."""
    silent_s = runs_of(silent_steps(chroma)) * STEP_S
    pause_s = np.r_[silent_s[silent_s[:, 1] - silent_s[:, 0] > _PAUSE_S, 0], np.inf]
    notes["end"] = np.minimum(notes["end"], pause_s[np.searchsorted(pause_s, notes["start"] + 0.1)])


def spans_of(flags_by_reason: dict[str, np.ndarray], duration_s: float) -> np.ndarray:
    rows = [
        (first * STEP_S - FRAME_S / 2, last * STEP_S - FRAME_S / 2, reason)
        for reason, flags in flags_by_reason.items()
        for first, last in runs_of(flags)
    ]
    spans = np.array(sorted(rows), SPAN)
    spans["start"], spans["end"] = spans["start"].clip(0), spans["end"].clip(None, duration_s + FRAME_S / 2)
    return spans


def bar_confidences(bars: np.ndarray, notes: np.ndarray, verdict: Verdict) -> np.ndarray:
    """The mean confidence of each bar's notes (sorted by start), but no more than its time's mean match."""
    first, last = (np.searchsorted(notes["start"], bars[edge] - 0.03) for edge in ("start", "end"))
    of_notes = np.r_[0, np.cumsum(notes["confidence"], dtype=np.float64)]
    low, high = (step_of(bars[edge], len(verdict.step_match)) for edge in ("start", "end"))
    of_steps = np.r_[0, np.cumsum(verdict.step_match, dtype=np.float64)]
    match = (of_steps[high + 1] - of_steps[low]) / (high + 1 - low)
    return np.minimum(match, np.where(last > first, (of_notes[last] - of_notes[first]) / (last - first).clip(1), 1))


def trust_of(notes: np.ndarray, verdict: Verdict, covered: np.ndarray, breaks: int) -> float:
    """The notes' mean confidence, lowered by what does not match and by `breaks` in the way through the score.

    One bad spot or break in every `_TRUST_SPAN_S` costs the same, so that an opera act compares with a song.
    """
    first, last = np.flatnonzero(covered)[[0, -1]]
    match = (verdict.step_match * covered)[first : last + 1]
    window, spans = min(_WORST_STEPS, len(match)), math.ceil(len(match) * STEP_S / _TRUST_SPAN_S)
    windows = np.convolve(match, np.full(window, 1 / window), "valid")
    worst = np.mean([part.min() for part in np.array_split(windows, spans)])
    unbroken = 1 - 0.25 * min(breaks / spans, 1)
    return round(float(notes["confidence"].mean() * match.mean() * (0.6 + 0.4 * worst) * unbroken), 4)
