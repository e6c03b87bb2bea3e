"""The tracks of a built dataset that have chord annotations, and their features."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from scoreaudio.annotations.harte import Chord, parse_chord
from scoreaudio.errors import DatasetError, TableError
from scoreaudio.harmony import features
from scoreaudio.harmony.vocabulary import UNSCORED, Vocabulary
from scoreaudio.manifest import read_manifest, shard_path
from scoreaudio.reader.origins import Origin
from scoreaudio.shard import Shard, open_shard, read_shard
from scoreaudio.shard.audio_finder import AudioFinder
from scoreaudio.training import load_model
from scoreaudio.training.builtin import Builtin

if TYPE_CHECKING:
    from scoreaudio.training.model import Model


@dataclass(frozen=True)
class ChordTrack:
    path: Path
    shard: Shard
    origin: Origin
    chords: list[Chord | None]  # one for each of the shard's chord rows

    def states(self, vocabulary: Vocabulary) -> np.ndarray:
        """The right answer for each frame at 10 Hz."""
        state_of_span = np.array([*map(vocabulary.state_of, self.chords), UNSCORED])
        return state_of_span[features.span_of_frame(self.shard.chords, features.chord_frames(self.shard.sample_count))]


class ChordDataset:
    """`run` is the training run that gives the CNN features; `audio_folder` is searched for audio that has moved."""

    def __init__(self, folder: Path, run: Path | None = None, audio_folder: Path | None = None) -> None:
        self.folder, self.run = folder, run
        self.tracks = [_chord_track(path) for path in _shards_with_chords(folder)]
        if not self.tracks:
            raise DatasetError(f"{folder}: no track has chords; build swd or bsd, or a pairs.csv with a chords column")
        datasets = {track.shard.dataset for track in self.tracks}
        self.name = (len(datasets) == 1 and datasets.pop()) or folder.resolve().name
        self._finder = AudioFinder(folder, audio_folder)

    def lack(self, kind: str) -> str:
        """Why these features cannot be had for every track; empty if they can."""
        if kind == "cnn" and self.run is None:
            return "no training run was named"
        if kind in features.BINARY_FEATURES:
            return ""
        from_hcqt = kind == "cqt" or (kind == "cnn" and not isinstance(self.model, Builtin))
        shards = [track.shard for track in self.tracks if not (track.shard.has_features and from_hcqt)]
        absent = sum(not (shard.audio and all(map(self._finder.possible, shard.audio))) for shard in shards)
        return f"{absent} of the {len(self.tracks)} tracks have no audio" if absent else ""

    def features(self, kind: str) -> list[np.ndarray]:
        if lack := self.lack(kind):
            raise DatasetError(f"{self.folder}: no {features.FEATURES[kind]} features, since {lack}")
        tracks = tqdm(self.tracks, f"{features.FEATURES[kind]} features", unit="track", leave=False, disable=None)
        return [self._features(kind, track) for track in tracks]

    @cached_property
    def model(self) -> "Model | Builtin":
        assert self.run is not None
        return load_model(self.run)

    def _features(self, kind: str, track: ChordTrack) -> np.ndarray:
        if kind == "cnn":
            hop_samples = self.model.settings.hop_samples
            if (
                track.shard.has_features
                and track.shard.hop_samples == hop_samples
                and not isinstance(self.model, Builtin)
            ):
                activations = self.model.shard_activations(track.path)
            else:
                with self._finder.open(track.shard) as recording:
                    activations = self.model.recording_activations(recording)
            return features.network_features(activations, hop_samples, track.shard.sample_count)
        if kind == "score":
            return features.score_features(track.shard)
        if kind == "chord":
            return features.chord_features(track.shard)
        if kind == "cqt" and track.shard.has_features:
            return features.stored_cqt_features(track.path, track.shard)
        with self._finder.open(track.shard) as recording:
            return features.signal_features(kind, recording, track.shard.alignment.tuning_cents)


def has_chords(folder: Path | str) -> bool:
    """Whether any track of a built dataset has chord annotations."""
    return bool(_shards_with_chords(Path(folder)))


def _shards_with_chords(folder: Path) -> list[Path]:
    def annotated(path: Path) -> bool:
        with open_shard(path) as file:
            return len(file["chords"]) > 0

    ids = sorted(row.id for row in read_manifest(folder) if row.status == "ok")
    return list(filter(annotated, (shard_path(folder, track_id) for track_id in ids)))


def _chord_track(path: Path) -> ChordTrack:
    shard = read_shard(path)
    chords = []
    for start_s, label in shard.chords[["start", "label"]].tolist():
        try:
            chords.append(parse_chord(label.decode(errors="replace")))
        except TableError as error:
            raise DatasetError(f"{path}: the chord at {start_s:.2f} s: {error}") from error
    with open_shard(path) as file:
        return ChordTrack(path, shard, Origin.of_shard(file), chords)
