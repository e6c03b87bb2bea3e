"""What all readers share: a sequence of batches, in which batch `i` depends only on the settings, the epoch and `i`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.reader.corpus import Corpus, Folders
from scoreaudio.reader.order import Examples, Permutation
from scoreaudio.reader.ranks import Share
from scoreaudio.reader.selection import Where
from scoreaudio.reader.tracks import StoredTrack

_Batch = TypeVar("_Batch")


@dataclass(eq=False)
class Reader(ABC, Generic[_Batch]):
    """Tracks are cut into stretches of an example's length, and an epoch has each that holds a valid frame."""

    source: Corpus | Folders
    _: KW_ONLY
    split: str = "train"
    where: Where | None = None  # such as {"composer": "Bach"}
    batch_size: int = 25
    shuffle: bool | None = None  # None: in the training split only
    seed: int = 0
    mix: bool = False  # equal parts from each folder
    rank: int | None = None  # None: from RANK and WORLD_SIZE, which torchrun sets
    world_size: int | None = None

    def __post_init__(self) -> None:
        if min(self.batch_size, self._labelled_frames()) < 1 or self.seed < 0:
            raise DatasetError("a batch needs at least one example and one frame, and the seed cannot be negative")
        self._shuffle = self.split == "train" if self.shuffle is None else self.shuffle

        corpus = Corpus.open(self.source)
        self.tracks: list[StoredTrack] = self._open(corpus)
        members: dict[object, list[int]] = {}
        for i, track in enumerate(self.tracks):
            members.setdefault(track.path.parent if self.mix else None, []).append(i)
        parts = (Examples((i, self._usable(i)) for i in indices) for indices in members.values())
        self._parts = [part for part in parts if len(part)]
        count = len(self._parts) * min(map(len, self._parts), default=0)
        self._share = Share(count, self.batch_size, self.rank, self.world_size, training=self.split == "train")
        if not count or (self.split == "train" and not self._share):
            raise DatasetError(f"{corpus.name}: the split {self.split!r} has too few valid frames")
        self.set_epoch(0)

    @abstractmethod
    def _open(self, corpus: Corpus) -> list[StoredTrack]:
        """Choose the tracks, and get ready to read them."""

    @abstractmethod
    def _frame_count(self, track: int) -> int: ...

    @abstractmethod
    def _valid(self, track: int) -> np.ndarray:
        """A flag for each of the track's frames."""

    @abstractmethod
    def __getitem__(self, index: int) -> _Batch: ...

    def _labelled_frames(self) -> int:
        return 1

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

    def __iter__(self) -> Iterator[_Batch]:
        return (self[i] for i in range(len(self)))

    def _usable(self, track: int) -> np.ndarray:
        """For each stretch of an example's length, whether it has a valid frame."""
        size, valid = self._labelled_frames(), self._valid(track)
        return np.r_[valid, np.zeros(-len(valid) % size, bool)].reshape(-1, size).any(axis=1)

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
        starts = places * (size := self._labelled_frames())
        if self._shuffle and size > 1:
            moves = self._rng(index, 1).integers(size, size=len(starts)) - size // 2
            starts = np.clip(starts + moves, 0, [max(0, self._frame_count(i) - size) for i in tracks])
        return tracks, starts

    def _rng(self, index: int, purpose: int) -> np.random.Generator:
        rank, step, _ = self._share.batch(index)
        return np.random.default_rng([self.seed, self._epoch, rank, step, purpose])
