"""Any stretch of a track's constant-Q spectrogram as an image, from its shard or from its audio."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageColor

from scoreaudio.audio import Recording
from scoreaudio.hcqt import hcqt
from scoreaudio.review.panels import NIGHT
from scoreaudio.shard import Shard, open_shard
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ, frame_count

_RANGE_DB = 42
_QUIETEST_PEAK_DB = -46  # anything softer is not brightened further, so that silence stays dark
_LOUDNESS_REACH_S = 1.5
_WAVELET_REACH_S = 1.0  # half the length of the lowest bin's wavelet, rounded up
_RAMP = (NIGHT, "#122349", "#1f4a8f", "#3a86d6", "#a9e2ff")


@dataclass(frozen=True)
class Spectrogram:
    read: Callable[[int, int], np.ndarray]  # (frames, 216) float16 magnitudes between two frame numbers
    frames: int
    hop_samples: int

    @classmethod
    def of_shard(cls, path: Path, shard: Shard) -> "Spectrogram":
        def read(first: int, stop: int) -> np.ndarray:
            with open_shard(path) as file:
                return file["hcqt"][first:stop][:, :, 0]  # HDF5 is far slower at picking the harmonic itself

        return cls(read, shard.frames, shard.hop_samples)

    @classmethod
    def of_recording(cls, recording: Recording, tuning_cents: float) -> "Spectrogram":
        margin = math.ceil(_WAVELET_REACH_S * RATE_HZ / HOP_SAMPLES)

        def read(first: int, stop: int) -> np.ndarray:
            samples = recording.read((first - margin) * HOP_SAMPLES, (stop + margin) * HOP_SAMPLES)
            features = hcqt(Recording.from_samples(samples, RATE_HZ, recording.name), tuning_cents)
            return features[margin : margin + stop - first, :, 0].astype(np.float16)

        return cls(read, frame_count(recording.sample_count), HOP_SAMPLES)

    def edges_s(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Where the image of a stretch begins and ends, since it has whole frames."""
        first, stop = self._frames(start_s, end_s)
        return (first - 0.5) * self.hop_samples / RATE_HZ, (stop - 0.5) * self.hop_samples / RATE_HZ

    def save(self, target: Path | IO[bytes], start_s: float, end_s: float) -> None:
        self.image(start_s, end_s).save(target, "JPEG", quality=80)

    def image(self, start_s: float, end_s: float) -> Image.Image:
        """A pixel per frame and bin. Brightness follows the loudness nearby, so that soft passages show too."""
        first, stop = self._frames(start_s, end_s)
        reach = math.ceil(_LOUDNESS_REACH_S * RATE_HZ / self.hop_samples)
        read_from = max(0, first - 2 * reach)
        levels = _levels().take(self.read(read_from, min(self.frames, stop + 2 * reach)).view(np.uint16))
        peaks = np.maximum(levels.max(axis=1), round(_QUIETEST_PEAK_DB * 255 / _RANGE_DB))
        nearby = np.lib.stride_tricks.sliding_window_view(np.pad(peaks, 2 * reach, "edge"), 2 * reach + 1).max(axis=1)
        white = np.convolve(nearby, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid").astype(np.int16)
        shades = np.clip(levels - (white - 255)[:, None], 0, 255).astype(np.uint8)
        image = Image.fromarray(shades[first - read_from : stop - read_from]).transpose(Image.Transpose.ROTATE_90)
        image.putpalette(_palette())
        return image.convert("RGB")

    def _frames(self, start_s: float, end_s: float) -> tuple[int, int]:
        frame_s = self.hop_samples / RATE_HZ
        return min(int(start_s / frame_s), self.frames - 1), min(math.ceil(end_s / frame_s) + 1, self.frames)


@cache
def _levels() -> np.ndarray:
    """The level, in shades of the palette, of each float16 bit pattern: a look-up is quicker than a logarithm."""
    with np.errstate(invalid="ignore"):
        magnitudes = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(np.float32)
    return np.round(20 * np.log10(np.maximum(magnitudes, 1e-8)) * 255 / _RANGE_DB).astype(np.int16)


@cache
def _palette() -> bytes:
    stops = np.array([ImageColor.getrgb(colour) for colour in _RAMP])
    channels = [np.interp(np.linspace(0, len(_RAMP) - 1, 256), range(len(_RAMP)), channel) for channel in stops.T]
    return np.column_stack(channels).astype(np.uint8).tobytes()
