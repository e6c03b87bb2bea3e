"""The tracks of a published zip, paired with a user's own audio."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.catalog.releases import find_release
from scoreaudio.catalog.zips.layout import BARS, CHORDS, KEYS, MASKED, NOTES, Kind, read_rows
from scoreaudio.catalog.zips.own_audio import find_audio
from scoreaudio.catalog.zips.package import Package, open_package
from scoreaudio.errors import DatasetError
from scoreaudio.records import BAR, SPAN
from scoreaudio.tables.notes import read_csv_notes
from scoreaudio.track import LabelSource, Reader, Track


def zip_tracks(
    zip_path: str | Path,
    audio_folder: str | Path | None = None,
    own_copies: Mapping[str, Sequence[Path]] | None = None,
) -> list[Track]:
    """The zip's tracks, once all of it is verified. Those whose audio is not found have none."""
    package = open_package(Path(zip_path))
    package.verify()
    if unknown := sorted(set(own_copies or ()) - set(package.entries)):
        raise DatasetError(f"{zip_path}: has no track {unknown[0]!r}")
    audio = find_audio(list(package.entries.values()), Path(audio_folder) if audio_folder else None, own_copies or {})
    released = set(filter(find_release, {entry.dataset for entry in package.entries.values()} - {""}))
    return [
        Track(
            id=id,
            dataset=entry.dataset,
            work=entry.work,
            version=entry.version,
            split=entry.split,
            audio=audio[id].files,
            own_copy=not audio[id].is_annotated,
            annotated_sha256=tuple(entry.audio_sha256),
            start_s=entry.audio_start_s or None,
            end_s=entry.audio_end_s,
            times_from_start=True,
            sample_count=entry.sample_count,
            label_source=LabelSource.PUBLISHED,
            notes=Reader(read_alignment, (package.path,), {"id": id}),
            as_released=entry.dataset in released
            and entry.label_source in (LabelSource.PUBLISHED, LabelSource.MEASURES),
            chords=Reader(read_chords, (package.path,), {"id": id}),
            keys=Reader(read_keys, (package.path,), {"id": id}),
            tuning_cents=entry.tuning_cents,
            targets=tuple(entry.targets),
            licence=entry.licence,
            citation=entry.citation,
            review=entry.review,
            columns=entry.columns,
        )
        for id, entry in package.entries.items()
    ]


def read_alignment(zip_path: Path, id: str) -> Alignment:
    package = open_package(zip_path)
    entry = package.entries[id]
    return Alignment(
        notes=read_csv_notes(zip_path / NOTES.member(id), data=package.read(NOTES.member(id))),
        bars=_rows(package, BARS, id, BAR),
        masked=_rows(package, MASKED, id, SPAN),
        transposition=entry.transposition,
        trust=entry.trust,
        repairs=tuple(entry.repairs),
    )


def read_chords(zip_path: Path, id: str) -> np.ndarray:
    return _rows(open_package(zip_path), CHORDS, id, SPAN)


def read_keys(zip_path: Path, id: str) -> np.ndarray:
    return _rows(open_package(zip_path), KEYS, id, SPAN)


def _rows(package: Package, kind: Kind, id: str, dtype: np.dtype) -> np.ndarray:
    member = kind.member(id)
    return (
        read_rows(package.path / member, package.read(member), kind, dtype) if member in package else np.zeros(0, dtype)
    )
