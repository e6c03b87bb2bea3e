"""Readers: sequences of batches, in which batch `i` depends on nothing but the settings, the epoch and `i`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.labels import fold_octaves
from scoreaudio.reader import transforms
from scoreaudio.reader.corpus import Corpus, Folders
from scoreaudio.reader.order import Examples, Permutation
from scoreaudio.reader.ranks import Share
from scoreaudio.reader.selection import Where
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.reader.transforms import Augmentation
from scoreaudio.shard import FRAME_ROWS


class Batch(NamedTuple):
    hcqt: np.ndarray  # (examples, frames with context, 216, 5): float32 if compressed or augmented, else float16
    labels: np.ndarray  # float32, (examples, 12 or 72) for windows, (examples, frames, 12 or 72) for excerpts
    valid: np.ndarray  # bool, the shape of `labels` without its last axis
    track: np.ndarray  # (examples,), indices into the reader's `tracks`
    frame: np.ndarray  # (examples,), the first labelled frame


@dataclass(eq=False)
class _Reader:
    source: Corpus | Folders
    _: KW_ONLY
    split: str = "train"
    where: Where | None = None  # such as {"composer": "Bach"}
    target: str = "pitch_class"
    context: int = 75  # frames around a labelled one, itself included
    batch_size: int = 25
    shuffle: bool | None = None  # None: in the training split only
    seed: int = 0
    mix: bool = False  # equal parts from each folder
    augmentation: Augmentation | None = None
    compress: bool = True
    rank: int | None = None  # None: from RANK and WORLD_SIZE, which torchrun sets
    world_size: int | None = None

    def __post_init__(self) -> None:
        if self.context < 1 or self.context % 2 == 0:
            raise DatasetError(f"the context must be an odd number of frames, not {self.context}")
        if min(self.batch_size, self._labelled_frames()) < 1 or self.seed < 0:
            raise DatasetError("a batch needs at least one example and one frame, and the seed cannot be negative")
        self._shuffle = self.split == "train" if self.shuffle is None else self.shuffle

        corpus = Corpus.open(self.source)
        self.tracks: list[StoredTrack] = corpus.select(self.split, self.target, self.where)
        members: dict[object, list[int]] = {}
        for i, track in enumerate(self.tracks):
            members.setdefault(track.path.parent if self.mix else None, []).append(i)
        parts = (Examples((i, self._usable(self.tracks[i])) for i in indices) for indices in members.values())
        self._parts = [part for part in parts if len(part)]
        count = len(self._parts) * min(map(len, self._parts), default=0)
        self._share = Share(count, self.batch_size, self.rank, self.world_size, training=self.split == "train")
        if not count or (self.split == "train" and not self._share):
            raise DatasetError(f"{corpus.name}: the split {self.split!r} has too few valid frames")
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Choose another order, other augmentations and, when mixing, another sample of the larger datasets."""
        self._share.notice_sampler()  # Accelerate calls this before its workers get their copies
        self._epoch = epoch
        self._orders = [Permutation(len(part), (self.seed, epoch, i)) for i, part in enumerate(self._parts)]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"where": None}  # it has done its work, and a lambda in it cannot be sent to a worker

    def __len__(self) -> int:
        self._share.notice_sampler()
        return len(self._share)

    def __iter__(self) -> Iterator[Batch]:
        return (self[i] for i in range(len(self)))

    def _labelled_frames(self) -> int:
        return 1

    def _usable(self, track: StoredTrack) -> np.ndarray:
        """For each stretch of an example's length, whether it has a valid frame."""
        size = self._labelled_frames()
        return track.read("valid", 0, track.frames + -track.frames % size).reshape(-1, size).max(axis=1) > 0

    def _locate(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The track and the first labelled frame of each example in a batch."""
        _, _, positions = self._share.batch(index)
        turns, parts = np.divmod(positions, len(self._parts))
        tracks, places = np.empty_like(turns), np.empty_like(turns)
        share = min(map(len, self._parts))
        for i, (part, order) in enumerate(zip(self._parts, self._orders, strict=True)):
            own = parts == i
            if self._shuffle:
                numbers = np.array([order[turn] for turn in turns[own].tolist()], int)
            else:
                numbers = turns[own] * len(part) // share
            tracks[own], places[own] = part.locate(numbers)
        return tracks, places * self._labelled_frames()

    def _rng(self, index: int, purpose: int) -> np.random.Generator:
        rank, step, _ = self._share.batch(index)
        return np.random.default_rng([self.seed, self._epoch, rank, step, purpose])

    def _read(self, index: int, tracks: np.ndarray, starts: np.ndarray) -> Batch:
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

    def __getitem__(self, index: int) -> Batch:
        return self._read(index, *self._locate(index))


class Windows(_Reader):
    """The paper's examples: `context` frames, with the labels of the middle one. An epoch has each valid frame once."""

    def __getitem__(self, index: int) -> Batch:
        batch = super().__getitem__(index)
        return Batch(batch.hcqt, batch.labels[:, 0], batch.valid[:, 0], batch.track, batch.frame)


@dataclass(eq=False, kw_only=True)
class Excerpts(_Reader):
    """Stretches of `frames` labelled frames, with `context // 2` more frames of HCQT on either side.

    In order, they cover each valid frame once. Shuffled, each is also moved at random by up to half its length.
    """

    frames: int = 256
    batch_size: int = 8

    def _labelled_frames(self) -> int:
        return self.frames

    def __getitem__(self, index: int) -> Batch:
        tracks, starts = self._locate(index)
        if self._shuffle:
            moves = self._rng(index, 1).integers(self.frames, size=len(starts)) - self.frames // 2
            starts = np.clip(starts + moves, 0, [max(0, self.tracks[i].frames - self.frames) for i in tracks])
        return self._read(index, tracks, starts)
