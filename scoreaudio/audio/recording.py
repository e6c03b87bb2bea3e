"""Recordings as mono float32, at 22050 Hz unless another rate is asked for: decoded once, then read in any order."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from scoreaudio.audio.decoding import AudioFile, check_rate
from scoreaudio.errors import AudioError
from scoreaudio.timebase import RATE_HZ

MAX_DURATION_S = 12 * 3600
_MEMORY_BYTES = 128 << 20  # 25 minutes; longer recordings move to a temporary file
_SAMPLE_BYTES = 4
# Float files can have any scale. Outside these peaks, their features would not fit float16.
_USABLE_PEAKS = (1e-4, 64.0)
_INVERTED_CORRELATION = -0.5  # spaced microphones stay above this
_END_SLACK_S = 1.0

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Mix(NamedTuple):
    """What only the whole of a recording tells, and a part needs in order to come out alike."""

    signs: tuple[np.ndarray, ...] = ()  # of each file's channels
    gain: float = 1.0


class Recording:
    """Mono samples. Closing it, or leaving its `with` block, frees them."""

    def __init__(self, name: str, rate_hz: int = RATE_HZ, mix: Mix = Mix()) -> None:  # noqa: B008
        self.name, self.rate_hz, self.mix = name, rate_hz, mix
        self.sample_count = 0
        self._spool = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self.close = weakref.finalize(self, self._spool.close)

    @classmethod
    def from_samples(cls, samples: ArrayLike, rate_hz: float, name: str = "recording") -> Self:
        """A recording of mono `samples`, which are resampled from `rate_hz` as a file's would be."""
        mono = np.asarray(samples, np.float32)
        if mono.ndim != 1:
            raise AudioError(f"{name}: expected one channel of samples, got an array of shape {mono.shape}")
        check_rate(rate_hz, name)
        recording = cls(name)
        for block in _resampled([mono], rate_hz, RATE_HZ):
            recording._append(block)
        return recording

    @property
    def duration_s(self) -> float:
        return self.sample_count / self.rate_hz

    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples `start` to `stop` as a new float32 array, with zeros outside the recording."""
        first, last = max(start, 0), min(stop, self.sample_count)
        samples = (np.empty if (first, last) == (start, stop) else np.zeros)(max(stop - start, 0), np.float32)
        if first < last:
            self._spool.seek(int(first) * _SAMPLE_BYTES)
            self._spool.readinto(samples[first - start : last - start].data)
        if self.mix.gain != 1:
            samples *= self.mix.gain
        return samples

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _append(self, samples: np.ndarray) -> None:
        if not np.isfinite(samples).all():
            at_s = (self.sample_count + np.isfinite(samples).argmin()) / self.rate_hz
            raise AudioError(f"{self.name}: has samples that are NaN or infinite, first at {at_s:.1f} s")
        self._spool.seek(self.sample_count * _SAMPLE_BYTES)
        self._spool.write(np.ascontiguousarray(samples).data)
        self.sample_count += len(samples)


def open_recording(
    paths: Paths, start_s: float | None = None, end_s: float | None = None, rate_hz: int = RATE_HZ
) -> Recording:
    """Decode one file, or several played back to back, from `start_s` to `end_s`.

    Channels are averaged, after any with inverted polarity is turned round. Raises `AudioError` for a file that is
    unreadable, empty, cut off, silent, not finite or longer than `MAX_DURATION_S`.
    """
    files = _as_list(paths)
    recording = Recording(str(files[0]) if len(files) == 1 else f"{files[0]} (and {len(files) - 1} more)", rate_hz)
    try:
        _fill(recording, files, start_s or 0.0, end_s)
    except BaseException:
        recording.close()
        raise
    return recording


def probe_duration_s(paths: Paths) -> float:
    """The length of the files together, from their headers. For MP3 and AAC it may be a little off."""
    total_s = 0.0
    for path in _as_list(paths):
        with closing(AudioFile(path)) as file:
            total_s += file.header_duration_s or sum(block.shape[1] for block in file.blocks()) / file.rate_hz
    return total_s


def _as_list(paths: Paths) -> list[Path]:
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not files:
        raise AudioError("no audio file was given")
    return files


def _fill(recording: Recording, files: list[Path], start_s: float, end_s: float | None) -> None:
    if not 0 <= start_s < math.inf or (end_s is not None and not start_s < end_s < math.inf):
        raise AudioError(f"{recording.name}: start ({start_s} s) must be 0 or more and lie before end ({end_s} s)")
    rate_hz = recording.rate_hz
    first = round(start_s * rate_hz)
    last = math.inf if end_s is None else round(end_s * rate_hz)
    parts = decode_into(recording, files, first, last)
    position, silence = sum(part.position for part in parts), min(part.silence for part in parts)
    lowest, highest = min(part.lowest for part in parts), max(part.highest for part in parts)
    if not recording.sample_count or (end_s is not None and end_s > position / rate_hz + _END_SLACK_S):
        wanted = f"start ({start_s:g} s)" if position <= first else f"end ({end_s:g} s)"
        raise AudioError(f"{recording.name}: lasts {position / rate_hz:.1f} s, so {wanted} lies outside it")
    if highest - lowest <= silence:
        part_name = f" from {start_s:g} to {start_s + recording.duration_s:.1f} s" if start_s or end_s else ""
        raise AudioError(f"{recording.name}: is silent{part_name}")
    peak = max(highest, -lowest)
    gain = 1.0 if _USABLE_PEAKS[0] <= peak <= _USABLE_PEAKS[1] else 2.0 ** -math.ceil(math.log2(peak))
    recording.mix = Mix(tuple(part.signs for part in parts), gain)


def decode_into(recording: Recording, files: Sequence[Path], first: int, last: float) -> list["_Mixdown"]:
    """Append samples `first` to `last` of files that play back to back, by the recording's `mix` if it has one."""
    parts, position = [], 0
    for path, signs in zip_longest(files, recording.mix.signs):
        parts.append(_append_file(recording, path, first - position, last - position, signs))
        if (position := position + parts[-1].position) >= last:
            break
    return parts


def _resampled(blocks: Iterable[np.ndarray], rate_hz: float, new_rate_hz: int) -> Iterator[np.ndarray]:
    if rate_hz == new_rate_hz:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate_hz, new_rate_hz, 1)
    taken = given = 0
    for block in blocks:
        resampled = stream.resample_chunk(np.ascontiguousarray(block))
        taken, given = taken + len(block), given + len(resampled)
        yield resampled
    # soxr rounds the length where librosa rounds it up.
    rest = stream.resample_chunk(np.zeros(0, np.float32), last=True)
    yield np.append(rest, np.float32(0))[: math.ceil(taken * new_rate_hz / rate_hz) - given]


class _Mixdown:
    """One pass over a file, which also notes its level and how its channels relate."""

    def __init__(self, file: AudioFile, signs: np.ndarray, rate_hz: int) -> None:
        self.file, self.signs, self.rate_hz = file, signs, rate_hz
        self.position = 0  # samples at `rate_hz` passed so far
        self.lowest, self.highest, self.silence = math.inf, -math.inf, file.dither_range
        self._products = np.zeros((file.channels, file.channels))

    def samples(self, first: int, last: float) -> Iterator[np.ndarray]:
        skipped_s = self.file.seekable_s(first / self.rate_hz)
        self.position = skipped_s * self.rate_hz
        for block in _resampled(map(self._mono, self.file.blocks(skipped_s)), self.file.rate_hz, self.rate_hz):
            begin, self.position = self.position, self.position + len(block)
            yield block[max(first - begin, 0) : int(min(last - begin, len(block)))]
            if self.position >= last:
                return

    def right_signs(self) -> np.ndarray:
        """-1 for each channel that cancels the first one with sound in it."""
        level = np.sqrt(self._products.diagonal())
        reference = np.argmax(level >= 0.1 * level.max())
        inverted = self._products[reference] < _INVERTED_CORRELATION * level[reference] * level
        return np.where(inverted, -1, 1).astype(np.float32)

    def _mono(self, block: np.ndarray) -> np.ndarray:
        if len(block) == 1:
            return block[0]
        sparse = block[:, ::16].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):  # reported when the samples are stored
            self._products += sparse @ sparse.T
            return self.signs @ block / np.float32(len(block))


def _append_file(
    recording: Recording, path: Path, first: int, last: float, signs: np.ndarray | None = None
) -> _Mixdown:
    before, rate_hz = recording.sample_count, recording.rate_hz
    too_long = AudioError(f"{recording.name}: is longer than the limit of {MAX_DURATION_S // 3600} hours")
    with closing(AudioFile(path)) as file:
        if (before + min(file.header_duration_s * rate_hz, last) - max(first, 0)) / rate_hz > MAX_DURATION_S:
            raise too_long
        mixdown = _Mixdown(file, np.ones(file.channels, np.float32) if signs is None else signs, rate_hz)
        for samples in mixdown.samples(first, last):
            recording._append(samples)
            mixdown.lowest = float(samples.min(initial=mixdown.lowest))
            mixdown.highest = float(samples.max(initial=mixdown.highest))
            if recording.duration_s > MAX_DURATION_S:
                raise too_long
    if signs is None and (found := mixdown.right_signs()).min() < 0:
        recording.sample_count = before
        return _append_file(recording, path, first, last, found)
    return mixdown
