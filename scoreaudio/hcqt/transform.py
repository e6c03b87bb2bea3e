"""The paper's harmonic constant-Q transform: 216 bins from C1, three to a semitone, for harmonics 1 to 5.

Harmonics 2 and 4 are harmonic 1 moved by octaves, which leaves three families of filters. Each family has one octave
of filters, applied to the signal at a cascade of halved rates. Filters and resampler are those of `librosa.cqt` up
to 0.11, which the paper used.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.errors import ScoreAudioError
from scoreaudio.timebase import BINS_PER_SEMITONE, HARMONICS, HCQT_BINS, HOP_SAMPLES, RATE_HZ, frame_count
from scoreaudio.tuning import check_tuning

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

# Raise this whenever the same file would get other samples, another tuning or another HCQT: builds then redo it.
FEATURES_VERSION = 1

_OCTAVE_BINS = 12 * BINS_PER_SEMITONE
_LEVELS = 8
_HOP_UNIT = 2 ** (_LEVELS - 1)  # so that frames fall on samples at every rate
_MAX_HOP_SAMPLES = 128 * _HOP_UNIT
_LOWEST_HZ = 440 * 2 ** ((24 - 69 - 1 / 3) / 12)  # the middle one of three bins is C1
_FAMILY_GROUPS = ((1, 3), (5,))  # those that share an FFT size, the one with most octaves first
_TOP_OCTAVE = {1: 7, 3: 5, 5: 5}  # of each family, counted from 0; taken at the full rate
_FIRST_ROW = {1: 0, 3: 8 * _OCTAVE_BINS, 5: 14 * _OCTAVE_BINS}  # among the 720 distinct bins
_DISTINCT_BINS = 20 * _OCTAVE_BINS
_HARMONIC_ROWS = (0, _OCTAVE_BINS, _FIRST_ROW[3], 2 * _OCTAVE_BINS, _FIRST_ROW[5])
_MARGIN = 256  # samples on each side of a frame's centre; no filter reaches further
_READ_SAMPLES = 1 << 16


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
    check_hop(hop_samples)
    whole = np.empty((frame_count(recording.sample_count, hop_samples), HCQT_BINS, HARMONICS), np.float16)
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
    check_tuning(tuning_cents)
    frames = frame_count(recording.sample_count, hop_samples)
    transform = _BlockTransform(tuning_cents, hop_samples, min(block_frames, frames))
    cascade = _Cascade(recording)
    for first in range(0, frames, block_frames):
        stretches = [
            cascade.take(level, columns * hop, block_frames * hop)
            for level, (columns, hop) in enumerate(transform.shapes)
        ]
        yield transform(stretches, min(block_frames, frames - first))


class _BlockTransform:
    """The HCQT of up to `frames` frames, from a stretch of samples at each rate."""

    def __init__(self, tuning_cents: float, hop_samples: int, frames: int) -> None:
        from scoreaudio.hcqt.octave_filters import LANES, filter_bank

        tiles = -(-frames // LANES)
        self._power = np.empty((tiles, _DISTINCT_BINS, LANES), np.float32)
        self._block_rows = np.add.outer(np.arange(HCQT_BINS), _HARMONIC_ROWS).ravel()
        # A stretch is cut into columns of one hop, so that the same sample of successive frames lies in one row.
        hops = [hop_samples >> level for level in range(_LEVELS)]
        self.shapes = [(tiles * LANES + 2 * _MARGIN // hop + 1, hop) for hop in hops]

        octave = np.arange(_OCTAVE_BINS)
        lowest_hz = _LOWEST_HZ * 2 ** (tuning_cents / 1200 + octave / _OCTAVE_BINS)
        self._steps = []
        for group in _FAMILY_GROUPS:
            top_hz = np.concatenate([lowest_hz * family * 2 ** _TOP_OCTAVE[family] for family in group])
            bank = filter_bank(top_hz / RATE_HZ, _OCTAVE_BINS)
            for level, (columns, hop) in enumerate(self.shapes[: _TOP_OCTAVE[group[0]] + 1]):
                families = [family for family in group if level <= _TOP_OCTAVE[family]]
                rows = [_FIRST_ROW[f] + (_TOP_OCTAVE[f] - level) * _OCTAVE_BINS + octave for f in families]
                column, row = np.divmod(np.arange(bank.size) + _MARGIN - bank.size // 2, hop)
                self._steps.append((level, row * columns + column, bank, np.concatenate(rows)))

    def __call__(self, stretches: list[np.ndarray], frames: int) -> np.ndarray:
        from scoreaudio.hcqt.octave_filters import filter_power, gather_magnitudes

        signals = [stretch.reshape(shape).T.ravel() for stretch, shape in zip(stretches, self.shapes, strict=True)]
        for level, offsets, bank, rows in self._steps:
            filter_power(signals[level], offsets, bank, rows, 2.0**level, self._power)
        bits = np.empty((frames, HCQT_BINS * HARMONICS), np.uint16)
        gather_magnitudes(self._power, self._block_rows, bits)
        return bits.view(np.float16).reshape(frames, HCQT_BINS, HARMONICS)


class _Cascade:
    """The recording at 22050 Hz and at each half of that, passed through once."""

    def __init__(self, recording: "Recording") -> None:
        import soxr

        self._recording = recording
        self._position = 0
        self._halvers = [soxr.ResampleStream(2, 1, 1) for _ in range(_LEVELS - 1)]
        self._waiting = [[np.zeros(_MARGIN, np.float32)] for _ in range(_LEVELS)]

    def take(self, level: int, size: int, advance: int) -> np.ndarray:
        """The next `size` samples at a level, starting `_MARGIN` before the recording; then move on by `advance`."""
        waiting = self._waiting[level]
        while (missing := size - sum(map(len, waiting))) > 0:
            if self._position < self._recording.sample_count:
                self._read()
            else:
                waiting.append(np.zeros(missing, np.float32))
        signal = np.concatenate(waiting)
        waiting[:] = [signal[advance:]]
        return signal[:size]

    def _read(self) -> None:
        stop = min(self._position + _READ_SAMPLES, self._recording.sample_count)
        signal, self._position = self._recording.read(self._position, stop), stop
        self._waiting[0].append(signal)
        for halver, waiting in zip(self._halvers, self._waiting[1:], strict=True):
            signal = halver.resample_chunk(signal, last=stop == self._recording.sample_count)
            waiting.append(signal)
