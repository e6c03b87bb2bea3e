"""How far a recording is tuned from A = 440 Hz."""

from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.errors import AlignmentError
from scoreaudio.timebase import RATE_HZ

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

_WINDOW_SAMPLES = 8192  # two cycles of a vibrato
_MAX_FRAMES = 96
_LOWEST_BIN, _BINS = 32, 992  # 86 to 2756 Hz
_NOISE_BINS = 32  # the noise floor is taken over this many
_PEAK_OVER_NOISE = 20.0  # in power
_REACH = 2 ** (1.6 / 12)  # a partial's energy lies within this ratio of its centre
_STEADY_CENTS = 15.0
_BESIDE_NOTES_S = 1.0  # notes may be rough, and the last one rings on


def check_tuning(cents: float) -> None:
    if not -50 <= cents <= 50:
        raise AlignmentError(f"the tuning must be -50 to 50 cents, not {cents:g}; whole semitones are a transposition")


def estimate_tuning_cents(recording: "Recording", samples: range | None = None) -> float:
    """The recording's offset from equal temperament at 440 Hz, -50 to 50 cents; 0 if it has no tones.

    Partials in a bounded sample of frames vote on a circle of one semitone. Loud, steady and isolated ones count most.
    `samples` limits the estimate to a part of the recording.
    """
    power = _power_spectra(recording, samples or range(recording.sample_count))
    groups = np.log(power + 1e-12 * power.max() + 1e-30).reshape(len(power), -1, _NOISE_BINS)
    noise = np.exp(groups.mean(axis=2)).repeat(_NOISE_BINS, axis=1)
    inner = power[:, 1:-1]
    is_peak = (inner > power[:, :-2]) & (inner >= power[:, 2:]) & (inner > _PEAK_OVER_NOISE * noise[:, 1:-1])
    frame, peak = np.nonzero(np.pad(is_peak, ((0, 0), (1, 1))))
    if not len(peak):
        return 0.0
    centre_bin, spread_cents, energy = _partials(np.maximum(power - 4 * noise, 0), frame, peak)

    loudness = np.minimum(energy / np.percentile(energy, 98), 1) ** (1 / 3)
    # Hum is there in every frame; music is not.
    hum = np.partition(power, len(power) // 5, axis=0)[len(power) // 5, peak]
    weight = loudness * np.maximum(1 - 4 * hum / power[frame, peak], 0.01) * power[frame, peak] / energy
    weight /= spread_cents**2 + _STEADY_CENTS**2
    semitones = 12 * np.log2(centre_bin * RATE_HZ / _WINDOW_SAMPLES / 440)
    return round(float(np.angle((weight * np.exp(2j * np.pi * semitones)).sum()) * 50 / np.pi), 1) + 0.0


def tuning_under_notes_cents(recording: "Recording", notes: np.ndarray) -> float:
    """The tuning from the first of the `NOTE` rows to the last. The neighbouring pieces on a CD may have another."""
    heard = notes[(notes["end"] > 0) & (notes["start"] < recording.duration_s)]
    first_s = max(heard["start"].min(initial=recording.duration_s) - _BESIDE_NOTES_S, 0)
    last_s = min(heard["end"].max(initial=0) + _BESIDE_NOTES_S, recording.duration_s)
    return estimate_tuning_cents(recording, range(round(first_s * RATE_HZ), round(last_s * RATE_HZ)))


def _power_spectra(recording: "Recording", samples: range) -> np.ndarray:
    """(frames, _BINS), for frames spread evenly over `samples`."""
    count = int(np.clip(len(samples) // _WINDOW_SAMPLES, 1, _MAX_FRAMES))
    starts = ((np.arange(count) + 0.5) * len(samples) / count).astype(int) + samples.start - _WINDOW_SAMPLES // 2
    frames = np.stack([recording.read(start, start + _WINDOW_SAMPLES) for start in starts.tolist()])
    frames *= np.hanning(_WINDOW_SAMPLES).astype(np.float32)
    # With a float32 scale factor, numpy stays in single precision.
    return np.abs(np.fft.rfft(frames, norm="forward")[:, _LOWEST_BIN : _LOWEST_BIN + _BINS]) ** 2


def _partials(power: np.ndarray, frame: np.ndarray, peak: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre of gravity, spread and energy around each peak. Under vibrato the peaks themselves are the extremes."""
    bins = np.arange(_BINS, dtype=np.float64) + _LOWEST_BIN
    moments = np.zeros((3, len(power), _BINS + 1))
    for order in range(3):
        np.cumsum(power * bins**order, axis=1, out=moments[order, :, 1:])
    centre = bins[peak]
    for _ in range(3):
        low = np.minimum(np.round(centre / _REACH).astype(int) - _LOWEST_BIN, peak).clip(0)
        high = (np.maximum(np.round(centre * _REACH).astype(int) - _LOWEST_BIN, peak) + 1).clip(max=_BINS)
        energy, first, second = moments[:, frame, high] - moments[:, frame, low]
        energy = np.maximum(energy, power[frame, peak])
        centre = (first / energy).clip(bins[low], bins[high - 1])
    spread_cents = np.sqrt(np.maximum(second / energy - centre**2, 0)) / centre * 1200 / np.log(2)
    return centre, spread_cents, energy
