"""Runs the note detector: a small convolutional network that hears, for each pitch and frame, onsets and sound."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numba
import numpy as np

from scoreaudio.alignment import bands
from scoreaudio.alignment.layers import FIRST_SHORTCUT, PITCHES, REACH_FRAMES, TAPS, WIDTH
from scoreaudio.audio import Recording
from scoreaudio.lanes import load, store
from scoreaudio.timebase import LOWEST_PITCH

LOGIT_STEP = 0.125
# Tables to be indexed by an output's byte.
LOGIT = (LOGIT_STEP * np.arange(256).astype(np.int8)).astype(np.float32)
CHANCE = 1 / (1 + np.exp(-LOGIT))
_RING_FRAMES = 16  # each layer keeps only the frames that the next one still needs
_PAD_ROWS = 20
_RING_ROWS = _PAD_ROWS + PITCHES + 32
_STRIDES_AT_ONCE = 4


@dataclass(frozen=True)
class Heard:
    """Log odds as int8 steps of `LOGIT_STEP`, (frames, PITCHES), and each frame's power."""

    onset: np.ndarray
    sound: np.ndarray
    power: np.ndarray

    @property
    def frames(self) -> int:
        return len(self.power)


def detector_rows(pitch: np.ndarray) -> np.ndarray:
    """Each pitch's row. One beyond the detector's range is listened for in the nearest octave."""
    row = pitch.astype(np.int64) - LOWEST_PITCH
    return np.where(row < 0, row % 12, np.where(row < PITCHES, row, PITCHES - 12 + (row - PITCHES) % 12))


def hear(recording: Recording, tuning_cents: float) -> Heard:
    power = bands.frame_powers(recording)
    levels = bands.reference_levels(power)
    ring = _on_cache_line(np.zeros((len(TAPS) + 2, _RING_FRAMES, _RING_ROWS, WIDTH), np.float32))
    ring[0, :, _PAD_ROWS : _PAD_ROWS + bands.ROWS, bands.BANDS] = bands.ROW_HEIGHT
    # The output lags the input by the network's reach, and as many frames before the first fill the ring.
    frames = len(power) + 2 * REACH_FRAMES
    logits = np.empty((2, frames + bands.STRIDE_FRAMES, PITCHES), np.int8)
    for first in range(0, frames, _STRIDES_AT_ONCE * bands.STRIDE_FRAMES):
        strides = min(_STRIDES_AT_ONCE, -((first - frames) // bands.STRIDE_FRAMES))
        features = bands.log_magnitudes(recording, tuning_cents, levels, first - REACH_FRAMES, strides)
        _run(features, first, ring, *_network(), logits)
    onset, sound = logits[:, 2 * REACH_FRAMES : frames]
    return Heard(onset, sound, power)


@cache
def _network() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """All layers' weights and biases, where each layer's weights begin, and where in the ring each weight reads."""
    with files(__package__).joinpath("detector.npz").open("rb") as file, np.load(file) as stored:
        weights = [stored[f"weights{depth}"] for depth in range(len(TAPS))]
        biases = [stored[f"bias{depth}"] for depth in range(len(TAPS))]
        weights.append(np.pad(stored["head_weights"] / LOGIT_STEP, ((0, 0), (0, WIDTH - 2))))
        biases.append(np.pad(stored["head_bias"] / LOGIT_STEP, (0, WIDTH - 2)))
    reads = []
    for depth, taps in enumerate((*TAPS, ((0, 0),))):
        frame, row = np.array(taps).T
        slot = (np.arange(_RING_FRAMES)[:, None] + frame - frame.max()) % _RING_FRAMES
        cell = (depth * _RING_FRAMES + slot) * _RING_ROWS + _PAD_ROWS + row
        reads.append((cell[..., None] * WIDTH + np.arange(len(weights[depth]) // len(taps))).reshape(_RING_FRAMES, -1))
    bounds = np.cumsum([0, *map(len, weights)])
    return _on_cache_line(np.concatenate(weights)), np.stack(biases), bounds, np.concatenate(reads, axis=1)


def _on_cache_line(array: np.ndarray) -> np.ndarray:
    """A float32 copy whose groups of `WIDTH` values do not straddle cache lines."""
    memory = np.empty(array.size + WIDTH, np.float32)
    copy = memory[-memory.ctypes.data // 4 % WIDTH :][: array.size].reshape(array.shape)
    copy[...] = array
    return copy


@numba.njit(cache=True)
def _convolve(
    cells: np.ndarray, reads: np.ndarray, weights: np.ndarray, bias: np.ndarray, rows: int, target: int
) -> None:
    """For each row, `bias` plus the cells at `reads` times `weights`. Eight rows at once keep the multipliers busy."""
    for at in range(0, rows * WIDTH, 8 * WIDTH):
        a = b = c = d = e = f = g = h = load(bias, 0)
        for tap in range(len(reads)):
            weight, source = load(weights, tap * WIDTH), at + reads[tap]
            a = a + weight * cells[np.uint64(source)]
            b = b + weight * cells[np.uint64(source + WIDTH)]
            c = c + weight * cells[np.uint64(source + 2 * WIDTH)]
            d = d + weight * cells[np.uint64(source + 3 * WIDTH)]
            e = e + weight * cells[np.uint64(source + 4 * WIDTH)]
            f = f + weight * cells[np.uint64(source + 5 * WIDTH)]
            g = g + weight * cells[np.uint64(source + 6 * WIDTH)]
            h = h + weight * cells[np.uint64(source + 7 * WIDTH)]
        for row, total in enumerate((a, b, c, d, e, f, g, h)):
            store(cells, target + at + row * WIDTH, total)


_LAYERS = len(TAPS)
_LAGS = tuple(max(frame for frame, _ in taps) for taps in TAPS)


@numba.njit(cache=True, fastmath=True)
def _run(
    features: np.ndarray,
    first: int,
    ring: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    bounds: np.ndarray,
    reads: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Push `features`, (strides, ROWS, BANDS, STRIDE_FRAMES), through the layers one frame at a time."""
    cells = ring.reshape(-1)
    for frame in range(len(features) * bands.STRIDE_FRAMES):
        slot = (first + frame) % _RING_FRAMES
        stride, within = features[frame // bands.STRIDE_FRAMES], np.uint64(frame % bands.STRIDE_FRAMES)
        inputs = ring[0, slot, _PAD_ROWS:]
        for row in range(bands.ROWS):
            for band in range(bands.BANDS):
                inputs[row, band] = stride[row, band, within]
        for depth in range(_LAYERS + 1):
            layer, rows = slice(bounds[depth], bounds[depth + 1]), PITCHES if depth else bands.ROWS
            target = (((depth + 1) * _RING_FRAMES + slot) * _RING_ROWS + _PAD_ROWS) * WIDTH
            _convolve(cells, reads[slot, layer], weights[layer], biases[depth], rows, target)
            if depth < _LAYERS:
                source = (
                    (depth * _RING_FRAMES + (slot - _LAGS[depth]) % _RING_FRAMES) * _RING_ROWS + _PAD_ROWS
                ) * WIDTH
                out, before, shortcut = cells[target:], cells[source:], np.float32(depth >= FIRST_SHORTCUT)
                for index in range(rows * WIDTH):
                    out[index] = max(out[index], np.float32(0)) + shortcut * before[index]
        outputs = ring[_LAYERS + 1, slot, _PAD_ROWS:]
        for kind in range(2):
            heard = logits[kind, first + frame]
            for row in range(PITCHES):
                heard[row] = np.rint(min(max(outputs[row, kind], np.float32(-127)), np.float32(127)))
