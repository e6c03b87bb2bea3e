"""Readers of the HCQT and its frame labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.labels import fold_octaves
from scoreaudio.reader import transforms
from scoreaudio.reader.corpus import Corpus
from scoreaudio.reader.epochs import Reader
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.reader.transforms import Augmentation
from scoreaudio.shard import FRAME_ROWS


class Batch(NamedTuple):
    hcqt: np.ndarray  # (examples, frames with context, 216, 5): float32 if compressed or augmented, else float16
    labels: np.ndarray  # float32, (examples, 12 or 72) for windows, (examples, frames, 12 or 72) for excerpts
    valid: np.ndarray  # bool, the shape of `labels` without its last axis
    track: np.ndarray  # (examples,), indices into the reader's `tracks`
    frame: np.ndarray  # (examples,), the first labelled frame


@dataclass(eq=False, kw_only=True)
class _FeatureReader(Reader[Batch]):
    target: str = "pitch_class"
    context: int = 75  # frames around a labelled one, itself included
    augmentation: Augmentation | None = None
    compress: bool = True

    def _open(self, corpus: Corpus) -> list[StoredTrack]:
        if self.context < 1 or self.context % 2 == 0:
            raise DatasetError(f"the context must be an odd number of frames, not {self.context}")
        return corpus.select(self.split, self.target, self.where)

    def _frame_count(self, track: int) -> int:
        return self.tracks[track].frames

    def _valid(self, track: int) -> np.ndarray:
        return self.tracks[track].read("valid") > 0

    def __getitem__(self, index: int) -> Batch:
        tracks, starts = self._locate(index)
        frames, margin = self._labelled_frames(), self.context // 2
        # Transposed pitch classes come from the pitches, since a note that leaves the range is no longer labelled.
        name = "pitch" if self.augmentation else self.target
        hcqt = np.empty((len(tracks), frames + 2 * margin), FRAME_ROWS["hcqt"])
        labels = np.empty((len(tracks), frames), FRAME_ROWS[name])
        valid = np.ones((len(tracks), frames), FRAME_ROWS["valid"])  # a single frame is only drawn if it is valid
        for i, (track, start) in enumerate(zip(tracks.tolist(), starts.tolist(), strict=True)):
            mask = [("valid", start, valid[i])] if frames > 1 else []
            self.tracks[track].read_into(("hcqt", start - margin, hcqt[i]), (name, start, labels[i]), *mask)
        if self.augmentation:
            hcqt, labels = self.augmentation.apply(hcqt, labels, self._rng(index, 0), self.tracks[0].hop_samples)
            if self.target == "pitch_class":
                labels = fold_octaves(labels)
        if self.compress:
            hcqt = transforms.compress(hcqt)
        return Batch(hcqt, labels.astype(np.float32), valid.astype(bool), tracks, starts)


class Windows(_FeatureReader):
    """The paper's examples: `context` frames, with the labels of the middle one. An epoch has each valid frame once."""

    def __getitem__(self, index: int) -> Batch:
        batch = super().__getitem__(index)
        return Batch(batch.hcqt, batch.labels[:, 0], batch.valid[:, 0], batch.track, batch.frame)


@dataclass(eq=False, kw_only=True)
class Excerpts(_FeatureReader):
    """Stretches of `frames` labelled frames, with `context // 2` more frames of HCQT on either side.

    In order, they cover each valid frame once. Shuffled, each is also moved at random by up to half its length.
    """

    frames: int = 256
    batch_size: int = 8

    def _labelled_frames(self) -> int:
        return self.frames
