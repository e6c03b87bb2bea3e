"""Which tracks fit the chord models, which tune them and which test them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scoreaudio.errors import DatasetError
from scoreaudio.fingerprint import find_copies
from scoreaudio.harmony.corpus import ChordTrack, Corpus
from scoreaudio.track import SPLITS as SHARD_SPLITS

SPLITS = ("neither", "song", "built")
_GROUPS = 3  # of works, and of performances
_WORKS_PER_VALIDATION_WORK = 4


@dataclass(frozen=True)
class Fold:
    """Indices into one list of tracks."""

    train: list[int]
    validation: list[int]
    test: list[int]


def folds_within(corpus: Corpus, split: str | None) -> tuple[str, list[Fold]]:
    """The split that was used, and its folds. Without a choice that is "neither" if the tracks allow it, else "song".

    "neither" and "song" test every track once. "built" is the one fold that the shards name.
    """
    tracks = corpus.tracks
    if split == "built":
        parts = [[i for i, track in enumerate(tracks) if track.shard.split == name] for name in SHARD_SPLITS]
        if not all(parts):
            raise DatasetError(f"{corpus.folder}: no track with chords is in the {SHARD_SPLITS[parts.index([])]} split")
        return split, [Fold(*parts)]
    copies = _copies(tracks, tracks)
    for name in [split] if split else ["neither", "song"]:
        versions = [track.shard.version for track in tracks]
        version_groups = _groups(versions) if name == "neither" else [set(versions)]
        folds = []
        for works in _groups(track.work for track in tracks):
            for group in version_groups:
                test = [i for i, track in enumerate(tracks) if track.work in works and versions[i] in group]
                barred = {second for first, second in copies if tracks[first].work in works}
                barred |= {i for i, version in enumerate(versions) if name == "neither" and version in group}
                rest = [i for i, track in enumerate(tracks) if track.work not in works and i not in barred]
                if test:
                    folds.append(held_out(tracks, rest, test))
        if all(fold.train for fold in folds):
            return name, folds
    needs = "three works, each in two performances" if split == "neither" else "three works"
    raise DatasetError(f"{corpus.folder}: too few tracks have chords; cross-validation needs at least {needs}")


def fold_across(train: Corpus, test: Corpus) -> Fold:
    """For the list `test.tracks + train.tracks`. Works and recordings that both have are only tested."""
    tracks, works = test.tracks + train.tracks, {track.work for track in test.tracks}
    barred = {second for _, second in _copies(test.tracks, train.tracks)}
    rest = [len(test.tracks) + i for i, track in enumerate(train.tracks) if track.work not in works and i not in barred]
    fold = held_out(tracks, rest, list(range(len(test.tracks))))
    if not fold.train:
        raise DatasetError(f"{train.folder}: has fewer than two works with chords that {test.folder} does not have too")
    return fold


def held_out(tracks: Sequence[ChordTrack], rest: Sequence[int], test: list[int]) -> Fold:
    """Every fourth work of `rest` validates, and the others train."""
    validating = set(sorted({tracks[i].work for i in rest})[::_WORKS_PER_VALIDATION_WORK])
    validation = [i for i in rest if tracks[i].work in validating]
    return Fold([i for i in rest if tracks[i].work not in validating], validation, test)


def _groups(names: Iterable[str]) -> list[set[str]]:
    ordered = sorted(set(names))
    return [set(ordered[first::_GROUPS]) for first in range(_GROUPS)]


def _copies(firsts: Sequence[ChordTrack], seconds: Sequence[ChordTrack]) -> set[tuple[int, int]]:
    return find_copies(*([track.shard.fingerprint for track in tracks] for tracks in (firsts, seconds)))
