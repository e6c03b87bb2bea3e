"""Choose the tracks of a split from one or several built datasets, and keep held-out recordings out of it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.errors import DatasetError, listed
from scoreaudio.manifest import MANIFEST_NAME, read_manifest, shard_path
from scoreaudio.reader.origins import Origin, copies_among, works_among
from scoreaudio.reader.selection import Where, matching
from scoreaudio.reader.tracks import StoredTrack, check_target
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

    def select(
        self, split: str, target: str = "pitch_class", where: Where | None = None, *, audio: bool = False
    ) -> list[StoredTrack]:
        """The tracks of a split (or of "all") that match `where` and can give `target`. The log names the unfit.

        Recordings are held out by all tracks, whether those match or not. With `audio`, a track needs that in place
        of features.
        """
        if split not in (*SPLITS, "all"):
            raise DatasetError(f"unknown split {split!r}; choose {', '.join(SPLITS)} or all")
        check_target(target)
        tracks = [track for track in self.tracks if split in (track.split, "all")]
        if not tracks:
            present = listed_once(track.split for track in self.tracks) or "none"
            raise DatasetError(f"{self.name}: no track is in the split {split!r} (splits with tracks: {present})")
        if where:
            tracks = matching(tracks, where, self.tracks, f"{self.name}, split {split!r}")
        guarded = [track for track in self.tracks if track.split in _HELD_OUT_FROM.get(split, ())]
        guarded += self.held_out if split in _HELD_OUT_FROM else ()
        copies = copies_among([track.origin for track in tracks], [track.origin for track in guarded])
        unusable = {
            "built with --no-features": [track for track in tracks if not (audio or track.offsets)],
            "built without audio": [track for track in tracks if audio and not track.origin.audio_key],
            f"not fit for the target {target}": [track for track in tracks if target not in track.targets],
            "the same recording as a held-out track": [tracks[i] for i in copies],
        }
        reasons = [f"{why}: {listed_once(track.id for track in found)}" for why, found in unusable.items() if found]
        left_out = {track for found in unusable.values() for track in found}
        if len(left_out) == len(tracks):
            raise DatasetError(f"{self.name}: no track of the split {split!r} can be used ({'; '.join(reasons)})")
        for reason in reasons:
            _log.warning("Left out of the split %r, %s", split, reason)
        tracks = [track for track in tracks if track not in left_out]
        if not audio and len(hops := {track.hop_samples for track in tracks}) > 1:
            raise DatasetError(
                f"{self.name}: tracks with different hops ({listed_once(map(str, hops))}) cannot be mixed"
            )
        if split == "train":
            tested = [*self.held_out, *(track for track in self.tracks if track.split == "test")]
            warn_of_shared_works([track.origin for track in tracks], [track.origin for track in tested])
        return tracks


def warn_of_shared_works(origins: Iterable[Origin], others: Iterable[Origin]) -> None:
    if works := works_among(origins, others):
        _log.warning("Works in both training and test data: %s", listed_once(works))


def listed_once(names: Iterable[str]) -> str:
    return listed(sorted(set(names)), most=8)


def _tracks_in(folder: Path) -> Iterable[StoredTrack]:
    rows, built_ns = read_manifest(folder), (folder / MANIFEST_NAME).stat().st_mtime_ns
    if newer := [path.name for path in folder.glob("corrections/*.csv") if path.lstat().st_mtime_ns > built_ns]:
        _log.warning("%s: has corrections that count only once it is built again: %s", folder, listed_once(newer))
    for row in sorted(rows, key=lambda row: row.id):
        if row.status == "ok":
            track = StoredTrack.open(shard_path(folder, row.id))
            if track.split != row.split:
                raise DatasetError(
                    f"{folder / MANIFEST_NAME}: puts {row.id} in {row.split!r}, but its shard is in {track.split!r}; "
                    "set splits in pairs.csv or with --split, and build again"
                )
            yield track
