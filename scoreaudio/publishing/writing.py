"""Write a built dataset's annotations as a zip. The bytes depend on the shards' content alone."""

import datetime
import hashlib
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from scoreaudio.catalog.zips import layout
from scoreaudio.catalog.zips.layout import Entry, Kind, rows_csv
from scoreaudio.corrections import unbuilt_corrections
from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole
from scoreaudio.manifest import read_manifest, shard_path
from scoreaudio.publishing.credit import Credit
from scoreaudio.publishing.documents import documents
from scoreaudio.shard import Shard, read_shard
from scoreaudio.shard.checks import check_shard
from scoreaudio.tables import table_text
from scoreaudio.tables.notes import notes_csv
from scoreaudio.timebase import LOWEST_PITCH, PITCH_COUNT
from scoreaudio.track import column_names

_FOLDERS = re.compile(r"(?<![\w.:/])(?:[A-Za-z]:|~|\.\.?)?[/\\](?:[^/\\:]+[/\\])+")  # of a path within a sentence


@dataclass(frozen=True)
class Publication:
    path: Path
    tracks: int
    failed: int  # tracks that are left out because their build failed
    without_licence: int
    credit: Credit
    columns: tuple[str, ...]  # the user's own, which are now public


def publish(
    folder: str | Path,
    out: str | Path,
    *,
    name: str | None = None,
    licence: str = "",
    citation: str = "",
    url: str = "",
    creator: str | Sequence[str] = (),
    date: str | datetime.date = "",
) -> Publication:
    """Write the annotations of the dataset built in `folder` to the zip `out`, without audio or features.

    `licence` is for the tracks that have none, and `citation` is added to every track's own. `url`, `creator` (one
    name or several) and `date` (2024-05-31) go into the Croissant metadata, and are by default the release's.
    """
    from tqdm import tqdm

    folder, out = Path(folder), Path(out)
    if out.suffix.lower() != ".zip":
        raise DatasetError(f"{out}: the output's name must end in .zip")
    creators = tuple(filter(None, [creator] if isinstance(creator, str) else creator))
    credit = Credit(name or "", url, creators, str(date))
    rows = read_manifest(folder)
    if not (reviews := {row.id: row.review for row in rows if row.status == "ok"}):
        raise DatasetError(f"{folder}: has no built track to publish")
    if unbuilt := unbuilt_corrections(folder, rows):
        raise DatasetError(unbuilt[0])

    entries: list[Entry] = []
    kinds: set[Kind] = set()
    checksums: list[str] = []
    with written_whole(out) as partial, zipfile.ZipFile(partial, "w") as file:

        def add(member: str, text: str) -> None:
            data = text.encode()
            file.writestr(_zip_entry(member), data, zipfile.ZIP_DEFLATED, compresslevel=3)
            checksums.append(f"{hashlib.sha256(data).hexdigest()}  {member}\n")

        for track_id in tqdm(sorted(reviews), desc="Publishing", unit="track", disable=None):
            shard = read_shard(path := shard_path(folder, track_id))
            check_shard(path, shard, features=False)
            entries.append(_entry(shard, reviews[track_id], licence, citation))
            for kind, text in _track_files(shard):
                kinds.add(kind)
                add(kind.member(track_id), text)
        index = {"format_version": layout.FORMAT_VERSION, "tracks": [vars(entry) for entry in entries]}
        add(layout.INDEX, json.dumps(index, indent=1) + "\n")
        credit = credit.completed(entries)
        for member, text in documents(credit, entries, [kind for kind in layout.KINDS if kind in kinds]).items():
            add(member, text)
        add(layout.CHECKSUMS, "".join(checksums))
    failed = sum(row.status == "failed" for row in rows)
    columns = tuple(column_names(entry.columns for entry in entries))
    return Publication(out, len(entries), failed, sum(not entry.licence for entry in entries), credit, columns)


def _zip_entry(member: str) -> zipfile.ZipInfo:
    """With the same date, system and permissions wherever and whenever it is written."""
    entry = zipfile.ZipInfo(member, date_time=(1980, 1, 1, 0, 0, 0))
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    return entry


def _entry(shard: Shard, review: str, licence: str, citation: str) -> Entry:
    alignment = shard.alignment
    return Entry(
        id=shard.id,
        dataset=shard.dataset,
        work=shard.work,
        version=shard.version,
        split=shard.split,
        label_source=shard.label_source,
        targets=list(shard.targets),
        sample_count=shard.sample_count,
        hop_samples=shard.hop_samples,
        transposition=alignment.transposition,
        tuning_cents=alignment.tuning_cents if shard.audio or alignment.tuning_cents else None,
        trust=alignment.trust,
        review=review,
        repairs=[_FOLDERS.sub("", repair) for repair in alignment.repairs],
        audio_names=[PureWindowsPath(path).name for path in shard.audio],  # which takes both kinds of slash
        audio_sha256=shard.checksums.get("audio", []),
        audio_start_s=shard.audio_start_s,
        audio_end_s=shard.audio_end_s,
        licence=shard.licence or licence,
        citation="\n\n".join(filter(None, [shard.citation, citation])),
        columns=dict(shard.columns),
    )


def _track_files(shard: Shard) -> Iterator[tuple[Kind, str]]:
    from scoreaudio.annotations.jams_files import quick_dumps, to_jams

    alignment = shard.alignment
    yield layout.NOTES, notes_csv(alignment.notes, exact=True)
    yield layout.PITCH_CLASSES, table_text(("start", "end", "pitchclass"), _pitch_class_spans(alignment.notes), ";")
    yield layout.MASKED, rows_csv(alignment.masked, layout.MASKED)
    for kind, rows in (layout.BARS, alignment.bars), (layout.CHORDS, shard.chords), (layout.KEYS, shard.keys):
        if len(rows):
            yield kind, rows_csv(rows, kind)
    spans = {"chords": shard.chords, "keys": shard.keys, "masked": alignment.masked}
    yield layout.JAMS, quick_dumps(to_jams(alignment.notes, **spans, duration_s=shard.duration_s, title=shard.id))


def _pitch_class_spans(notes: np.ndarray) -> list[tuple[float, float, int]]:
    """The notes that the frame labels show, joined where those of one pitch class overlap."""
    notes = notes[(notes["pitch"] >= LOWEST_PITCH) & (notes["pitch"] < LOWEST_PITCH + PITCH_COUNT)]
    spans: list[tuple[float, float, int]] = []
    latest: dict[int, int] = {}
    for start_s, end_s, pitch in sorted(notes[["start", "end", "pitch"]].tolist()):
        index = latest.get(pitch_class := pitch % 12)
        if index is not None and start_s < spans[index][1]:
            spans[index] = (spans[index][0], max(end_s, spans[index][1]), pitch_class)
        else:
            latest[pitch_class] = len(spans)
            spans.append((start_s, end_s, pitch_class))
    return spans
