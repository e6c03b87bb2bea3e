"""The paper's harmonic constant-Q transform: 216 bins from C1, three to a semitone, for harmonics 1 to 5.

Harmonics 2 and 4 are harmonic 1 moved by octaves, which leaves three families of filters. Each family has one octave
of filters, applied to the signal at a cascade of halved rates. Filters and resampler are those of `librosa.cqt`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from scoreaudio.errors import ScoreAudioError
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ, frame_count

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

# Raise this whenever the same file would get other samples, another tuning or another HCQT: builds then redo it.
FEATURES_VERSION = 1
BINS = 216
HARMONICS = 5

_OCTAVE_BINS = 36
_LEVELS = 8
_HOP_UNIT = 2 ** (_LEVELS - 1)  # so that frames fall on samples at every rate
_MAX_HOP_SAMPLES = 128 * _HOP_UNIT
_LOWEST_HZ = 440 * 2 ** ((24 - 69 - 1 / 3) / 12)  # the middle one of three bins is C1
_QUALITY = (2 ** (2 / _OCTAVE_BINS) + 1) / (2 ** (2 / _OCTAVE_BINS) - 1)
_SPARSITY = 0.01
_FAMILY_OCTAVES = {1: 8, 3: 6, 5: 6}
_HARMONIC_SOURCES = ((1, 0), (1, 1), (3, 0), (1, 2), (5, 0))  # family, and octaves above its lowest
_MARGIN = 256  # samples on each side of a frame's centre; no filter reaches further
_READ_SAMPLES = 1 << 16
EXTRA = 0


def check_hop(hop_samples: int) -> None:
    """Raise unless the HCQT can be computed at this hop."""
    if hop_samples % _HOP_UNIT or not 0 < hop_samples <= _MAX_HOP_SAMPLES:
        nearest = min(max(round(hop_samples / _HOP_UNIT), 1) * _HOP_UNIT, _MAX_HOP_SAMPLES)
        raise ScoreAudioError(
            f"the hop must be a multiple of {_HOP_UNIT} samples up to {_MAX_HOP_SAMPLES}, not {hop_samples}; "
            f"the nearest is {nearest} ({RATE_HZ / nearest:.1f} frames a second)"
        )


def hcqt(recording: "Recording", tuning_cents: float, hop_samples: int = HOP_SAMPLES) -> np.ndarray:
    """The whole HCQT: (frames, 216, 5) float16, linear magnitude. Frame `i` is centred on sample `i * hop_samples`."""
    whole = np.empty((frame_count(recording.sample_count, hop_samples), BINS, HARMONICS), np.float16)
    done = 0
    for block in hcqt_blocks(recording, tuning_cents, hop_samples):
        whole[done : done + len(block)] = block
        done += len(block)
    return whole


def hcqt_blocks(
    recording: "Recording", tuning_cents: float, hop_samples: int = HOP_SAMPLES, block_frames: int = 256
) -> Iterator[np.ndarray]:
    """The rows of `hcqt` as new arrays of at most `block_frames` frames, in memory that does not grow."""
    check_hop(hop_samples)
    if not -50 <= tuning_cents <= 50:
        raise ScoreAudioError(f"the tuning must be within -50 to 50 cents, not {tuning_cents}")
    lowest_hz = _LOWEST_HZ * 2 ** (tuning_cents / 1200)
    filters = {family: _filters(family * lowest_hz * 2 ** (octaves - 1)) for family, octaves in _FAMILY_OCTAVES.items()}
    cascade = _Cascade(recording)
    frames = frame_count(recording.sample_count, hop_samples)
    for first in range(0, frames, block_frames):
        count = min(block_frames, frames - first)
        magnitudes = _magnitudes(cascade.take(count * hop_samples), filters, count, hop_samples)
        block = np.empty((count, BINS, HARMONICS), np.float16)
        for harmonic, (family, octave) in enumerate(_HARMONIC_SOURCES):
            block[:, :, harmonic] = magnitudes[family][:, octave * _OCTAVE_BINS :][:, :BINS]
        yield block


class _Cascade:
    """The recording at 22050 Hz and at each half of that, passed through once."""

    def __init__(self, recording: "Recording") -> None:
        import soxr

        self._recording = recording
        self._position = 0
        self._halvers = [soxr.ResampleStream(2, 1, 1) for _ in range(_LEVELS - 1)]
        self._waiting = [[np.zeros(_MARGIN, np.float32)] for _ in range(_LEVELS)]

    def take(self, samples: int) -> list[np.ndarray]:
        """For each rate, the next stretch of `samples` (counted at 22050 Hz) with `_MARGIN` more on both sides."""
        stretches = []
        for level in range(_LEVELS):
            size = (samples >> level) + 2 * _MARGIN
            while (missing := size - sum(map(len, self._waiting[level]))) > 0:
                if self._position < self._recording.sample_count:
                    self._read()
                else:
                    self._waiting[level].append(np.zeros(missing, np.float32))
            signal = np.concatenate(self._waiting[level])
            stretches.append(signal[:size])
            self._waiting[level] = [signal[samples >> level :]]
        return stretches

    def _read(self) -> None:
        stop = min(self._position + _READ_SAMPLES, self._recording.sample_count)
        signal, self._position = self._recording.read(self._position, stop), stop
        self._waiting[0].append(signal)
        for halver, waiting in zip(self._halvers, self._waiting[1:], strict=True):
            signal = halver.resample_chunk(signal, last=stop == self._recording.sample_count)
            waiting.append(signal)


@dataclass(frozen=True)
class _Filters:
    """One octave. Both are (samples from the centre, 36): the real part is even about it, the imaginary part odd."""

    real: np.ndarray
    imaginary: np.ndarray


def _filters(lowest_hz: float) -> _Filters:
    frequency = lowest_hz * 2 ** (np.arange(_OCTAVE_BINS)[:, None] / _OCTAVE_BINS) / RATE_HZ
    length = _QUALITY / frequency
    width = 2 * (length // 2) + 1
    size = 1 << int(np.ceil(np.log2(length.max())))
    offset = np.arange(size) - (size - 1) / 2
    window = np.where(np.abs(offset) < width / 2, np.cos(np.pi * offset / width) ** 2, 0)
    wavelets = window * np.exp(2j * np.pi * frequency * offset) * np.sqrt(length) / window.sum(axis=1, keepdims=True)

    # librosa drops the weakest hundredth of each filter's spectrum, and all of its negative frequencies.
    spectrum = np.fft.fft(wavelets)[:, : size // 2 + 1]
    ranked = np.sort(np.abs(spectrum))
    weakest_kept = (ranked.cumsum(axis=1) < _SPARSITY * ranked.sum(axis=1, keepdims=True)).sum(axis=1, keepdims=True)
    spectrum[np.abs(spectrum) < np.take_along_axis(ranked, weakest_kept, axis=1)] = 0
    half = np.fft.ifft(spectrum, size)[:, size // 2 :][:, : min(255,int(width.max()) // 2 + EXTRA)].T
    return _Filters(np.ascontiguousarray(half.real, np.float32), np.ascontiguousarray(half.imag, np.float32))


def _magnitudes(
    stretches: list[np.ndarray], filters: dict[int, _Filters], frames: int, hop_samples: int
) -> dict[int, np.ndarray]:
    """(frames, bins) float16 for each family."""
    parts = {
        family: np.empty((2, frames, octaves, _OCTAVE_BINS), np.float32) for family, octaves in _FAMILY_OCTAVES.items()
    }
    for level, stretch in enumerate(stretches):
        families = [family for family, octaves in _FAMILY_OCTAVES.items() if level < octaves]
        reach = max(len(filters[family].real) for family in families)
        even, odd = _folded(stretch * np.float32(2 ** (level / 2)), frames, hop_samples >> level, reach)
        for family in families:
            bank, (real, imaginary) = filters[family], parts[family][:, :, -1 - level]
            np.matmul(even[:, : len(bank.real)], bank.real, out=real)
            np.matmul(odd[:, : len(bank.real)], bank.imaginary, out=imaginary)
    return {family: _as_float16(_modulus(both)).reshape(frames, -1) for family, both in parts.items()}


def _folded(stretch: np.ndarray, frames: int, hop: int, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Sums and differences of the samples on both sides of each frame's centre, which halves the products."""
    item = stretch.itemsize
    after = as_strided(stretch[_MARGIN + 1 :], (frames, reach), (hop * item, item))
    before = as_strided(stretch[::-1].copy()[-1 - _MARGIN :], (frames, reach), (-hop * item, item))
    return after + before, after - before


def _modulus(parts: np.ndarray) -> np.ndarray:
    real, imaginary = np.square(parts, out=parts)
    real += imaginary
    return np.sqrt(real, out=real)


def _as_float16(values: np.ndarray) -> np.ndarray:
    """Round values of 0 or more, which are overwritten, and stop at the largest float16. Faster than numpy's cast."""
    # Added to 0.5, a value too small for a normal float16 is left in the low bits as that subnormal float16.
    subnormal = (values + np.float32(0.5)).view(np.int32)
    subnormal -= 0x3F000000
    bits = values.view(np.int32)
    bits -= (112 << 23) - (1 << 12)
    bits >>= 13
    np.maximum(bits, subnormal.clip(0, 1 << 10, out=subnormal), out=bits)
    return bits.clip(0, 0x7BFF, out=bits).astype(np.uint16).view(np.float16)
