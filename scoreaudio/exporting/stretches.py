"""The parts of a track that hold no mask, each as a FLAC file and a MIDI file."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.records import shifted, within
from scoreaudio.shard import Shard

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

EXPORT_VERSION = 1  # raise it whenever the same shard would give other files
SHORTEST_S = 1.0
_CUTS_HZ = 50  # cuts at these times fall on a sample at all usual rates
_MARGIN_S = 0.01  # so that the frame nearest a cut is valid too
_RATES_HZ = (1000, 384_000)
_BLOCK_SAMPLES = 1 << 20
_QUIET_PEAK = 1 / 16  # below it, 16 bits would add noise that the recording lacks


@dataclass(frozen=True)
class Stretch:
    track_id: str
    flac: str  # its path within the export
    midi: str
    start_s: float
    end_s: float


def stretches_of(shard: Shard) -> list[Stretch]:
    """Those that last `SHORTEST_S` and have a note."""
    spans_s = [span for span in _unmasked_s(shard) if len(within(shard.alignment.notes, *span))]
    stems = [f"{shard.split}/{_plain_name(shard.id)}_{number:03}" for number in range(1, len(spans_s) + 1)]
    return [Stretch(shard.id, f"{stem}.flac", f"{stem}.mid", *span) for stem, span in zip(stems, spans_s, strict=True)]


def keys_of(stretches: Sequence[Stretch], shard: Shard, rate_hz: int | None) -> dict[str, str]:
    """For each of their files, a digest of all that the content depends on."""
    keys: dict[str, str] = {}
    sound = [shard.checksums["audio"], shard.audio_start_s, shard.audio_end_s, rate_hz]
    for stretch in stretches:
        notes = _notes_in(stretch, shard)
        columns = [hashlib.sha256(notes[name].tobytes()).digest() for name in ("start", "end", "pitch", "instrument")]
        keys |= {stretch.flac: digest([sound, stretch.start_s, stretch.end_s]), stretch.midi: digest(columns)}
    return keys


def digest(value: object) -> str:
    return hashlib.sha256(ascii((EXPORT_VERSION, value)).encode()).hexdigest()


def write_midi(stretch: Stretch, shard: Shard, path: Path) -> None:
    from scoreaudio.annotations.midi_files import to_pretty_midi

    to_pretty_midi(_notes_in(stretch, shard)).write(str(path))


def flac_rate_hz(wanted_hz: float) -> int:
    """The nearest rate that can be written. Above 16 bits, a FLAC frame counts its rate in tens."""
    rate_hz = min(_RATES_HZ[1], max(_RATES_HZ[0], wanted_hz))
    return round(rate_hz) if rate_hz < 2**16 else round(rate_hz / 10) * 10


def write_flac(stretch: Stretch, recording: "Recording", path: Path) -> None:
    import soundfile

    first, last = (round(time_s * recording.rate_hz) for time_s in (stretch.start_s, stretch.end_s))

    def blocks() -> Iterator[np.ndarray]:
        return (recording.read(at, min(at + _BLOCK_SAMPLES, last)) for at in range(first, last, _BLOCK_SAMPLES))

    peak = max(float(np.abs(block).max()) for block in blocks())
    subtype = "PCM_24" if peak < _QUIET_PEAK else "PCM_16"
    try:
        with soundfile.SoundFile(path, "w", recording.rate_hz, 1, subtype, format="FLAC") as file:
            for block in blocks():
                file.write(block / max(peak, 1))  # decoding and resampling can overshoot full scale
        is_whole = soundfile.info(path).frames == last - first  # libsndfile reports no fault of its last writes
    except (soundfile.LibsndfileError, AssertionError):  # the latter is how soundfile reports a short write
        is_whole = False
    if not is_whole:
        raise OSError(f"{stretch.flac}: could not be written; is the disk full?")


def _notes_in(stretch: Stretch, shard: Shard) -> np.ndarray:
    notes = shifted(within(shard.alignment.notes, stretch.start_s, stretch.end_s), -stretch.start_s)
    notes["start"], notes["end"] = notes["start"].clip(0), notes["end"].clip(None, stretch.end_s - stretch.start_s)
    return notes


def _unmasked_s(shard: Shard) -> list[tuple[float, float]]:
    spans_s, from_s = [], 0.0
    for start_s, end_s in sorted(
        within(shard.alignment.masked, -_MARGIN_S, shard.duration_s)[["start", "end"]].tolist()
    ):
        spans_s.append((from_s, math.floor((max(start_s, 0) - _MARGIN_S) * _CUTS_HZ) / _CUTS_HZ))
        from_s = max(from_s, math.ceil((min(end_s, shard.duration_s) + _MARGIN_S) * _CUTS_HZ) / _CUTS_HZ)
    return [span for span in [*spans_s, (from_s, shard.duration_s)] if span[1] - span[0] >= SHORTEST_S]


def _plain_name(track_id: str) -> str:
    """Without what a shell, a pattern, a spreadsheet or another system's file names would take for something else."""
    letters = unicodedata.normalize("NFKD", track_id).encode("ascii", "ignore").decode()
    name = "_".join(re.findall(r"[A-Za-z0-9][\w-]*", letters))[:200]
    return name if name == track_id else f"{name}_{hashlib.sha256(track_id.encode()).hexdigest()[:8]}".lstrip("_")
