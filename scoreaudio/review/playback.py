"""A track's sonification as a WAV file that exists nowhere: any of its bytes are made when a browser asks for them."""

import struct
from collections.abc import Iterator

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.audio import Recording
from scoreaudio.review.sonification import tones
from scoreaudio.timebase import RATE_HZ

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_FRAME_BYTES = 4  # two channels of 16 bits
_BLOCK_SAMPLES = 4 * RATE_HZ


def wav_size_bytes(recording: Recording) -> int:
    return _HEADER.size + _FRAME_BYTES * recording.sample_count


def wav_bytes(alignment: Alignment, recording: Recording, start: int, stop: int) -> Iterator[bytes]:
    """Bytes `start` to `stop` of a file with the recording on the left and the labels on the right."""
    size = wav_size_bytes(recording)
    layout = 16, 1, 2, RATE_HZ, _FRAME_BYTES * RATE_HZ, _FRAME_BYTES, 16
    yield _HEADER.pack(b"RIFF", size - 8, b"WAVE", b"fmt ", *layout, b"data", size - _HEADER.size)[start:stop]
    start, stop = max(start - _HEADER.size, 0), stop - _HEADER.size
    for first in range(start // _FRAME_BYTES, -(-stop // _FRAME_BYTES), _BLOCK_SAMPLES):
        last = min(first + _BLOCK_SAMPLES, recording.sample_count)
        stereo = np.column_stack([recording.read(first, last), tones(alignment, first, last)])
        block = np.rint(stereo.clip(-1, 1) * 32767).astype("<i2").tobytes()
        yield block[max(start - first * _FRAME_BYTES, 0) : stop - first * _FRAME_BYTES]
