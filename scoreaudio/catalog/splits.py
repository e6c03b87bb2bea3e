"""Divide tracks among training, validation and test, so that no work or recording lies on two sides."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from scoreaudio.fingerprint import find_copies
from scoreaudio.score import Score
from scoreaudio.track import SPLITS, Reader, Track, files_of, work_key

HELD_OUT_SHARE = 0.1  # of the works, for validation and again for test


def assign_splits(
    tracks: Sequence[Track],
    sha256: Mapping[Path, str] | None = None,
    copies: Iterable[tuple[str, str]] = (),
    unbuilt: Collection[str] = (),
) -> list[Track]:
    """The tracks, each with a work and a split. Those that they name already are kept.

    Tracks stay together if they share a work's name, a score, notes or a recording. `sha256` has the checksums of
    their files, and `copies` has pairs of ids whose different files hold one recording. If only the `unbuilt` ids
    would train, the other works are drawn again without them; if only they were drawn for a held-out split, a training
    work stands in. The result depends on neither the order of the tracks nor the place of their files.
    """
    groups = _linked(tracks, sha256 or {}, copies)
    names = [_work_name(tracks, group, sha256 or {}) for group in groups]
    # A track without a split joins the most held-out one that its work already has.
    given = [max({tracks[i].split for i in group} & {*SPLITS}, key=SPLITS.index, default="") for group in groups]
    work_of = {i: name for group, name in zip(groups, names, strict=True) for i in group}
    fixed = {i: tracks[i].split or split for group, split in zip(groups, given, strict=True) for i in group}

    def draw(indices: Collection[int]) -> dict[str, str]:
        return split_works({work_of[i] for i in indices if not fixed[i]}, present={fixed[i] for i in indices})

    chosen = draw(fixed)
    built = [i for i, track in enumerate(tracks) if track.id not in unbuilt]
    if not any((fixed[i] or chosen[work_of[i]]) == "train" for i in built):
        chosen |= draw(built)
    trainers = {work_of[i] for i in built if not fixed[i] and chosen[work_of[i]] == "train"}
    held_out = {*fixed.values(), *(chosen[work_of[i]] for i in built if not fixed[i])} - {"train"}
    chosen |= split_works(trainers, present=held_out | {fixed[i] for i in built})
    return [
        track
        if track.work and track.split
        else replace(track, work=track.work or work_of[i], split=fixed[i] or chosen[work_of[i]])
        for i, track in enumerate(tracks)
    ]


def split_works(works: Iterable[str], present: Iterable[str] = ()) -> dict[str, str]:
    """A split for each work, drawn from its name, so that further works leave it in place as far as possible.

    Training gets a work first, then validation, then test. A held-out split that is `present` already gets no more.
    """
    draws = {work: int.from_bytes(hashlib.sha256(work.encode()).digest()[:6]) / 2**48 for work in works}
    present = set(present)
    splits = dict.fromkeys(draws, "train")
    spare = len(draws) - ("train" not in present)
    for split, luck in ("validation", draws), ("test", {work: 1 - draw for work, draw in draws.items()}):
        if split in present or spare <= 0:
            continue
        ranked = sorted((work for work in draws if splits[work] == "train"), key=luck.__getitem__)
        drawn = sum(luck[work] < HELD_OUT_SHARE for work in ranked)
        count = max(1, min(drawn, int(2 * HELD_OUT_SHARE * len(draws))))
        splits.update(dict.fromkeys(ranked[:count], split))
        spare -= count
    return splits


def copies_across_splits(splits: Mapping[str, str], fingerprints: Mapping[str, np.ndarray]) -> set[tuple[str, str]]:
    """Pairs of ids that hold the same recording but lie in different splits, the more held-out one first."""
    ids = [[name for name in fingerprints if splits[name] == split] for split in reversed(SPLITS)]
    return {
        (firsts[i], seconds[j])
        for firsts, seconds in combinations(ids, 2)
        for i, j in find_copies([fingerprints[name] for name in firsts], [fingerprints[name] for name in seconds])
    }


def copies_to_join(
    tracks: Sequence[Track], sha256: Mapping[Path, str], fingerprints: Mapping[str, np.ndarray]
) -> list[tuple[str, str]]:
    """The `copies` with which `assign_splits` leaves no recording on two sides, but for splits that were given."""
    copies: set[tuple[str, str]] = set()
    unbuilt = {track.id for track in tracks} - set(fingerprints)
    while True:
        splits = {track.id: track.split for track in assign_splits(tracks, sha256, copies, unbuilt)}
        if not (further := copies_across_splits(splits, fingerprints) - copies):
            return sorted(copies)
        copies |= further


def _content(path: Path, sha256: Mapping[Path, str]) -> str:
    return sha256.get(path, str(path))


def _own_files(source: object) -> tuple[Path, ...]:
    """Not those of a `Reader`, which may hold the labels of many works."""
    return () if isinstance(source, Reader) else files_of(source)


def _contents(source: object, sha256: Mapping[Path, str]) -> list[str]:
    return [source.sha256] if isinstance(source, Score) else [_content(path, sha256) for path in _own_files(source)]


def _work_name(tracks: Sequence[Track], group: list[int], sha256: Mapping[Path, str]) -> str:
    members = [tracks[i] for i in group]
    if names := [track.work for track in members if track.work]:
        return min(names)
    content = min(min(_contents(track.score or track.notes, sha256), default=track.id) for track in members)
    return f"work-{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def _linked(tracks: Sequence[Track], sha256: Mapping[Path, str], copies: Iterable[tuple[str, str]]) -> list[list[int]]:
    """The indices of the tracks, in groups that must stay together."""
    leader = list(range(len(tracks)))

    def find(i: int) -> int:
        while leader[i] != i:
            leader[i] = leader[leader[i]]
            i = leader[i]
        return i

    # One file may hold a whole concert. Its parts are separate works only if all of them say so.
    unnamed = {_content(path, sha256) for track in tracks if not track.work for path in track.audio}
    first_with: dict[Hashable, int] = {}
    index = {track.id: i for i, track in enumerate(tracks)}
    links = [(index[first], index[second]) for first, second in copies if first in index and second in index]
    links += _overlapping(tracks, sha256)
    for i, track in enumerate(tracks):
        marks: list[Hashable] = [*_contents(track.score, sha256), *_contents(track.notes, sha256)]
        marks += unnamed & {_content(path, sha256) for path in track.audio}
        marks.append(("work", work_key(track.work)) if track.work else None)
        marks += [path.parent / path.stem for path in _own_files(track.score)]  # other formats
        links += [(i, first_with.setdefault(mark, i)) for mark in marks if mark]
    for i, j in links:
        leader[find(i)] = find(j)
    groups = defaultdict(list)
    for i in range(len(tracks)):
        groups[find(i)].append(i)
    return list(groups.values())


def _overlapping(tracks: Sequence[Track], sha256: Mapping[Path, str]) -> Iterator[tuple[int, int]]:
    """Enough pairs of indices to connect all tracks that hold the same stretch of an audio file."""
    parts = defaultdict(list)
    for i, track in enumerate(tracks):
        cut = len(track.audio) == 1
        start_s, end_s = (track.start_s or 0.0, track.end_s or math.inf) if cut else (0.0, math.inf)
        for path in track.audio:
            parts[_content(path, sha256)].append((start_s, end_s, i))
    for spans in parts.values():
        reach_s, furthest = -math.inf, 0
        for start_s, end_s, i in sorted(spans):
            if start_s < reach_s:
                yield furthest, i
            if end_s > reach_s:
                reach_s, furthest = end_s, i
