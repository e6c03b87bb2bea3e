"""Choose the tracks of a split from one or several built datasets, and keep held-out recordings out of it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.errors import DatasetError, listed
from scoreaudio.fingerprint import find_copies
from scoreaudio.manifest import MANIFEST_NAME, read_manifest, shard_path
from scoreaudio.reader.tracks import TARGET_SIZES, Origin, StoredTrack
from scoreaudio.track import SPLITS

Folders = Path | str | Sequence[Path | str]

_HELD_OUT_FROM = {"train": ("validation", "test"), "validation": ("test",)}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """The tracks of some built datasets. Open it once to make several readers from it."""

    folders: tuple[Path, ...]
    tracks: tuple[StoredTrack, ...]
    held_out: tuple[StoredTrack, ...] = ()  # never read, and kept out of training and validation like test tracks

    @classmethod
    def open(cls, source: "Corpus | Folders") -> "Corpus":
        if isinstance(source, Corpus):
            return source
        given = [source] if isinstance(source, Path | str) else source
        folders = tuple({Path(folder).resolve(): Path(folder) for folder in given}.values())
        return cls(folders, tuple(track for folder in folders for track in _tracks_in(folder)))

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.folders))

    def select(self, split: str, target: str = "pitch_class") -> list[StoredTrack]:
        """The tracks of a split (or of "all") that can give `target`. Those left out are named in the log."""
        if split not in (*SPLITS, "all"):
            raise DatasetError(f"unknown split {split!r}; choose {', '.join(SPLITS)} or all")
        if target not in TARGET_SIZES:
            raise DatasetError(f"unknown target {target!r}; choose {' or '.join(TARGET_SIZES)}")
        tracks = [track for track in self.tracks if split in (track.split, "all")]
        if not tracks:
            present = listed_once(track.split for track in self.tracks) or "none"
            raise DatasetError(f"{self.name}: no track is in the split {split!r} (splits with tracks: {present})")
        guarded = [track for track in self.tracks if track.split in _HELD_OUT_FROM.get(split, ())]
        guarded += self.held_out if split in _HELD_OUT_FROM else ()
        copies = copies_among([track.origin for track in tracks], [track.origin for track in guarded])
        unusable = {
            "built with --no-features": [track for track in tracks if not track.offsets],
            f"not fit for the target {target}": [track for track in tracks if target not in track.targets],
            "the same recording as a held-out track": [tracks[i] for i in sorted(copies)],
        }
        reasons = [f"{why}: {listed_once(track.id for track in found)}" for why, found in unusable.items() if found]
        left_out = {track for found in unusable.values() for track in found}
        if len(left_out) == len(tracks):
            raise DatasetError(f"{self.name}: no track of the split {split!r} can be used ({'; '.join(reasons)})")
        for reason in reasons:
            _log.warning("Left out of the split %r, %s", split, reason)
        tracks = [track for track in tracks if track not in left_out]
        if len(hops := {track.hop_samples for track in tracks}) > 1:
            raise DatasetError(
                f"{self.name}: tracks with different hops ({listed_once(map(str, hops))}) cannot be mixed"
            )
        if split == "train" and (works := self.works_shared_with_test(tracks)):
            _log.warning("Works in both training and test data: %s", listed_once(works))
        return tracks

    def works_shared_with_test(self, tracks: Iterable[StoredTrack]) -> list[str]:
        tested = [*self.held_out, *(track for track in self.tracks if track.split == "test")]
        keys = {work_key(track.origin) for track in tested} - {""}
        return sorted({track.origin.work for track in tracks if work_key(track.origin) in keys})


def copies_among(origins: Sequence[Origin], others: Sequence[Origin]) -> set[int]:
    """The indices of the `origins` that share a recording with any of the `others`."""
    keys = {other.audio_key for other in others} - {""}
    pairs = find_copies([other.fingerprint for other in others], [origin.fingerprint for origin in origins])
    return {i for _, i in pairs} | {i for i, origin in enumerate(origins) if origin.audio_key in keys}


def work_key(origin: Origin) -> str:
    return " ".join(origin.work.casefold().split())


def listed_once(names: Iterable[str]) -> str:
    return listed(sorted(set(names)), most=8)


def _tracks_in(folder: Path) -> Iterable[StoredTrack]:
    for row in sorted(read_manifest(folder), key=lambda row: row.id):
        if row.status == "ok":
            track = StoredTrack.open(shard_path(folder, row.id))
            if track.split != row.split:
                raise DatasetError(
                    f"{folder / MANIFEST_NAME}: puts {row.id} in {row.split!r}, but its shard is in {track.split!r}; "
                    "set splits in pairs.csv or with --split, and build again"
                )
            yield track
