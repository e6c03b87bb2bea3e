"""The first page: the dataset's totals, its pitch-class balance, and its tracks with the worst first."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.labels import PITCH_CLASS_NAMES
from scoreaudio.manifest import ManifestRow
from scoreaudio.review.track_page import TrackCounts
from scoreaudio.track import SPLITS, column_names, work_key


def index_values(
    out: Path, rows: Sequence[ManifestRow], counts: Mapping[str, TrackCounts], faults: Mapping[str, str]
) -> dict[str, Any]:
    """`faults` says, for each built track that has no `counts`, why."""
    built = sorted((row for row in rows if row.id in counts), key=lambda row: (row.trust is None, row.trust, row.id))
    sounding_s = sum((np.array(own.pitch_class_seconds) for own in counts.values()), np.zeros(12))
    splits = dict.fromkeys([*SPLITS, *(row.split for row in built)])
    return {
        "name": out.resolve().name,
        "built": built,
        "own_columns": column_names(row.columns for row in built),
        "failed": [(row.id, row.message) for row in rows if row.status == "failed"] + list(faults.items()),
        "skipped": [(row.id, row.message) for row in rows if row.status == "skipped"],
        "total": _totals(built, counts),
        "splits": {split: _totals([row for row in built if row.split == split], counts) for split in splits},
        "balance": dict(zip(PITCH_CLASS_NAMES, sounding_s / max(sounding_s.sum(), 1e-9), strict=True)),
    }


def _totals(rows: Sequence[ManifestRow], counts: Mapping[str, TrackCounts]) -> dict[str, Any]:
    seconds = sum(row.seconds or 0 for row in rows)
    trusts = [row.trust for row in rows if row.trust is not None]
    return {
        "tracks": len(rows),
        "works": len({work_key(row.work or row.id) for row in rows}),
        "seconds": seconds,
        "notes": sum(counts[row.id].note_count for row in rows),
        "masked_share": sum(row.masked_seconds or 0 for row in rows) / seconds if seconds else 0.0,
        "median_trust": float(np.median(trusts)) if trusts else None,
    }
