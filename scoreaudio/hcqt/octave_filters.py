"""The constant-Q filters of `librosa.cqt`, compiled to work on sixteen frames at a time."""

from typing import NamedTuple

import numpy as np

from scoreaudio.hcqt.simd import LANES, load, store
from scoreaudio.kernels import kernel

_SPARSITY = 0.01
_ROW = 2 * LANES  # a complex number for each frame: the real parts, then the imaginary parts


class FilterBank(NamedTuple):
    """Filters as weights on neighbouring bins of an FFT of `size` samples, with the tables for that FFT."""

    size: int
    first_bin: np.ndarray  # (filters,)
    weights: np.ndarray  # (filters, bins)
    twiddles: np.ndarray  # (size / 4,) complex
    sources: np.ndarray  # (size / 2 + 1, 2): the two outputs of the half-size FFT that make up a bin
    factors: np.ndarray  # (size / 2 + 1, 2) complex: their shares


def filter_bank(cycles_per_sample: np.ndarray, bins_per_octave: int) -> FilterBank:
    """Hann wavelets at these frequencies, on librosa's scale. Their FFT size is that of the longest."""
    frequency = cycles_per_sample[:, None]
    length = (2 ** (2 / bins_per_octave) + 1) / (2 ** (2 / bins_per_octave) - 1) / frequency
    width = 2 * (length // 2) + 1
    size = 1 << int(np.ceil(np.log2(length.max())))
    offset = np.arange(size) - (size - 1) / 2
    window = np.where(np.abs(offset) < width / 2, np.cos(np.pi * offset / width) ** 2, 0)
    wavelets = window * np.exp(2j * np.pi * frequency * offset) * np.sqrt(length) / window.sum(axis=1, keepdims=True)

    # The wavelets are symmetric about the frame's middle, so their spectra are real but for that delay.
    half = size // 2
    bins = np.arange(half + 1)
    delay = np.exp(-1j * np.pi * bins * (size - 1) / size)
    spectra = _sparse((np.fft.fft(wavelets)[:, bins] / delay).real / size)
    first, last = np.argmax(spectra != 0, axis=1), half - np.argmax(spectra[:, ::-1] != 0, axis=1)
    span = (last - first).max() + 1
    first = np.minimum(first, half + 1 - span)
    weights = np.take_along_axis(spectra, first[:, None] + np.arange(span), axis=1)

    # Even and odd samples go through the FFT as one complex signal, and come out in bit-reversed order.
    reversed_bits = np.arange(half).reshape((2,) * (half.bit_length() - 1)).T.ravel()
    turn = np.exp(-2j * np.pi * bins / size)
    sources = np.stack([reversed_bits[bins % half], reversed_bits[-bins % half]], axis=1)
    factors = np.stack([1 - 1j * turn, 1 + 1j * turn], axis=1) * delay[:, None] / 2
    twiddles = turn[:half:2].astype(np.complex64)
    return FilterBank(size, first, weights.astype(np.float32), twiddles, sources, factors.astype(np.complex64))


def _sparse(spectra: np.ndarray) -> np.ndarray:
    """Without the weakest hundredth of each row, as in librosa. Under strong bass, this shapes the result."""
    ranked = np.sort(np.abs(spectra))
    dropped = (ranked.cumsum(axis=1) < _SPARSITY * ranked.sum(axis=1, keepdims=True)).sum(axis=1, keepdims=True)
    return np.where(np.abs(spectra) < np.take_along_axis(ranked, dropped, axis=1), 0, spectra)


@kernel()
def filter_power(
    signal: np.ndarray, offsets: np.ndarray, bank: FilterBank, rows: np.ndarray, gain: float, power: np.ndarray
) -> None:
    """Write `gain` times the squared output of filter `f` to `power[:, rows[f]]`.

    `power` is (tiles, rows, LANES), for tiles of LANES frames. Sample `n` of frame `t` is `signal[offsets[n] + t]`.
    """
    size, first_bin, weights, twiddles, sources, factors = bank
    work = np.empty((2 * size + 4) * LANES, np.float32)
    fft = -work.ctypes.data // 4 % LANES  # starts on a cache line
    spectrum = fft + size * LANES
    lowest, highest = size, 0
    for f in range(len(rows)):
        lowest, highest = min(lowest, first_bin[f]), max(highest, first_bin[f] + weights.shape[1])

    for tile in range(len(power)):
        for n in range(size):
            store(work, fft + n * LANES, load(signal, offsets[n] + tile * LANES))

        gap, stride = size // 4, 1
        while gap:
            for pair in range(size // 4):
                k = pair & (gap - 1)
                u = fft + (2 * pair - k) * _ROW
                v, w = u + gap * _ROW, twiddles[np.uint64(k * stride)]
                ur, ui, vr, vi = load(work, u), load(work, u + LANES), load(work, v), load(work, v + LANES)
                store(work, u, ur + vr)
                store(work, u + LANES, ui + vi)
                store(work, v, (ur - vr) * w.real - (ui - vi) * w.imag)
                store(work, v + LANES, (ur - vr) * w.imag + (ui - vi) * w.real)
            gap, stride = gap // 2, stride * 2

        for k in range(lowest, highest):
            u, v, a, b = fft + sources[k, 0] * _ROW, fft + sources[k, 1] * _ROW, factors[k, 0], factors[k, 1]
            ur, ui, vr, vi = load(work, u), load(work, u + LANES), load(work, v), load(work, v + LANES)
            store(work, spectrum + k * _ROW, ur * a.real - ui * a.imag + vr * b.real + vi * b.imag)
            store(work, spectrum + k * _ROW + LANES, ur * a.imag + ui * a.real + vr * b.imag - vi * b.real)

        for f in range(len(rows)):
            u = spectrum + first_bin[f] * _ROW
            real, imaginary = load(work, u) * weights[f, 0], load(work, u + LANES) * weights[f, 0]
            for k in range(1, weights.shape[1]):
                real = real + load(work, u + k * _ROW) * weights[f, k]
                imaginary = imaginary + load(work, u + k * _ROW + LANES) * weights[f, k]
            squared = (real * real + imaginary * imaginary) * np.float32(gain)
            store(power, (tile * power.shape[1] + rows[f]) * LANES, squared)


@kernel()
def gather_magnitudes(power: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set `out[frame, c]` to the bits of the float16 root of `power` in row `rows[c]`, at most the largest float16."""
    flat = power.reshape(-1)
    bits = np.empty(power.shape[1] * LANES, np.uint16)
    for tile in range(len(power)):
        for i in range(len(bits)):
            value = np.float32(np.sqrt(flat[np.uint64(tile * len(bits) + i)]))
            normal = np.int32(np.float32(value).view(np.int32) - (112 << 23) + (1 << 12)) >> 13
            # Adding 0.5 leaves a value too small for a normal float16 in the low bits, as a subnormal one.
            subnormal = np.int32(np.float32(value + np.float32(0.5)).view(np.int32) - 0x3F000000)
            bits[i] = min(max(normal, min(subnormal, 1 << 10)), 0x7BFF)
        for frame in range(tile * LANES, min((tile + 1) * LANES, len(out))):
            for c in range(len(rows)):
                out[frame, c] = bits[np.uint64(rows[c] * LANES + frame % LANES)]
