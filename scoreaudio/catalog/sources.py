"""What can be built: a dataset's name, a table of pairs, a published zip, or tracks."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from scoreaudio.catalog.release_tracks import RecipeOptions, dataset_tracks
from scoreaudio.catalog.zips.layout import TRACK_COLUMNS
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.manifest import MANIFEST_COLUMNS
from scoreaudio.score import read_score
from scoreaudio.track import (
    ANNOTATION_ROLES,
    SPLITS,
    Reader,
    Track,
    column_name,
    column_names,
    files_of,
    first_id_fault,
    free_names,
)

Source = str | os.PathLike[str] | Iterable[Track]

_TAKEN_NAMES = (*MANIFEST_COLUMNS, *(name for name, _, _ in TRACK_COLUMNS))


def tracks_of(source: Source, folder: Path | None, options: RecipeOptions) -> tuple[list[Track], list[str]]:
    """The tracks, and warnings about their source."""
    if options.labels not in (None, "published", "aligned"):
        raise ScoreAudioError(f"labels must be published or aligned, not {options.labels!r}")
    if not isinstance(source, str | os.PathLike):
        _refuse(options, "a list of tracks", "labels", "split", "pedal", "own_copies")
        tracks = list(source)
    elif (path := Path(source)).suffix.lower() == ".zip":
        from scoreaudio.catalog.zips.tracks import zip_tracks

        _refuse(options, "a published zip", "labels", "split", "pedal")
        tracks = zip_tracks(path, folder, options.own_copies)
    elif folder is not None and not path.suffix:
        tracks = dataset_tracks(str(source), folder, options)
    elif folder is not None:
        raise DatasetError(f"{path}: a table of pairs takes no folder; its paths count from the table's own folder")
    elif path.suffix or path.is_file():
        from scoreaudio.catalog.pairs import read_pairs

        _refuse(options, "a table of pairs", "split", "pedal", "own_copies")
        tracks = read_pairs(path, options.labels)
    else:
        raise DatasetError(f"{source}: give a table of pairs, or a dataset's name and then its folder")
    _check(tracks)
    names = free_names(column_names(track.columns for track in tracks), _TAKEN_NAMES)
    warnings = [
        f"the column {given!r} is kept as {stored!r}, since that name is taken"
        for given, stored in names.items()
        if stored != column_name(given)
    ]
    return [_portable(_with_columns(track, names)) for track in tracks], warnings


def _with_columns(track: Track, names: dict[str, str]) -> Track:
    """With each of the dataset's own columns, as the manifest will give it back."""
    cells = {stored: track.columns.get(given) for given, stored in names.items()}
    return replace(track, columns={name: "" if cell is None else str(cell).strip() for name, cell in cells.items()})


def _portable(track: Track) -> Track:
    """With absolute paths, since workers and later readers may have another working folder, and no library's object."""
    changes: dict[str, Any] = {}
    for role in "audio", *ANNOTATION_ROLES:
        source = getattr(track, role)
        parts = source.files if isinstance(source, Reader) else source if isinstance(source, list | tuple) else [source]
        if source is None or all(isinstance(p, Path) and p.is_absolute() and ".." not in p.parts for p in parts):
            continue
        absolute = tuple(map(_absolute, files_of(source)))
        if isinstance(source, Reader):
            changes[role] = replace(source, files=absolute)
        elif role == "score" and len(absolute) < len(parts):
            changes[role] = read_score(source)
        else:
            changes[role] = absolute if isinstance(source, list | tuple) else absolute[0]
    return replace(track, **changes) if changes else track


def _absolute(file: Path | str) -> Path:
    """Without `..`. Links after the last one stay, since their names are those that the user knows."""
    parts = Path(file).absolute().parts
    known = max((index + 1 for index, part in enumerate(parts) if part == ".."), default=1)
    return Path(os.path.realpath(Path(*parts[:known])), *parts[known:])


def _refuse(options: RecipeOptions, kind: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) not in (None, {}):
            raise ScoreAudioError(f"the option {name.replace('_', ' ')} does not apply to {kind}")


def _check(tracks: list[Track]) -> None:
    if not tracks:
        raise DatasetError("there are no tracks to build")
    if found := first_id_fault(track.id for track in tracks):
        raise DatasetError(f"track {found[0] + 1}: {found[1]}")
    for track in tracks:
        if track.split not in (*SPLITS, "unused", ""):
            raise DatasetError(f"{track.id}: its split is {track.split!r}, not {', '.join(SPLITS)} or unused")
