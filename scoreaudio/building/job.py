"""One track's piece of work, and the key that says whether its shard is up to date."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scoreaudio.alignment.result import METHOD_VERSION, AlignSettings
from scoreaudio.annotations.note_files import MIDI_SUFFIXES
from scoreaudio.corrections import REALIGNING_VERSION, Basis, Correction
from scoreaudio.errors import ScoreAudioError
from scoreaudio.hcqt import FEATURES_VERSION, check_hop
from scoreaudio.score import READER_VERSION
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.track import ANNOTATION_ROLES, LabelSource, Reader, Track

# Raise this whenever the same tables, features and alignment would give another shard: builds then redo every track.
BUILD_VERSION = 2
# And this when only the check of given notes, or their fit to another copy, would come out otherwise.
CHECK_VERSION = 2

_SHORTEST_HOP_SAMPLES = 32


@dataclass(frozen=True)
class BuildSettings:
    hop_samples: int = HOP_SAMPLES
    method: str = AlignSettings.method
    features: bool = True
    check: bool = True  # whether labels that come with their times are compared with the audio

    def __post_init__(self) -> None:
        AlignSettings(self.method)  # which refuses an unknown one
        if self.features:
            check_hop(self.hop_samples)
        elif not _SHORTEST_HOP_SAMPLES <= self.hop_samples <= RATE_HZ:
            raise ScoreAudioError(
                f"the hop must be {_SHORTEST_HOP_SAMPLES} to {RATE_HZ} samples, not {self.hop_samples}"
            )


@dataclass(frozen=True)
class Job:
    track: Track
    settings: BuildSettings
    checksums: Mapping[str, list[str]]  # of `input_files(track)`
    stamps: Mapping[Path, list[int]] = field(default_factory=dict)  # a file that has its stamp has its checksum
    corrections: Sequence[Correction] = ()  # those that change labels
    made_for: Mapping[str, Basis] = field(default_factory=dict)  # as `CorrectionFile` gives it

    @property
    def is_other_copy(self) -> bool:
        """Whether the audio is other than that which the track's annotations were made for."""
        return self.track.own_copy and self.checksums["audio"] not in ([], list(self.track.annotated_sha256))

    def recorded_settings(self) -> dict[str, Any]:
        """Each choice and version that bears on this track's arrays, and no other."""
        track = self.track
        names = ("start_s", "end_s", "times_from_start", "own_copy", "transposition", "tuning_cents", "label_source")
        recorded = {name: getattr(track, name) for name in names}
        recorded.update(build_version=BUILD_VERSION, hop_samples=self.settings.hop_samples)
        recorded.update(features=self.settings.features)
        if track.audio:
            recorded.update(features_version=FEATURES_VERSION)
        if track.label_source == LabelSource.ALIGNED:
            recorded.update(method=self.settings.method, repeats=track.repeats)
        listens = bool(track.audio) and (self.settings.check or track.own_copy)
        if listens and (track.own_copy or not track.label_source.needs_audio):
            recorded.update(check=self.settings.check, check_version=CHECK_VERSION, as_released=track.as_released)
        if track.label_source != LabelSource.PUBLISHED or listens:
            recorded.update(method_version=METHOD_VERSION)
        if track.score or _may_be_midi(track.notes):
            recorded.update(score_reader_version=READER_VERSION)
        if self.corrections:
            recorded.update(corrections=[str(row) for row in self.corrections])
        if any(row.action == "bar" for row in self.corrections):
            recorded.update(realigning_version=REALIGNING_VERSION)
        return recorded

    def key(self) -> str:
        """A digest that changes exactly when the arrays have to be computed again."""
        track = self.track
        readers = {
            role: [reader.function.__module__, reader.function.__qualname__, dict(reader.options), reader.version]
            for role in ANNOTATION_ROLES
            if isinstance(reader := getattr(track, role), Reader)
        }
        rest = [track.sample_count, track.annotated_sha256, track.repairs]
        return digest([self.recorded_settings(), self.checksums, readers, rest])


def _may_be_midi(notes: Path | Reader | None) -> bool:
    return isinstance(notes, Reader) or (notes is not None and notes.suffix.lower() in MIDI_SUFFIXES)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def description(track: Track) -> dict[str, Any]:
    """The fields of a `Shard` that can change without any effect on its arrays."""
    names = ("id", "dataset", "work", "version", "split", "targets", "licence", "citation")
    audio = tuple(str(path).encode(errors="replace").decode() for path in track.audio)
    return {**{name: getattr(track, name) for name in names}, "audio": audio, "columns": dict(track.columns)}
