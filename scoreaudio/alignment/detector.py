"""Runs the note detector: a small convolutional network that hears, for each pitch and frame, onsets and sound."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from scoreaudio.alignment import bands
from scoreaudio.alignment.layers import PITCHES, REACH_FRAMES, TAPS, WIDTH
from scoreaudio.audio import Recording
from scoreaudio.timebase import LOWEST_PITCH

LOGIT_STEP = 0.125
# Tables to be indexed by an output's byte.
LOGIT = (LOGIT_STEP * np.arange(256).astype(np.int8)).astype(np.float32)
CHANCE = 1 / (1 + np.exp(-LOGIT))
_RING_FRAMES = 16  # each layer keeps only the frames that the next one still needs
_PAD_ROWS = 20
_RING_ROWS = _PAD_ROWS + PITCHES + 32
_ROWS_AT_ONCE = 8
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
    ring = np.zeros((len(TAPS) + 2, _RING_FRAMES, _RING_ROWS, WIDTH), np.float32)
    # The output lags the input by the network's reach, and as many frames before the first fill the ring.
    frames = len(power) + 2 * REACH_FRAMES
    logits = np.empty((2, frames + bands.STRIDE_FRAMES, PITCHES), np.int8)
    for first in range(0, frames, _STRIDES_AT_ONCE * bands.STRIDE_FRAMES):
        strides = min(_STRIDES_AT_ONCE, -((first - frames) // bands.STRIDE_FRAMES))
        features = bands.band_features(recording, tuning_cents, levels, first - REACH_FRAMES, strides)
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
        cell = (depth * _RING_FRAMES + slot) * _RING_ROWS + row
        reads.append((cell[..., None] * WIDTH + np.arange(len(weights[depth]) // len(taps))).reshape(_RING_FRAMES, -1))
    bounds = np.cumsum([0, *map(len, weights)])
    return np.concatenate(weights), np.stack(biases), bounds, np.concatenate(reads, axis=1)


@intrinsic
def _convolve_rows(typing: Any, cells: Any, reads: Any, weights: Any, bias: Any, at: Any, out_at: Any) -> Any:
    """For `_ROWS_AT_ONCE` rows: cells[out_at + row * WIDTH :] = bias + cells[at + row * WIDTH + reads] @ weights.

    Written as vector instructions, since numba does not keep the sums of the plain loop in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cells, reads, weights, bias = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in range(4)
        )
        vector, lanes = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)

        def address(array: Any, index: Any, row: int = 0) -> Any:
            return builder.gep(array.data, [builder.add(index, index.type(row * WIDTH))])

        def as_vector(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        start = builder.load(as_vector(bias.data), align=4)
        sums = [cgutils.alloca_once_value(builder, start) for _ in range(_ROWS_AT_ONCE)]
        with cgutils.for_range(builder, reads.nitems) as loop:
            weight = builder.load(as_vector(address(weights, builder.mul(loop.index, loop.index.type(WIDTH)))), align=4)
            source = builder.add(args[4], builder.load(address(reads, loop.index)))
            for row, total in enumerate(sums):
                value = builder.insert_element(
                    vector(None), builder.load(address(cells, source, row)), lanes.element(0)
                )
                product = builder.fmul(builder.shuffle_vector(value, value, lanes(None)), weight, flags=["fast"])
                builder.store(builder.fadd(builder.load(total), product, flags=["fast"]), total)
        for row, total in enumerate(sums):
            builder.store(builder.load(total), as_vector(address(cells, args[5], row)), align=4)

    return numba.void(cells, reads, weights, bias, at, out_at), generate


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
    cells = ring.reshape(-1)
    for frame in range(first, first + len(features)):
        slot = frame % _RING_FRAMES
        for row in range(bands.ROWS):
            for channel in range(bands.CHANNELS):
                ring[0, slot, _PAD_ROWS + row, channel] = features[frame - first, row, channel]
        for depth in range(_LAYERS + 1):
            layer, rows = slice(bounds[depth], bounds[depth + 1]), PITCHES if depth else bands.ROWS
            layer_reads, layer_weights, bias = reads[slot, layer], weights[layer], biases[depth]
            out_at = (((depth + 1) * _RING_FRAMES + slot) * _RING_ROWS + _PAD_ROWS) * WIDTH
            for at in range(0, rows * WIDTH, _ROWS_AT_ONCE * WIDTH):
                _convolve_rows(cells, layer_reads, layer_weights, bias, _PAD_ROWS * WIDTH + at, out_at + at)
            if depth == _LAYERS:
                break
            out = cells[out_at:]
            before = cells[
                ((depth * _RING_FRAMES + (slot - _LAGS[depth]) % _RING_FRAMES) * _RING_ROWS + _PAD_ROWS) * WIDTH :
            ]
            shortcut = np.float32(depth >= 2)
            for index in range(rows * WIDTH):
                out[index] = max(out[index], np.float32(0)) + shortcut * before[index]
        for kind in range(2):
            for row in range(PITCHES):
                logits[kind, frame, row] = np.rint(min(max(ring[-1, slot, _PAD_ROWS + row, kind], -127), 127))
