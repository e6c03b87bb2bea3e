"""Other tunings to listen with, where the first estimate may have misled."""

from collections.abc import Iterator

import numpy as np

from scoreaudio.alignment.coarse import Match
from scoreaudio.alignment.listening import STEP_FRAMES, Listening, during, listen
from scoreaudio.alignment.result import AlignSettings
from scoreaudio.alignment.viterbi import AWAY
from scoreaudio.audio import Recording
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.tuning import estimate_tuning_cents

_RETUNE_CENTS = 12.0
_WRAP_CENTS = 30.0
_DRIFTS_CENTS = np.arange(-130, 131, 5)
_LEAST_DRIFT_CENTS = 35
_CLEARER = 1.05
_PROBES = 8
_PROBE_SAMPLES = 2 * RATE_HZ


def other_tunings(listening: Listening, match: Match, settings: AlignSettings) -> Iterator[tuple[float, float]]:
    """Pairs of a tuning and its drift from the start to the end, in cents. Most recordings have none."""
    if settings.tuning_cents is not None:
        return
    if settings.transposition is not None and (cents := other_semitone_cents(listening)):
        yield cents, 0.0
    on, musical = np.flatnonzero(match.path.event != AWAY), listening.musical
    if len(on) and musical[on[0] : on[-1]].sum() < 0.8 * musical.sum():
        # The music before or after the piece may be tuned otherwise.
        first, last = on[[0, -1]] * STEP_FRAMES * HOP_SAMPLES
        own_cents = estimate_tuning_cents(listening.recording, range(first, last + 1))
        if abs(own_cents - listening.tuning_cents) > _RETUNE_CENTS:
            yield own_cents, 0.0
    if drift := _drift(listening.recording):
        yield drift


def other_semitone_cents(listening: Listening) -> float | None:
    """Near a quarter tone, the estimate may have counted from another semitone than the labels. Then try this one."""
    return -50.0 * float(np.sign(listening.tuning_cents)) if abs(listening.tuning_cents) > _WRAP_CENTS else None


def with_drift(listening: Listening, notes: np.ndarray) -> Listening:
    """Heard again with its drift, if that blurs the pitches while there are `notes`. Those may be in any key."""
    labelled = during(notes, listening.steps)
    other = listen(listening.recording, *drift) if (drift := _drift(listening.recording)) else listening
    clarity, other_clarity = (np.square(np.minimum(one.sound[labelled], 1)).sum() for one in (listening, other))
    return other if other_clarity > _CLEARER * clarity else listening


def drift_repairs(listening: Listening) -> tuple[str, ...]:
    said = f"The pitch drifts by about {listening.drift_cents:+.0f} cents; the tuning is that of the middle."
    return (said,) if listening.drift_cents else ()


def _drift(recording: Recording) -> tuple[float, float] | None:
    """The middle and the rise of a line through brief estimates, known only up to whole semitones. None if level."""
    if recording.sample_count < _PROBES * _PROBE_SAMPLES:
        return None
    place = (np.arange(_PROBES) + 0.5) / _PROBES
    firsts = (place * recording.sample_count - _PROBE_SAMPLES / 2).astype(int)
    cents = np.array([estimate_tuning_cents(recording, range(first, first + _PROBE_SAMPLES)) for first in firsts])
    votes = np.exp(2j * np.pi / 100 * (cents - _DRIFTS_CENTS[:, None] * place)).sum(axis=1)
    best = np.abs(votes).argmax()
    if abs(_DRIFTS_CENTS[best]) < _LEAST_DRIFT_CENTS:
        return None
    middle = np.angle(votes[best]) * 50 / np.pi + _DRIFTS_CENTS[best] / 2
    # The labels keep the key in which the piece began, unless most of it sounds clearly nearer to the next.
    middle = np.clip(middle, -50, 50) if abs(middle) < 50 + _RETUNE_CENTS else (middle + 50) % 100 - 50
    return round(float(middle), 1), float(_DRIFTS_CENTS[best])
