"""What `data_manifests/<name>.toml` says about a release: its files, terms, tracks and splits."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scoreaudio import data_manifests
from scoreaudio.catalog.audio_folders import LOSSLESS_SUFFIXES, recordings_in
from scoreaudio.errors import DatasetError, check_format_version
from scoreaudio.track import Track

FORMAT_VERSION = 1
_HIDDEN = re.compile(r"\.|__MACOSX$")
_PARTS = ("test", "validation", "unused", "train")  # a track goes to the first whose rule it meets


@dataclass(frozen=True)
class Download:
    url: str
    size_bytes: int
    md5: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True, kw_only=True)
class Release:
    """One manifest. docs/datasets.md describes the keys."""

    name: str
    title: str
    licence: str
    citation: str
    labels: Sequence[str]
    annotation_folder: str
    audio_folders: Sequence[str]
    splits: Mapping[str, Mapping[str, Mapping[str, Sequence[str]]]]
    url: str = ""
    creators: Sequence[str] = ()
    year: int = 0
    also_called: Sequence[str] = ()
    downloads: Sequence[Download] = ()
    works: Sequence[str] = ()
    versions: Sequence[str] = ()
    tracks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    audio_licences: Mapping[str, str] = field(default_factory=dict)
    keep_works_whole: bool = False
    has_pedal: bool = False

    def entries(self) -> dict[str, Sequence[str]]:
        """The work and version of each track id."""
        grid = {f"{work}_{version}": (work, version) for work in self.works for version in self.versions}
        return {**grid, **self.tracks}

    def has_free_audio(self, version: str) -> bool:
        return not self.audio_licences or version in self.audio_licences

    def is_released(self, version: str, audio: Path) -> bool:
        """Whether a file in the release's audio folder has the annotated samples, and is not a user's own copy."""
        return self.has_free_audio(version) and audio.suffix.lower() in LOSSLESS_SUFFIXES

    @property
    def size_text(self) -> str:
        return f"{sum(download.size_bytes for download in self.downloads) / 1e9:.1f} GB"

    def roots_in(self, folder: Path) -> list[Path]:
        """Where the release lies: in `folder`, or in a folder that its archive or a user has added, or both."""
        for pattern in ("", "*/", "*/*/"):
            found = (path.parent for path in folder.glob(pattern + self.annotation_folder) if path.is_dir())
            if roots := [root for root in found if not any(map(_HIDDEN.match, root.relative_to(folder).parts))]:
                return sorted(roots)
        return []

    def recordings(self, root: Path) -> dict[str, Path]:
        """Files, or folders of CD tracks, by track id. The first audio folder that has a track is taken."""
        folders = (root / name for name in reversed(self.audio_folders))
        return {id: path for folder in folders for id, path in recordings_in(folder).items()}

    def bare_tracks(self, split: str | None = None) -> list[Track]:
        """All tracks with their work, version, split and terms, but no files. The first split is the default."""
        rules = self.splits[self._split_name(split)]
        entries = self.entries()
        parts = {id: _part(rules, id, work, version) for id, (work, version) in entries.items()}
        held_out = {
            whole_work(entries[id][0]): part
            for part in ("validation", "test")
            for id in entries
            if self.keep_works_whole and parts[id] == part
        }
        tracks = []
        for id, (work, version) in entries.items():
            side = held_out.get(whole_work(work), parts[id])
            leaks = parts[id] not in (side, "unused")
            tracks.append(
                Track(
                    id=id,
                    dataset=self.name,
                    work=work,
                    version=version,
                    split="unused" if leaks else parts[id],
                    repairs=(f"Left out of the {parts[id]} set: {whole_work(work)} is in the {side} set.",) * leaks,
                    licence=self._licence_of(version),
                    citation=self.citation,
                )
            )
        return tracks

    def _split_name(self, wanted: str | None) -> str:
        for name in self.splits:
            if wanted is None or name.casefold() == wanted.casefold():
                return name
        raise DatasetError(f"{self.name} has no split {wanted!r}; it has {', '.join(self.splits)}")

    def _licence_of(self, version: str) -> str:
        if not self.audio_licences:
            return self.licence
        return f"{self.licence}; audio: {self.audio_licences.get(version, 'commercial, not to be passed on')}"


def whole_work(work: str) -> str:
    """The composition or cycle that a movement belongs to: `Beethoven_Op109-02` gives `Beethoven_Op109`."""
    return re.sub(r"-\d+$", "", work)


def _part(rules: Mapping[str, Mapping[str, Sequence[str]]], id: str, work: str, version: str) -> str:
    names = {"tracks": {id}, "works": {work, whole_work(work)}, "versions": {version}}
    for part in _PARTS:
        if part in rules and all(names[key].intersection(listed) for key, listed in rules[part].items()):
            return part
    return "unused"


def datasets() -> list[Release]:
    """The datasets that `download` and `build` know, with their files, terms, tracks and splits."""
    return [_read_manifest(path) for path in _manifest_paths().values()]


def find_release(name: str) -> Release | None:
    """The release that goes by this name, in any letter case."""
    name = name.casefold()
    if path := _manifest_paths().get(name):
        return _read_manifest(path)
    return next((release for release in datasets() if name in release.also_called), None)


def read_release(name: str) -> Release:
    if release := find_release(name):
        return release
    raise DatasetError(f"There is no dataset {name!r}; the datasets are {', '.join(_manifest_paths())}")


def _manifest_paths() -> dict[str, Path]:
    return {path.stem: path for folder in data_manifests.__path__ for path in sorted(Path(folder).glob("*.toml"))}


def _read_manifest(path: Path) -> Release:
    try:
        keys: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8"))
        check_format_version(path, keys.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
        downloads = [Download(**download) for download in keys.pop("downloads", ())]
        return Release(name=path.stem, downloads=downloads, **keys)
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise DatasetError(f"{path}: not a dataset manifest: {error}") from error
