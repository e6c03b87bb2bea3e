"""Which tracks fit the chord models, which tune them and which test them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scoreaudio.errors import DatasetError
from scoreaudio.harmony.dataset import ChordDataset, ChordTrack
from scoreaudio.reader.origins import same_recordings
from scoreaudio.track import SPLITS, spelled_alike

FOLD_SCHEMES = ("neither", "song", "built")
_GROUPS = 3  # of works, and of performances
_WORKS_PER_VALIDATION_WORK = 4


@dataclass(frozen=True)
class Fold:
    """Indices into one list of tracks."""

    train: list[int]
    validation: list[int]
    test: list[int]


def folds_within(dataset: ChordDataset, split: str | None) -> tuple[str, list[Fold]]:
    """The split that was used, and its folds. Without a choice that is "neither" if the tracks allow it, else "song".

    "neither" and "song" test every track once. "built" is the one fold that the shards name.
    """
    tracks = dataset.tracks
    if split == "built":
        parts = [[i for i, track in enumerate(tracks) if track.shard.split == name] for name in SPLITS]
        if not all(parts):
            raise DatasetError(f"{dataset.folder}: no track with chords is in the {SPLITS[parts.index([])]} split")
        return split, [Fold(*parts)]
    copies, works, versions = _copies(tracks, tracks), _works(tracks), [track.shard.version for track in tracks]
    for name in [split] if split else ["neither", "song"]:
        folds = []
        for tested_works in _groups(works):
            for tested_versions in _groups(versions) if name == "neither" else [set(versions)]:
                test = [i for i, work in enumerate(works) if work in tested_works and versions[i] in tested_versions]
                barred = {second for first, second in copies if works[first] in tested_works}
                barred |= {i for i, version in enumerate(versions) if name == "neither" and version in tested_versions}
                rest = [i for i, work in enumerate(works) if work not in tested_works and i not in barred]
                if test:
                    folds.append(held_out(tracks, rest, test))
        if all(fold.train for fold in folds):
            return name, folds
    needs = "three works, each in two performances" if split == "neither" else "three works"
    raise DatasetError(f"{dataset.folder}: too few tracks have chords; cross-validation needs at least {needs}")


def fold_across(train: ChordDataset, test: ChordDataset) -> Fold:
    """For the list `test.tracks + train.tracks`. Works and recordings that both have are only tested."""
    tracks, count = test.tracks + train.tracks, len(test.tracks)
    works, barred = _works(tracks), {count + second for _, second in _copies(test.tracks, train.tracks)}
    rest = [i for i, work in enumerate(works) if work not in works[:count] and i not in barred]
    fold = held_out(tracks, rest, list(range(count)))
    if not fold.train:
        raise DatasetError(f"{train.folder}: has fewer than two works with chords that {test.folder} does not have too")
    return fold


def held_out(tracks: Sequence[ChordTrack], rest: Sequence[int], test: list[int]) -> Fold:
    """Every fourth work of `rest` validates, and the others train."""
    works = _works(tracks)
    validating = set(sorted({works[i] for i in rest})[::_WORKS_PER_VALIDATION_WORK])
    return Fold([i for i in rest if works[i] not in validating], [i for i in rest if works[i] in validating], test)


def _works(tracks: Sequence[ChordTrack]) -> list[str]:
    return spelled_alike([(track.shard.work or track.shard.id).casefold() for track in tracks])


def _groups(names: Iterable[str]) -> list[set[str]]:
    ordered = sorted(set(names))
    return [set(ordered[first::_GROUPS]) for first in range(_GROUPS)]


def _copies(firsts: Sequence[ChordTrack], seconds: Sequence[ChordTrack]) -> set[tuple[int, int]]:
    return same_recordings([track.origin for track in firsts], [track.origin for track in seconds])
