"""The paper's compression, and random changes to a batch."""

import functools
from dataclasses import asdict, dataclass

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.reader.voices import BIN_OCTAVES, add_voices
from scoreaudio.timebase import BINS_PER_SEMITONE, HCQT_BINS, HOP_SAMPLES, PITCH_COUNT, RATE_HZ

_GAIN = 10
_KNOTS = np.arange(np.ceil(BIN_OCTAVES.max()) + 1)


def compress(hcqt: np.ndarray) -> np.ndarray:
    """log(1 + 10 x) as float32: what the networks see."""
    if hcqt.dtype == np.float16:  # looking up takes half the time of converting
        return _compressed_halves().take(hcqt.view(np.uint16), mode="wrap")
    return np.log1p(_GAIN * hcqt, dtype=np.float32)


@functools.cache
def _compressed_halves() -> np.ndarray:
    with np.errstate(all="ignore"):
        return compress(np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32))


@dataclass(frozen=True)
class Augmentation:
    """The largest changes, up or down. Each example draws its own, uniformly."""

    semitones: int = 0  # transposition, of features and labels
    tuning_cents: float = 0.0  # a mistuning, which leaves the labels alone
    gain_db: float = 0.0
    colour_db: float = 0.0  # an equaliser with one band an octave
    voices_share: float = 0.0  # of the examples, which get synthetic melodies added to features and labels

    def __post_init__(self) -> None:
        for (name, amount), most in zip(asdict(self).items(), (12, 49, 60, 60, 1), strict=True):
            if not 0 <= amount <= most:
                raise DatasetError(f"the augmentation's {name} must lie between 0 and {most}, not {amount}")

    def apply(
        self, hcqt: np.ndarray, pitch: np.ndarray, rng: np.random.Generator, hop_samples: int = HOP_SAMPLES
    ) -> tuple[np.ndarray, np.ndarray]:
        """Changed copies of linear magnitudes (examples, frames, 216, 5) and pitch labels of their middle frames."""
        changed, labels = np.zeros(hcqt.shape, np.float32), np.zeros_like(pitch)
        for i in range(len(hcqt)):
            semitones = int(rng.integers(-self.semitones, self.semitones + 1))
            bins = BINS_PER_SEMITONE * (semitones + rng.uniform(-1, 1) * self.tuning_cents / 100)
            gains_db = rng.uniform(-1, 1) * self.gain_db + rng.uniform(-1, 1, len(_KNOTS)) * self.colour_db
            source = hcqt[i] * (10 ** (np.interp(BIN_OCTAVES, _KNOTS, gains_db) / 20)).astype(np.float32)
            whole, part = divmod(bins, 1)
            for shift, weight in (int(whole), 1 - part), (int(whole) + 1, part):
                if weight:
                    to, away = _shifted(shift, HCQT_BINS)
                    changed[i, :, to] += weight * source[:, away]
            to, away = _shifted(semitones, PITCH_COUNT)
            labels[i, ..., to] = pitch[i, ..., away]
            if rng.random() < self.voices_share:
                add_voices(changed[i], labels[i], hop_samples / RATE_HZ, rng)
        return changed, labels


def _shifted(shift: int, size: int) -> tuple[slice, slice]:
    """The destination and the source of a shift that drops what leaves the range."""
    return slice(max(0, shift), size + min(0, shift)), slice(max(0, -shift), size - max(0, shift))
