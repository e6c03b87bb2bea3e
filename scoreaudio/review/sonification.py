"""Stereo audio with the recording in the left ear and the labels, as plain tones, in the right."""

from pathlib import Path

import numpy as np
import soundfile

from scoreaudio.alignment.result import Alignment
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import check_suffix
from scoreaudio.files import written_whole
from scoreaudio.records import within
from scoreaudio.timebase import RATE_HZ

_FORMATS = {".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG", ".mp3": "MP3"}
_BLOCK_SAMPLES = 10 * RATE_HZ
_RECORDING_RMS = 0.06  # about that of four synthesised notes
_RELEASE_MARGIN_S = 0.2  # a tone sounds on a little after its label


def check_sonification_path(path: Path | str) -> None:
    check_suffix(path, _FORMATS)


def write_sonification(
    alignment: Alignment, recording: Recording, path: Path | str, start_s: float = 0.0, end_s: float | None = None
) -> None:
    """Write the recording beside its labels, whole or from `start_s` to `end_s`. The suffix chooses the format."""
    check_sonification_path(path)
    path = Path(path)
    format_name = _FORMATS[path.suffix.lower()]
    span = range(round(start_s * RATE_HZ), recording.sample_count if end_s is None else round(end_s * RATE_HZ))
    blocks = [(first, min(first + _BLOCK_SAMPLES, span.stop)) for first in span[::_BLOCK_SAMPLES]]
    energy = peak = 1e-12
    for block in blocks:
        samples = recording.read(*block)
        energy, peak = energy + float(samples @ samples), max(peak, float(np.abs(samples).max()))
    gain = min(_RECORDING_RMS / np.sqrt(energy / max(len(span), 1)), 0.98 / peak)

    with written_whole(path) as partial, partial.open("wb") as file:
        try:
            with soundfile.SoundFile(file.fileno(), "w", RATE_HZ, 2, format=format_name, closefd=False) as sound:
                for first, stop in blocks:
                    left = recording.read(first, stop) * np.float32(gain)
                    sound.write(np.column_stack([left, tones(alignment, first, stop)]))
        except soundfile.LibsndfileError as error:
            raise OSError(f"{path}: could not be written; is the disk full? ({error.error_string})") from error


def tones(alignment: Alignment, first: int, stop: int) -> np.ndarray:
    start_s, length_s = first / RATE_HZ, (stop - first) / RATE_HZ
    sounding = within(alignment.notes, start_s - _RELEASE_MARGIN_S, start_s + length_s)
    sounding["start"] -= start_s
    sounding["end"] -= start_s
    return np.tanh(synthesize(sounding, length_s, tuning_cents=alignment.tuning_cents))  # a tutti must not clip
