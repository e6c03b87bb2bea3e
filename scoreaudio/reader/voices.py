"""Random melodies of held tones, drawn straight into the HCQT.

A network that has heard mostly piano takes a steady tone for the pedal's echo, and grows deaf to voices, strings and
winds the longer it trains. These tones, with their many timbres and vibrato, keep it listening.
"""

import numpy as np

from scoreaudio.timebase import BINS_PER_SEMITONE, HARMONICS, HCQT_BINS

_BINS_PER_OCTAVE = 12 * BINS_PER_SEMITONE
# Where each bin of each harmonic lies, in octaves above the lowest bin.
BIN_OCTAVES = np.arange(HCQT_BINS)[:, None] / _BINS_PER_OCTAVE + np.log2(np.arange(1, HARMONICS + 1))

_STEPS_PER_BIN = 8
_BIN_STEPS = np.round(BIN_OCTAVES * _BINS_PER_OCTAVE * _STEPS_PER_BIN).astype(np.int32)
_REACH_STEPS = int(_BIN_STEPS.max()) + 1
_PARTIALS = np.arange(1, 13)
# How far, in bins, each place of a tone's spectrum lies from each of its partials.
_DISTANCES = np.arange(-_REACH_STEPS, _REACH_STEPS)[:, None] / _STEPS_PER_BIN - _BINS_PER_OCTAVE * np.log2(_PARTIALS)
_NEAREST_PARTIAL, _NEAREST_DISTANCE = np.abs(_DISTANCES).argmin(axis=1), np.abs(_DISTANCES).min(axis=1)
_NOTE_S = (0.15, 1.5)
_BLUR_S = 0.08  # a stand-in for the length of the CQT's windows
_QUIETEST = 0.05


def add_voices(hcqt: np.ndarray, pitch: np.ndarray, frame_s: float, rng: np.random.Generator) -> None:
    """Add one to three voices to float32 magnitudes (frames, 216, 5), and to the labels of their middle frames."""
    blur = int(_BLUR_S / frame_s) // 2 * 2 + 1
    time_s = np.arange(len(hcqt) + blur - 1) * frame_s
    labelled = np.arange(len(pitch)) + (len(time_s) - len(pitch)) // 2
    level = max(_QUIETEST, float(np.median(hcqt[::8, :, 0].max(axis=1))))
    added = np.zeros((len(time_s), *hcqt.shape[1:]), np.float32)
    for _ in range(rng.integers(1, 4)):
        semitones, loudness, off_bins = _melody(time_s, rng)
        steps = np.round((BINS_PER_SEMITONE * semitones + 1 + off_bins) * _STEPS_PER_BIN).astype(np.int32)
        spectra = _timbre(rng).take(_BIN_STEPS + (_REACH_STEPS - steps)[:, None, None])
        added += (level * loudness).astype(np.float32)[:, None, None] * spectra
        pitch[np.arange(len(pitch)), semitones[labelled]] |= loudness[labelled] > 0
    blurred = sum(added[i : i + len(hcqt)] for i in range(blur)) / blur
    np.sqrt(hcqt * hcqt + blurred * blurred, out=hcqt)


def _melody(time_s: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each frame: semitones above C1, loudness (0 in rests), and how many bins the tone is off its pitch."""
    count = int(time_s[-1] / _NOTE_S[0]) + 7
    note = np.searchsorted(np.cumsum(rng.uniform(*_NOTE_S, count)), time_s + rng.uniform(0, 0.7))
    semitones = np.clip(rng.integers(16, 58) + np.cumsum(rng.integers(-4, 5, count)), 12, 66)
    loudness = 10 ** ((rng.uniform(-6, 9) + rng.normal(0, 3, count)) / 20) * (rng.random(count) < 0.75)
    vibrato = rng.uniform(0, 1.3) ** 2 * np.sin(2 * np.pi * (rng.uniform(4.5, 7) * time_s + rng.random()))
    return semitones[note], loudness[note], vibrato + rng.uniform(-0.6, 0.6, count)[note]


def _timbre(rng: np.random.Generator) -> np.ndarray:
    """A tone's spectrum with a peak of 1, whose fundamental lies in the middle."""
    gains = _PARTIALS ** -rng.uniform(0.5, 2) * 10 ** (rng.normal(0, 7, len(_PARTIALS)) / 20)
    lobes = np.exp(-0.5 * np.minimum(_NEAREST_DISTANCE / rng.uniform(0.65, 1), 6) ** 2)
    return (gains[_NEAREST_PARTIAL] / gains.max() * lobes).astype(np.float32)
