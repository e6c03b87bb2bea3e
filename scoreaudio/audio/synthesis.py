"""Plain synthetic performances, for the demo and for listening to labels."""

import numpy as np

from scoreaudio.timebase import RATE_HZ

_PARTIAL_GAINS = (1.0, 0.5, 0.35, 0.2, 0.12, 0.08)
_NOTE_GAIN = 0.06
_ATTACK_S = 0.005
_DECAY_S = 1.2
_RELEASE_S = 0.04
_LEAD_IN_S = 0.5


def synthesize(notes: np.ndarray, duration_s: float | None = None, tuning_cents: float = 0.0) -> np.ndarray:
    """Mono float32 samples of `NOTE` rows as struck tones of one loudness. Notes may reach beyond both ends."""
    if duration_s is None:
        duration_s = float(notes["end"].max(initial=0.0)) + _LEAD_IN_S
    samples = np.zeros(round(duration_s * RATE_HZ), np.float32)
    for pitch in np.unique(notes["pitch"]):
        rows = notes[notes["pitch"] == pitch]
        time_s = np.arange((np.max(rows["end"] - rows["start"]) + _RELEASE_S) * RATE_HZ) / RATE_HZ
        tone = _tone(440 * 2 ** ((int(pitch) - 69 + tuning_cents / 100) / 12), time_s)
        for start_s, end_s in zip(rows["start"], rows["end"], strict=True):
            first = round(start_s * RATE_HZ)
            part = slice(
                max(0, -first), max(0, min(int((end_s - start_s + _RELEASE_S) * RATE_HZ), len(samples) - first))
            )
            release = np.clip((end_s - start_s - time_s[part]) / _RELEASE_S + 1, 0, 1)
            samples[max(0, first) :][: len(release)] += tone[part] * release
    return samples * np.float32(_NOTE_GAIN)


def _tone(frequency_hz: float, time_s: np.ndarray) -> np.ndarray:
    phase = (2 * np.pi * (frequency_hz * (1 + time_s) % 1)).astype(np.float32)
    time_s = time_s.astype(np.float32)
    wave = np.zeros_like(time_s)
    for number, gain in enumerate(_PARTIAL_GAINS, 1):
        if number * frequency_hz < RATE_HZ / 2:
            wave += gain * np.sin(number * phase)
    # It never dies away, so that a long label can be heard to its end.
    return wave * np.minimum(time_s / _ATTACK_S, 1) * (0.25 + 0.75 * np.exp(-3 * time_s / _DECAY_S))


def with_rubato(notes: np.ndarray, seed: int = 0) -> np.ndarray:
    """The notes with a tempo that drifts by about a fifth, after half a second of silence."""
    written_s = np.arange(0, notes["end"].max() + 1, 0.25)
    drift = np.random.default_rng(seed).normal(size=len(written_s) + 11)
    window = np.hanning(12)
    stretch = np.exp(0.2 * np.convolve(drift, window / np.linalg.norm(window), "valid"))
    played_s = _LEAD_IN_S + np.r_[0, np.cumsum(0.25 * stretch[:-1])]
    played = notes.copy()
    for field in ("start", "end"):
        played[field] = np.interp(notes[field], written_s, played_s)
    return played
