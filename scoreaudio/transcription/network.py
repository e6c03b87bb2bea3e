"""Runs the note detector: a small convolutional network that hears, for each pitch and frame, onsets and sound."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from scoreaudio.audio import Recording
from scoreaudio.kernels import kernel
from scoreaudio.timebase import LOWEST_PITCH
from scoreaudio.transcription import filter_bank
from scoreaudio.transcription.layers import FIRST_SHORTCUT, PITCHES, REACH_FRAMES, TAPS, WIDTH
from scoreaudio.transcription.weights import shipped_weights

LOGIT_STEP = 0.125
# Tables to be indexed by an output's byte.
LOGIT = (LOGIT_STEP * np.arange(256).astype(np.int8)).astype(np.float32)
CHANCE = 1 / (1 + np.exp(-LOGIT))
_RING_FRAMES = 16  # each layer keeps only the frames that the next one still needs
_PAD_ROWS = 20
_RING_ROWS = _PAD_ROWS + PITCHES + 32
_ROWS_AT_ONCE = 8
_STRIDES_AT_ONCE = 4
# The network runs in 16-bit fixed point, with this many bits after the point.
_CELL_BITS = 9
_WEIGHT_BITS = 12
_LARGEST_CELL = 32
_LOGIT_UNIT = int(LOGIT_STEP * 2 ** (_CELL_BITS + _WEIGHT_BITS))
_PAIRS = WIDTH // 2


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


def hear(recording: Recording, tuning_cents: float, drift_cents: float = 0.0) -> Heard:
    """The tuning is that of the recording's middle, and changes by `drift_cents` from its start to its end."""
    power = filter_bank.frame_powers(recording)
    levels = filter_bank.reference_levels(power)
    ring = np.zeros((len(TAPS) + 1, _RING_FRAMES, _RING_ROWS, WIDTH), np.int16)
    ring[0, :, _PAD_ROWS : _PAD_ROWS + filter_bank.ROWS, filter_bank.BANDS] = np.rint(
        filter_bank.ROW_HEIGHT * 2**_CELL_BITS
    )
    # The output lags the input by the network's reach, and as many frames before the first fill the ring.
    frames = len(power) + 2 * REACH_FRAMES
    logits = np.empty((2, frames + filter_bank.STRIDE_FRAMES, PITCHES), np.int8)
    at_once = 1 if drift_cents else _STRIDES_AT_ONCE
    for first in range(0, frames, at_once * filter_bank.STRIDE_FRAMES):
        strides = min(at_once, -((first - frames) // filter_bank.STRIDE_FRAMES))
        cents = tuning_cents + round(drift_cents * ((first + filter_bank.STRIDE_FRAMES / 2) / frames - 0.5))
        features = filter_bank.log_magnitudes(recording, cents, levels, first - REACH_FRAMES, strides)
        _run(features, first, ring.ravel(), ring.ravel().view(np.int32), *_network(), logits)
    onset, sound = logits[:, 2 * REACH_FRAMES : frames]
    return Heard(onset, sound, power)


@cache
def _network() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """All layers' weights and biases, where each layer's weights begin, and where in the ring each weight reads.

    Channels go in pairs: weights are (pairs, WIDTH, 2), and reads count pairs of cells, for each slot of the ring.
    """
    stored = shipped_weights("transcription/network.npz")
    matrices = [stored[f"weights{depth}"] for depth in range(len(TAPS))]
    biases = [stored[f"bias{depth}"] for depth in range(len(TAPS))]
    matrices.append(np.pad(stored["head_weights"], ((0, 0), (0, WIDTH - 2))))
    biases.append(np.pad(stored["head_bias"], (0, WIDTH - 2)))
    for depth, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
        check_range(matrix, bias, depth)
    weights, reads = [], []
    for depth, (taps, matrix) in enumerate(zip((*TAPS, ((0, 0),)), matrices, strict=True)):
        channels = len(matrix) // len(taps)
        paired = np.pad(matrix.reshape(len(taps), channels, WIDTH), ((0, 0), (0, channels % 2), (0, 0)))
        weights.append(paired.reshape(-1, 2, WIDTH).swapaxes(1, 2))
        frame, row = np.array(taps).T
        slot = (np.arange(_RING_FRAMES)[:, None] + frame - frame.max()) % _RING_FRAMES
        cell = (depth * _RING_FRAMES + slot) * _RING_ROWS + _PAD_ROWS + row
        reads.append((cell[..., None] * _PAIRS + np.arange(paired.shape[1] // 2)).reshape(_RING_FRAMES, -1))
    fixed_weights = np.rint(np.concatenate(weights) * 2**_WEIGHT_BITS).astype(np.int16, order="C")
    # Half a step more, so that the shift after the sum rounds to the nearest.
    fixed_biases = np.rint((np.stack(biases) * 2**_CELL_BITS + 0.5) * 2**_WEIGHT_BITS).astype(np.int32)
    return fixed_weights, fixed_biases, np.cumsum([0, *map(len, weights)]), np.concatenate(reads, axis=1)


def check_range(weights: np.ndarray, bias: np.ndarray, depth: int) -> None:
    """Raise unless a layer's (inputs, outputs) weights fit 16 bits and, whatever the audio, its sums fit 32."""
    largest_input = _LARGEST_CELL if depth else filter_bank.LARGEST_LOG_MAGNITUDE
    # No input is negative, so at worst only the weights of one sign count.
    largest_sum = largest_input * np.maximum(weights.clip(0).sum(axis=0), -weights.clip(None, 0).sum(axis=0))
    for what, largest, limit in (
        ("a weight", np.abs(weights).max(), (2**15 - 1) / 2**_WEIGHT_BITS),
        ("a sum", (largest_sum + np.abs(bias)).max(), 2 ** (31 - _CELL_BITS - _WEIGHT_BITS) - 1),
    ):
        if not largest <= limit:
            raise OverflowError(f"layer {depth}: {what} reaches {largest:g}, and fixed point holds {limit:g}")


def _define_convolution(_: Any, pairs: Any, reads: Any, weights: Any, bias: Any, sums: Any, row: Any) -> Any:
    """For `_ROWS_AT_ONCE` rows from `row`: `sums[row] = bias + pairs[row * _PAIRS + reads] @ weights`.

    LLVM turns this pattern into one instruction for 32 products of 16 bits, twice what it manages in float32. numba
    finds neither that instruction nor the registers for the sums in a plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pairs, reads, weights, bias, sums = (
            context.make_array(signature.args[index])(context, builder, args[index]) for index in range(5)
        )
        int32, number = ir.IntType(32), args[5].type
        totals, halves, products = (
            ir.VectorType(ir.IntType(bits), WIDTH * n) for bits, n in ((32, 1), (16, 2), (32, 2))
        )

        def address(array: Any, index: Any, vector: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        start = builder.load(address(bias, number(0), totals), align=4)
        running = [cgutils.alloca_once_value(builder, start) for _ in range(_ROWS_AT_ONCE)]
        with cgutils.for_range(builder, reads.nitems) as loop:
            weight = builder.sext(builder.load(address(weights, loop.index, halves), align=2), products)
            first = builder.add(builder.mul(args[5], number(_PAIRS)), builder.load(address(reads, loop.index, number)))
            for offset, total in enumerate(running):
                pair = builder.load(address(pairs, builder.add(first, number(offset * _PAIRS)), int32))
                spread = builder.insert_element(totals(None), pair, int32(0))
                spread = builder.bitcast(builder.shuffle_vector(spread, spread, totals(None)), halves)
                product = builder.mul(builder.sext(spread, products), weight)
                even, odd = (
                    builder.shuffle_vector(product, product, totals([*range(n, 2 * WIDTH, 2)])) for n in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for offset, total in enumerate(running):
            builder.store(builder.load(total), address(sums, builder.add(args[5], number(offset)), totals), align=4)

    return numba.void(pairs, reads, weights, bias, sums, numba.intp), generate


_convolve: Any = intrinsic(_define_convolution)
_LAYERS = len(TAPS)
_LAGS = tuple(max(frame for frame, _ in taps) for taps in TAPS)


@kernel(fastmath=True)
def _run(
    features: np.ndarray,
    first: int,
    cells: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    bounds: np.ndarray,
    reads: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Push `features`, (strides, ROWS, BANDS, STRIDE_FRAMES), through the layers one frame at a time.

    `cells` is the ring, flat, and `pairs` the same memory as int32.
    """
    sums = np.empty(filter_bank.ROWS * WIDTH, np.int32)
    for frame in range(len(features) * filter_bank.STRIDE_FRAMES):
        slot = (first + frame) % _RING_FRAMES
        stride, within = features[frame // filter_bank.STRIDE_FRAMES], np.uint64(frame % filter_bank.STRIDE_FRAMES)
        inputs = cells[(slot * _RING_ROWS + _PAD_ROWS) * WIDTH :]
        for row in range(filter_bank.ROWS):
            for band in range(filter_bank.BANDS):
                inputs[row * WIDTH + band] = stride[row, band, within] * np.float32(2**_CELL_BITS) + np.float32(0.5)
        for depth in range(_LAYERS + 1):
            layer, rows = slice(bounds[depth], bounds[depth + 1]), PITCHES if depth else filter_bank.ROWS
            layer_reads, layer_weights, bias = reads[slot, layer], weights[layer], biases[depth]
            for row in range(0, rows, _ROWS_AT_ONCE):
                _convolve(pairs, layer_reads, layer_weights, bias, sums, row)
            if depth < _LAYERS:
                out = cells[(((depth + 1) * _RING_FRAMES + slot) * _RING_ROWS + _PAD_ROWS) * WIDTH :]
                source = depth * _RING_FRAMES + (slot - _LAGS[depth]) % _RING_FRAMES
                before, shortcut = (
                    cells[(source * _RING_ROWS + _PAD_ROWS) * WIDTH :],
                    np.int16(-(depth >= FIRST_SHORTCUT)),
                )
                for index in range(rows * WIDTH):
                    value = max(np.int32(sums[index] >> _WEIGHT_BITS), np.int32(0))
                    out[index] = min(
                        np.int32(value + (before[index] & shortcut)), np.int32(_LARGEST_CELL << _CELL_BITS)
                    )
        for kind in range(2):
            heard = logits[kind, first + frame]
            for row in range(PITCHES):
                heard[row] = min(max((sums[row * WIDTH + kind] + _LOGIT_UNIT // 2) // _LOGIT_UNIT, -127), 127)
