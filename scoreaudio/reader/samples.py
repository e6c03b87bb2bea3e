"""Any stretch of a track's audio at one rate, from a cache that is filled as tracks are first read.

An entry is named by all that its samples depend on, and appears whole or not at all. So it is never out of date, and
any number of processes and datasets can share the cache.
"""

import errno
import hashlib
import logging
import math
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.errors import AudioError
from scoreaudio.files import PARTIAL_SUFFIX, written_whole
from scoreaudio.shard import Shard

if TYPE_CHECKING:
    from scoreaudio.audio.recording import Mix, Recording

DECODING_VERSION = 1  # raise it whenever the same files would give other samples
_SAMPLE = np.dtype("<f4")
_SLACK_S = 0.01  # a shard knows its length only to a sample at 22050 Hz
_BLOCK_SAMPLES = 1 << 20
_SPARE_BYTES = 10**9  # left free on the disk, for checkpoints and other programs
_log = logging.getLogger(__name__)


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
        self._entry = self.cache / f"{self.rate_hz}-hz" / hashlib.sha256(repr(key).encode()).hexdigest() / "samples"
        self._mix: Mix | None = None  # known once the cache has refused the track

    def read_into(self, first: int, samples: np.ndarray) -> None:
        """Fill a contiguous float32 array from sample `first` on, with zeros before and after the track."""
        begin, end = np.clip([-first, self._count - first], 0, len(samples)).tolist()
        samples[:begin] = samples[end:] = 0
        first, samples = max(first, 0), samples[begin:end]
        if self._read_cached(first, samples):
            return
        if self._mix is None:
            self._store()
        if not self._read_cached(first, samples):
            self._decode_part(first, samples)

    def _read_cached(self, first: int, samples: np.ndarray) -> bool:
        with suppress(OSError), self._entry.open("rb") as file:
            if os.fstat(file.fileno()).st_size == self._count * _SAMPLE.itemsize:
                file.seek(first * _SAMPLE.itemsize)
                return file.readinto(samples.data) == samples.nbytes
        return False

    def _store(self) -> None:
        from filelock import FileLock

        folder = self._entry.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                if not self._read_cached(0, np.empty(1, _SAMPLE)):  # else another process has just stored it
                    self._write()
        except (OSError, NotImplementedError) as error:  # the latter where a file system has no locks
            _warn_once(self.cache, getattr(error, "strerror", None) or str(error))

    def _write(self) -> None:
        for left_by_a_kill in self._entry.parent.glob(f".*{PARTIAL_SUFFIX}"):
            left_by_a_kill.unlink()
        if shutil.disk_usage(self.cache).free < self._count * _SAMPLE.itemsize + _SPARE_BYTES:
            raise OSError(errno.ENOSPC, "Its disk is nearly full")
        with self._decode() as recording, written_whole(self._entry) as partial, partial.open("wb") as file:
            for first in range(0, self._count, _BLOCK_SAMPLES):
                file.write(recording.read(first, min(first + _BLOCK_SAMPLES, self._count)).data)
            file.flush()
            os.fsync(file.fileno())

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
        from scoreaudio.shard.audio_finder import remembered_sha256

        for path, checksum in zip(self.files, self.checksums, strict=True):
            if remembered_sha256(self.cache / "checksums", path) != checksum:
                raise AudioError(f"{path}: has changed since the build")


class SampleSource:
    """Finds the audio of shards, and raises `AudioError` for a file that is missing or has changed."""

    def __init__(self, rate_hz: int, audio_folder: Path | None, cache_folder: Path) -> None:
        from scoreaudio.shard.audio_finder import AudioFinder, remembered_sha256

        self._rate_hz, self._cache = rate_hz, cache_folder.absolute()
        checksum = cache(partial(remembered_sha256, self._cache / "checksums"))
        self._finder_for = cache(lambda out: AudioFinder(out, audio_folder, checksum))

    def of(self, shard: Shard, out: Path) -> TrackSamples:
        files = [path.absolute() for path in self._finder_for(out).paths(shard)]
        part_s = shard.audio_start_s, shard.audio_end_s, shard.duration_s
        return TrackSamples(files, shard.checksums["audio"], *part_s, self._rate_hz, self._cache)


@cache
def _warn_once(folder: Path, cause: str) -> None:
    _log.warning("%s: %s, so further clips are decoded one by one, which is slow; give another cache=", folder, cause)
