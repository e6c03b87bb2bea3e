"""Other tunings to listen with, where the first estimate may have misled."""

from collections.abc import Iterator

import numpy as np

from scoreaudio.alignment.coarse import Match
from scoreaudio.alignment.listening import STEP_FRAMES, Listening
from scoreaudio.alignment.result import AlignSettings
from scoreaudio.alignment.viterbi import AWAY
from scoreaudio.audio import Recording
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.tuning import estimate_tuning_cents

_RETUNE_CENTS = 12.0
_WRAP_CENTS = 30.0
_DRIFTS_CENTS = np.arange(-130, 131, 5)
_LEAST_DRIFT_CENTS = 35
_PROBES = 8
_PROBE_SAMPLES = 2 * RATE_HZ


def other_tunings(listening: Listening, match: Match, settings: AlignSettings) -> Iterator[tuple[float, float]]:
    """Pairs of a tuning and its drift from the start to the end, in cents. Most recordings have none."""
    if settings.tuning_cents is not None:
        return
    cents = listening.tuning_cents
    if settings.transposition is not None and abs(cents) > _WRAP_CENTS:
        # Near a quarter tone the estimate may have chosen the other semitone than the given transposition.
        yield -50.0 * np.sign(cents), 0.0
    on, musical = np.flatnonzero(match.path.event != AWAY), listening.musical
    if len(on) and musical[on[0] : on[-1]].sum() < 0.8 * musical.sum():
        # The music before or after the piece may be tuned otherwise.
        first, last = on[[0, -1]] * STEP_FRAMES * HOP_SAMPLES
        own_cents = estimate_tuning_cents(listening.recording, range(first, last + 1))
        if abs(own_cents - cents) > _RETUNE_CENTS:
            yield own_cents, 0.0
    cents, drift_cents = _drift(listening.recording)
    if abs(drift_cents) >= _LEAST_DRIFT_CENTS:
        yield cents, drift_cents


def _drift(recording: Recording) -> tuple[float, float]:
    """The line through some brief estimates, which are known only up to whole semitones."""
    if recording.sample_count < _PROBES * _PROBE_SAMPLES:
        return 0.0, 0.0
    place = (np.arange(_PROBES) + 0.5) / _PROBES
    firsts = (place * recording.sample_count - _PROBE_SAMPLES / 2).astype(int)
    cents = np.array([estimate_tuning_cents(recording, range(first, first + _PROBE_SAMPLES)) for first in firsts])
    votes = np.exp(2j * np.pi / 100 * (cents - _DRIFTS_CENTS[:, None] * place)).sum(axis=1)
    best = np.abs(votes).argmax()
    middle = np.angle(votes[best]) * 50 / np.pi + _DRIFTS_CENTS[best] / 2
    # The labels keep the key in which the piece began, unless most of it sounds clearly nearer to the next.
    middle = np.clip(middle, -50, 50) if abs(middle) < 50 + _RETUNE_CENTS else (middle + 50) % 100 - 50
    return round(float(middle), 1), float(_DRIFTS_CENTS[best])
