"""Find the recordings of a published zip's tracks in a user's folder."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from scoreaudio.catalog.audio_folders import files_to_play, named_files, recordings_in
from scoreaudio.catalog.releases import find_release
from scoreaudio.catalog.zips.layout import Entry
from scoreaudio.errors import DatasetError
from scoreaudio.files import sha256_of


@dataclass(frozen=True)
class Audio:
    files: tuple[Path, ...] = ()
    is_annotated: bool = False  # known to be the annotated copy, although the zip has no checksum for it


def find_audio(
    entries: Sequence[Entry], folder: Path | None, own_copies: Mapping[str, Sequence[Path]]
) -> dict[str, Audio]:
    if folder and not folder.is_dir():
        raise DatasetError(f"{folder}: no such folder")
    search = _Search(folder, entries) if folder else None
    found = {id: Audio(named_files(paths)) for id, paths in own_copies.items()}
    return {entry.id: found.get(entry.id) or (search.find(entry) if search else Audio()) for entry in entries}


class _Search:
    """Names count only directly in the folder and in a release's audio folders. Further down, releases keep
    unedited or synthesised audio under the same names, so a file there must have the published checksum."""

    def __init__(self, folder: Path, entries: Sequence[Entry]) -> None:
        self._folder = folder
        self._at_top = recordings_in(folder)
        self._sha256_of = cache(sha256_of)
        self._releases = {name: find_release(name) for name in {entry.dataset for entry in entries} if name}
        self._in_release = {
            name: release.recordings(root)
            for name, release in self._releases.items()
            if release
            for root in release.roots_in(folder)[:1] or [folder]
        }
        files = {pair for entry in entries for pair in zip(entry.audio_names, entry.audio_sha256, strict=False)}
        self._files_with_stem = Counter(Path(name).stem for name, _ in files)

    def find(self, entry: Entry) -> Audio:
        path = self._at_top.get(entry.id) or self._in_release.get(entry.dataset, {}).get(entry.id)
        stems = [Path(name).stem for name in entry.audio_names]
        if path and path.is_dir() and stems and set(stems) <= set(inside := recordings_in(path)):
            return Audio(tuple(inside[stem] for stem in stems))
        if path and (files := files_to_play(path)):
            release = self._releases.get(entry.dataset)
            return Audio(files, bool(release and release.is_released(entry.version, path) and not entry.audio_sha256))
        if stems and all(self._files_with_stem[stem] == 1 and stem in self._at_top for stem in stems):
            return Audio(tuple(file for stem in stems for file in files_to_play(self._at_top[stem])))
        return Audio(self._with_checksums(entry))

    def _with_checksums(self, entry: Entry) -> tuple[Path, ...]:
        files = []
        for name, sha256 in zip(entry.audio_names, entry.audio_sha256, strict=False):
            same = (path for path in self._below[name] if path.is_file() and self._sha256_of(path) == sha256)
            if not (file := next(same, None)):
                return ()
            files.append(file)
        return tuple(files)

    @cached_property
    def _below(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for path in sorted(self._folder.rglob("*")):
            paths[path.name].append(path)
        return paths
