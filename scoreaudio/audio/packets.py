"""Where the packets of a compressed file begin, in the samples that decoding it from its start gives.

A file's own timestamps do not tell: they drift in files that were joined or copied from a stream. So the packets are
counted, without decoding them, once for each file.
"""

import mmap
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np

# Containers and codecs for which the count is known to be exact.
COUNTABLE = {("mp3", "mp3"), ("ogg", "vorbis"), ("ogg", "opus"), ("mov", "aac"), ("mov", "alac")}
MARK = np.dtype([("byte", np.int64), ("pts", np.int64), ("sample", np.int64)])
_SETTLING_FRAMES = 3  # the encoder's delay is over by then
_MP3_KIND_BITS = np.array([0xFF, 0xFE, 0x0C, 0xC0], np.uint8)  # sync, version, layer, rate and channel mode


def count_packets(path: Path, stream: av.AudioStream, kind: tuple[str, str]) -> np.ndarray:
    """`MARK` rows about a second apart, for a stream that is at its start.

    They end before anything irregular, such as a hole or a second file, so that this is always met by decoding.
    """
    assert isinstance(stream.container, av.container.InputContainer)
    packets, rate_hz = stream.container.demux(stream), stream.codec_context.sample_rate
    try:
        opening = _opening_frames(packets)
        rows = np.fromiter(chain.from_iterable(_plain_packets(packets)), np.int64).reshape(-1, 3)
    except av.FFmpegError:
        return np.zeros(0, MARK)
    if not len(rows) or not stream.time_base:
        return np.zeros(0, MARK)
    byte, pts, duration = rows.T
    samples = np.rint(duration * float(stream.time_base * rate_hz)).astype(np.int64)
    regular = np.diff(byte, prepend=0) >= 0
    if kind[0] == "ogg":
        regular &= not _is_chained(path) and (np.diff(pts) > -rate_hz).all()  # FFmpeg seeks by bisection
    elif kind[1] == "aac":
        samples[:] = opening[-1]  # whatever the container says
    else:
        regular &= samples == opening[-1]
    if kind[0] == "mp3":
        regular &= _like_first_mp3_frame(path, byte)

    sample = sum(opening) + np.cumsum(samples) - samples
    # The packets of an Ogg page share its position, so only the first of them can be found again.
    found = np.flatnonzero(np.logical_and.accumulate(regular) & (np.diff(byte, prepend=byte[0]) > 0))[:-1]
    found = found[np.unique(sample[found] // rate_hz, return_index=True)[1]]
    return np.rec.fromarrays([byte[found], pts[found], sample[found]], dtype=MARK).view(np.ndarray)


def _opening_frames(packets: Iterator[av.Packet]) -> list[int]:
    """The lengths of the first frames, from which the decoder cuts the encoder's delay."""
    lengths: list[int] = []
    for packet in packets:
        lengths += [frame.samples for frame in packet.decode() if isinstance(frame, av.AudioFrame)]
        if len(lengths) >= _SETTLING_FRAMES:
            break
    return lengths


def _plain_packets(packets: Iterator[av.Packet]) -> Iterator[tuple[int, int, int]]:
    """Position, timestamp and duration, up to the first packet that is not played whole."""
    for packet in packets:
        byte, pts, duration = packet.pos, packet.pts, packet.duration
        if byte is None or pts is None or not duration or packet.is_discard or packet.has_sidedata("skip_samples"):
            return
        yield byte, pts, duration


def _is_chained(path: Path) -> bool:
    """Whether a second Ogg stream begins somewhere."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"OggS\0\2", 1) >= 0


def _like_first_mp3_frame(path: Path, byte: np.ndarray) -> np.ndarray:
    """Which packets open with a header of the first one's version, rate and channel count. Others hold junk."""
    data = np.memmap(path, np.uint8, "r")
    header = data[(byte[:, None] + np.arange(4)).clip(0, len(data) - 1)] & _MP3_KIND_BITS
    header[:, 3] = header[:, 3] == 0xC0  # mono, or any kind of stereo
    return np.asarray((header == header[0]).all(axis=1))
