"""The table of a built dataset's tracks. A shard belongs to the dataset only if its row here says "ok"."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from scoreaudio.errors import DatasetError, TableError, check_format_version
from scoreaudio.shard import Shard
from scoreaudio.tables import Table, read_table, write_table
from scoreaudio.track import column_names, id_fault

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.csv"
PATH_SEPARATOR = "|"
STATUSES = ("ok", "failed", "skipped")


@dataclass(frozen=True, kw_only=True)
class ManifestRow:
    id: str
    status: str  # one of STATUSES
    split: str = ""
    seconds: float | None = None
    trust: float | None = None
    worst_bar: int | None = None  # its written number
    worst_bar_s: float | None = None  # where it starts
    worst_bar_confidence: float | None = None
    masked_seconds: float | None = None
    transposition: int | None = None
    tuning_cents: float | None = None
    label_source: str = ""
    dataset: str = ""
    work: str = ""
    version: str = ""
    audio: str = ""  # several paths are joined by PATH_SEPARATOR
    message: str = ""  # why the track failed or was skipped
    review: str = ""  # accepted, corrected or rejected, if a person has looked at it
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # the user's own


_COLUMNS = [column.name for column in fields(ManifestRow) if column.name != "columns"]
MANIFEST_COLUMNS = (*_COLUMNS, "format_version")  # the user's own follow them
_NUMBERS = {column.name: kind for column in fields(ManifestRow) for kind in (int, float) if column.type == kind | None}


def shard_path(out: Path | str, track_id: str) -> Path:
    path = Path(out) / f"{track_id}.h5"
    try:
        os.fsencode(path)
    except UnicodeEncodeError as error:
        raise DatasetError(f"{path}: this locale's file names are {error.encoding}; set PYTHONUTF8=1") from None
    return path


def row_of(shard: Shard) -> ManifestRow:
    alignment, worst = shard.alignment, shard.alignment.worst_bar
    masked_s = reach_s = 0.0
    for start_s, end_s in sorted(alignment.masked[["start", "end"]].tolist()):
        start_s, reach_s = max(start_s, reach_s), max(reach_s, min(end_s, shard.duration_s))
        masked_s += max(0.0, reach_s - start_s)
    return ManifestRow(
        id=shard.id,
        status="ok",
        split=shard.split,
        seconds=round(shard.duration_s, 3),
        trust=None if alignment.trust is None else round(float(alignment.trust), 4),
        worst_bar=None if worst is None or worst["measure"] < 0 else int(worst["measure"]),
        worst_bar_s=None if worst is None else round(max(0.0, float(worst["start"])), 2),
        worst_bar_confidence=None if worst is None else round(float(worst["confidence"]), 3),
        masked_seconds=round(masked_s, 2),
        transposition=int(alignment.transposition),
        tuning_cents=round(float(alignment.tuning_cents), 1),
        label_source=str(shard.label_source),
        dataset=shard.dataset,
        work=shard.work,
        version=shard.version,
        audio=PATH_SEPARATOR.join(shard.audio),
        columns=shard.columns,
    )


def write_manifest(out: Path, rows: Iterable[ManifestRow]) -> None:
    rows = list(rows)
    own = column_names(row.columns for row in rows)
    cells = ([*(getattr(row, name) for name in _COLUMNS), FORMAT_VERSION, *map(row.columns.get, own)] for row in rows)
    write_table(out / MANIFEST_NAME, [*MANIFEST_COLUMNS, *own], cells)


def read_manifest(out: Path | str) -> list[ManifestRow]:
    """The rows of the dataset that was built in the folder `out`."""
    path = Path(out) / MANIFEST_NAME
    if not path.is_file():
        raise DatasetError(f"{out}: not a built dataset, since it has no {MANIFEST_NAME}; run `scoreaudio build` first")
    try:
        table = read_table(path, ["format_version"], encoding="utf-8")
        check_format_version(path, table.integers("format_version").max(initial=0), FORMAT_VERSION)
        own = {name: table.text(name) for name in table.other_columns(MANIFEST_COLUMNS)}
        rows = [
            ManifestRow(**dict(zip(_COLUMNS, cells, strict=True)), columns={name: own[name][index] for name in own})
            for index, cells in enumerate(zip(*(_column(table, name) for name in _COLUMNS), strict=True))
        ]
        seen = set()
        for index, row in enumerate(rows):
            if fault := id_fault(row.id):
                raise table.error(index, fault)
            if row.id in seen:
                raise table.error(index, f"the id {row.id!r} is repeated")
            if row.status not in STATUSES:
                raise table.error(index, f"the status {row.status!r} is none of {', '.join(STATUSES)}")
            seen.add(row.id)
    except TableError as error:
        raise DatasetError(f"{error}; this is not a manifest as scoreaudio writes it") from error
    return rows


def _column(table: Table, name: str) -> list[Any]:
    if name not in _NUMBERS:
        return table.text(name)
    # Text such as "Op. 10,3" or "1,5" elsewhere in the table must not decide what its decimal mark is.
    values = replace(table, columns={name: table.text(name)}).numbers(name, math.nan)
    return [None if math.isnan(value) else _NUMBERS[name](value) for value in values.tolist()]
