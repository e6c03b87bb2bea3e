"""Any stretch of a track's audio at one rate, from a cache that is filled as tracks are first read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.errors import AudioError
from scoreaudio.reader.sample_cache import SampleEntry, remembered_sha256
from scoreaudio.shard import Shard

if TYPE_CHECKING:
    from scoreaudio.audio.recording import Mix, Recording

DECODING_VERSION = 1  # raise it whenever the same files would give other samples
_SLACK_S = 0.01  # a shard knows its length only to a sample at 22050 Hz
_BLOCK_SAMPLES = 1 << 20


@dataclass(eq=False)
class TrackSamples:
    files: Sequence[Path]
    checksums: Sequence[str]
    start_s: float
    end_s: float | None
    duration_s: float
    rate_hz: int
    cache: Path

    def __post_init__(self) -> None:
        self._count = math.ceil((self.duration_s + _SLACK_S) * self.rate_hz)
        key = [DECODING_VERSION, list(self.checksums), self.start_s, self.end_s, self._count]
        self._entry = SampleEntry(self.cache, self.rate_hz, key, self._count)
        self._mix: Mix | None = None  # known once the cache has refused the track

    def read_into(self, first: int, samples: np.ndarray) -> None:
        """Fill a contiguous float32 array from sample `first` on, with zeros before and after the track."""
        begin, end = np.clip([-first, self._count - first], 0, len(samples)).tolist()
        samples[:begin] = samples[end:] = 0
        first, samples = max(first, 0), samples[begin:end]
        if self._entry.read_into(first, samples):
            return
        if self._mix is None:
            self._entry.store(self._blocks())
        if not self._entry.read_into(first, samples):
            self._decode_part(first, samples)

    def _blocks(self) -> Iterator[np.ndarray]:
        with self._decode() as recording:
            for first in range(0, self._count, _BLOCK_SAMPLES):
                yield recording.read(first, min(first + _BLOCK_SAMPLES, self._count))

    def _decode(self) -> "Recording":
        from scoreaudio.audio import open_recording
        from scoreaudio.shard.audio_finder import check_length

        recording = open_recording(self.files, self.start_s, self.end_s, self.rate_hz)
        self._check_files()
        check_length(recording, self.duration_s, len(self.files))
        return recording

    def _decode_part(self, first: int, samples: np.ndarray) -> None:
        from scoreaudio.audio.recording import Recording, decode_into

        if self._mix is None:
            with self._decode() as whole:
                self._mix = whole.mix
        first += round(self.start_s * self.rate_hz)
        last = min(first + len(samples), math.inf if self.end_s is None else round(self.end_s * self.rate_hz))
        with Recording(str(self.files[0]), self.rate_hz, self._mix) as part:
            decode_into(part, self.files, first, last)
            samples[:] = part.read(0, len(samples))
        self._check_files()

    def _check_files(self) -> None:
        for path, checksum in zip(self.files, self.checksums, strict=True):
            if remembered_sha256(self.cache, path) != checksum:
                raise AudioError(f"{path}: has changed since the build")


class SampleSource:
    """Finds the audio of shards, and raises `AudioError` for a file that is missing or has changed."""

    def __init__(self, rate_hz: int, audio_folder: Path | None, cache_folder: Path) -> None:
        from scoreaudio.shard.audio_finder import AudioFinder

        self._rate_hz, self._cache = rate_hz, cache_folder.absolute()
        checksum = cache(partial(remembered_sha256, self._cache))
        self._finder_for = cache(lambda out: AudioFinder(out, audio_folder, checksum))

    def of(self, shard: Shard, out: Path) -> TrackSamples:
        files = [path.absolute() for path in self._finder_for(out).paths(shard)]
        part_s = shard.audio_start_s, shard.audio_end_s, shard.duration_s
        return TrackSamples(files, shard.checksums["audio"], *part_s, self._rate_hz, self._cache)
