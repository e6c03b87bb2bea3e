"""From a dataset's name and folder to its tracks: the steps that all recipes share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from scoreaudio.catalog.audio_folders import files_to_play, named_files
from scoreaudio.catalog.releases import Release, read_release
from scoreaudio.errors import DatasetError
from scoreaudio.track import LabelSource, Reader, Track, files_of


@dataclass(frozen=True, kw_only=True)
class RecipeOptions:
    """A user's choices for a dataset. None leaves the choice to the dataset."""

    labels: str | None = None  # "published" or "aligned"
    split: str | None = None  # one of the manifest's splits
    pedal: bool | None = None  # whether notes last while the sustain pedal holds them
    own_copies: Mapping[str, Sequence[Path]] | None = None  # files or folders, by track id
    features: bool = True


def dataset_tracks(name: str, folder: str | Path, options: RecipeOptions | None = None) -> list[Track]:
    """Every track of a release that lies in `folder`, also those whose files are absent."""
    release, options = read_release(name), options or RecipeOptions()
    _check_options(release, options)
    root = _only_root(release, Path(folder))
    tracks = _with_audio(release, release.bare_tracks(options.split), root, options.own_copies or {})
    recipe = import_module(f"scoreaudio.recipes.{release.name}")
    return [_with_labels(track, release, options) for track in recipe.describe(tracks, root, options)]


def _check_options(release: Release, options: RecipeOptions) -> None:
    if options.labels not in (None, *release.labels):
        raise DatasetError(f"{release.name} has no {options.labels} labels, only {' and '.join(release.labels)} ones")
    if options.pedal and not release.has_pedal:
        raise DatasetError(f"{release.name} does not record the sustain pedal")
    ids = release.entries()
    for id in options.own_copies or {}:
        if id not in ids:
            nearest = get_close_matches(id, ids, n=1, cutoff=0)[0]
            raise DatasetError(f"{release.name} has no track {id!r}; the nearest is {nearest}")


def _only_root(release: Release, folder: Path) -> Path:
    if not folder.is_dir():
        raise DatasetError(f"{folder}: no such folder. `scoreaudio download {release.name} {folder}` fetches the data")
    roots = release.roots_in(folder)
    if len(roots) > 1:
        raise DatasetError(
            f"{folder}: holds several releases ({', '.join(str(root.relative_to(folder)) for root in roots)}); name one"
        )
    if not roots:
        raise DatasetError(f"{folder}: not the {release.title}, since it has no folder {release.annotation_folder}")
    return roots[0]


def _with_audio(
    release: Release, tracks: list[Track], root: Path, own_copies: Mapping[str, Sequence[Path]]
) -> list[Track]:
    in_release = release.recordings(root)

    def with_audio(track: Track) -> Track:
        if track.id in own_copies:
            return replace(track, audio=named_files(own_copies[track.id]), own_copy=True)
        if (path := in_release.get(track.id)) and (files := files_to_play(path)):
            return replace(track, audio=files, own_copy=not release.is_released(track.version, path))
        return track

    return [with_audio(track) for track in tracks]


def _with_labels(track: Track, release: Release, options: RecipeOptions) -> Track:
    """Choose the best source of labels that the files at hand allow, and drop the inputs that it does not use."""
    score, notes, measures, chords, keys = map(
        _present, (track.score, track.notes, track.measures, track.chords, track.keys)
    )
    listening = LabelSource.ALIGNED if track.score else LabelSource.REFINED
    possible = {
        LabelSource.ALIGNED: score and track.audio,
        LabelSource.REFINED: notes and track.audio,
        LabelSource.PUBLISHED: notes,
        LabelSource.MEASURES: score and measures,
    }
    if options.labels == "aligned":
        choices = [listening]
    elif (options.labels or release.labels[0]) == "aligned":
        choices = [listening, LabelSource.PUBLISHED, LabelSource.MEASURES]
    else:
        choices = [LabelSource.PUBLISHED] + [LabelSource.MEASURES] * (track.notes is None)
    source = next((source for source in choices if possible[source]), None)

    if source is None:
        if track.audio:  # the build then fails on this track, naming the file that it lacks
            return replace(track, label_source=choices[0] if track.notes or listening in choices else choices[-1])
        reason = "" if options.features or options.labels == "aligned" else "no usable annotations"
        return replace(track, label_source=listening, skip_reason=reason)

    uses_score = source in (LabelSource.ALIGNED, LabelSource.MEASURES)
    wanted = {"measure": track.measures, "chord": track.chords, "key": track.keys}
    if track.audio and listening in choices:
        wanted["score"] = track.score
    absent = [kind for kind, file in wanted.items() if file and not _present(file)]
    return replace(
        track,
        label_source=source,
        as_released=True,
        own_copy=track.own_copy and any([notes, measures, chords, keys]),  # a score alone has no times to shift
        score=score if uses_score else None,
        notes=notes if track.own_copy or not uses_score else None,  # a copy is fitted by the notes
        measures=measures,
        chords=chords,
        keys=keys,
        repairs=(*track.repairs, *(f"Built without the {kind} file, which is missing." for kind in absent)),
    )


def _present(source: Path | Reader | None) -> Path | Reader | None:
    return source if all(file.is_file() for file in files_of(source)) else None
