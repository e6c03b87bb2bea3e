"""One audio file's samples at its own rate, through FFmpeg (PyAV), with a check that the file is whole."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import numpy as np

from scoreaudio.audio.packets import COUNTABLE, count_packets
from scoreaudio.errors import AudioError

_OPTIONS = {
    # Playlists are left out, since FFmpeg would open whatever they name.
    "format_whitelist": "aac,aiff,ape,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv",
    "max_probe_packets": "1",  # looking for other codecs inside PCM costs 30 times as much as reading it
    "analyzeduration": "1",
}
_RATES_HZ = (1000, 768_000)
_BLOCK_SAMPLES = 1 << 16
_WORTH_COUNTING_S = 30.0  # less is decoded at once
_RUN_UP_MARKS = 3  # a decoder needs what went before: an MP3's bit reservoir, overlapping windows, Opus's predictions
_MISSING_SLACK_S = 0.2  # headers of lossy files count the encoder's padding
_UNKNOWN_RIFF_BYTES = 0x7FFF0000  # programs that write to a pipe put this much or more in the header


def check_rate(rate_hz: float, name: Path | str) -> None:
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise AudioError(f"{name}: its sample rate of {rate_hz} Hz is not within {_RATES_HZ} Hz")


class AudioFile:
    """An open file. Raises `AudioError`, here or while decoding, if it is not whole and sound."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise AudioError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
        if not path.stat().st_size:
            raise AudioError(f"{path}: the file is empty")
        try:
            self._container = av.open(path.absolute(), container_options=_OPTIONS)
        except PermissionError as error:
            raise AudioError(f"{path}: {error.strerror}") from error
        except av.FFmpegError as error:
            raise AudioError(f"{path}: is cut off, damaged or not audio (WAV, FLAC, OGG, MP3, M4A, AIFF)") from error
        streams = self._container.streams.audio
        if not streams or not streams[0].codec_context or not streams[0].codec_context.channels:
            raise AudioError(f"{path}: holds no audio that can be decoded")
        self._stream = streams[0]
        self._decoder = self._stream.codec_context
        self._decoder.thread_count = 1
        self._kind = self._container.format.name.split(",")[0], self._decoder.codec.canonical_name
        self.rate_hz: int = self._decoder.sample_rate
        self.channels: int = self._decoder.channels
        check_rate(self.rate_hz, path)

    @property
    def header_duration_s(self) -> float:
        """0 if the header does not say."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return (self._container.duration or 0) / av.time_base

    @property
    def dither_range(self) -> float:
        """The peak-to-peak range up to which samples of this type are only silence."""
        return 4 / 32768 if self._decoder.format and self._decoder.format.bits <= 16 else 1e-20

    def close(self) -> None:
        self._container.close()

    def seekable_s(self, wanted_s: float) -> int:
        """A whole second shortly before `wanted_s`, or before the end, at which `blocks` can start exactly."""
        reach_s = 0.0
        if self._kind[0] in ("aiff", "flac", "w64", "wav") and self._decoder.codec.lossless:
            reach_s = self.header_duration_s
        elif self._kind in COUNTABLE and wanted_s > _WORTH_COUNTING_S:
            reach_s = self._marks()["sample"].max(initial=0) / self.rate_hz
        return max(int(min(wanted_s, reach_s)) - 1, 0)

    def blocks(self, start_s: int = 0) -> Iterator[np.ndarray]:
        """float32 arrays of (channels, samples), without the encoder's delay. `start_s` is from `seekable_s`."""
        pending = av.AudioFifo()  # converting each of an MP3's small frames by itself is slow
        decoded = start = start_s * self.rate_hz
        try:
            decoded, frames = self._frames_before(start_s)
            for frame in frames:
                if frame.sample_rate != self.rate_hz or frame.layout.nb_channels != self.channels:
                    raise AudioError(f"{self.path}: its rate or channels change at {decoded / self.rate_hz:.1f} s")
                early, frame.pts = min(start - decoded, frame.samples), None
                pending.write(frame)
                if early > 0:
                    pending.read(early)
                decoded += frame.samples
                if pending.samples >= _BLOCK_SAMPLES and (block := pending.read()):
                    yield _as_float(block)
        except av.FFmpegError as error:
            raise AudioError(f"{self.path}: is cut off or damaged at {decoded / self.rate_hz:.1f} s") from error
        if self._is_cut_off(decoded / self.rate_hz):
            raise AudioError(f"{self.path}: is cut off or damaged: only {decoded / self.rate_hz:.1f} s of it are there")
        if not decoded:
            raise AudioError(f"{self.path}: is empty (a header, but no samples)")
        if block := pending.read():
            yield _as_float(block)

    def _frames_before(self, start_s: int) -> tuple[int, Iterator[av.AudioFrame]]:
        """Frames from `start_s` or a little earlier, and the sample at which the first begins."""
        if start_s and self._kind in COUNTABLE:
            return self._frames_from_mark(start_s * self.rate_hz)
        if start_s:
            self._container.seek(start_s * av.time_base)
        frames = self._frames(self._container.demux(self._stream))
        if start_s and (first := next(frames, None)):
            return round((first.time or 0) * self.rate_hz), chain([first], frames)
        return start_s * self.rate_hz, frames

    def _frames_from_mark(self, start: int) -> tuple[int, Iterator[av.AudioFrame]]:
        marks = self._marks()
        marks = marks[marks["sample"] <= start]
        if len(marks) <= _RUN_UP_MARKS:
            return self._frames_before(0)
        self._container.seek(int(marks["pts"][-1 - _RUN_UP_MARKS]), stream=self._stream)
        packets = self._container.demux(self._stream)
        for packet in packets:
            if packet.pos == marks["byte"][-1]:
                return int(marks["sample"][-1]), self._frames(chain([packet], packets))
            with suppress(av.InvalidDataError):  # the first ones lack what went before them
                self._stream.decode(packet)
        raise AudioError(f"{self.path}: is damaged: its timestamps are in disorder near {start / self.rate_hz:.0f} s")

    def _marks(self) -> np.ndarray:
        status = self.path.stat()
        return _marks_of(self.path.absolute(), (status.st_ino, status.st_size, status.st_ctime_ns))

    def _frames(self, packets: Iterable[av.Packet]) -> Iterator[av.AudioFrame]:
        """Tags and padding may follow the last frame. Anything undecodable before it would shift the times."""
        failure = None
        for packet in packets:
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError as error:
                failure = error
                continue
            if failure and frames and packet.size:
                raise failure
            yield from frames

    def _is_cut_off(self, decoded_s: float) -> bool:
        container = self._kind[0]
        if container == "wav":
            return _riff_is_cut_off(self.path)
        if container == "ogg" and _ogg_is_cut_off(self.path):
            return True
        # Without an encoder's header (which also sets the start), the length is only a guess from the bit rate.
        guessed = container == "aac" or (container == "mp3" and not self._stream.start_time)
        slack_s = 0.5 / self.rate_hz if container == "flac" else _MISSING_SLACK_S
        return not guessed and decoded_s < self.header_duration_s - slack_s


@lru_cache(maxsize=256)
def _marks_of(path: Path, _state: tuple[int, ...]) -> np.ndarray:
    with closing(AudioFile(path)) as file:
        return count_packets(path, file._stream, file._kind)


def _as_float(frame: av.AudioFrame) -> np.ndarray:
    samples: np.ndarray = frame.to_ndarray()
    samples = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    kind = samples.dtype
    with np.errstate(over="ignore"):
        block = samples.astype(np.float32, order="C")
    if kind == np.uint8:
        block -= 128
    if kind.kind != "f":
        block *= 2.0 ** (1 - 8 * kind.itemsize)
    return block


def _riff_is_cut_off(path: Path) -> bool:
    """FFmpeg takes a WAV file's length from its size, so ask the header."""
    with path.open("rb") as file:
        header = file.read(28)
    if header.startswith(b"RF64"):
        return path.stat().st_size < int.from_bytes(header[20:], "little")
    promised = int.from_bytes(header[4:8], "little")
    return header.startswith(b"RIFF") and path.stat().st_size < promised < _UNKNOWN_RIFF_BYTES


def _ogg_is_cut_off(path: Path) -> bool:
    """Ogg states no length, but each page states its own."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - (1 << 16), 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
