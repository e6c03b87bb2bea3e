"""Beethoven Piano Sonata Dataset (released as BPSD).

Its annotations count the bars of the unfolded score, and the seconds of audio that was edited to that structure.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.catalog import RecipeOptions
from scoreaudio.recipes._annotations import read_chords, read_keys, read_tidy_notes
from scoreaudio.records import SPAN
from scoreaudio.tables import read_table
from scoreaudio.track import Reader, Repaired, Track


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    for track in tracks:
        measures, notes, chords, keys, edits = (
            root / "2_Annotations" / f"ann_audio_{kind}" / f"{track.id}.csv"
            for kind in ("measure", "note", "chord", "localkey", "modifications")
        )
        keys = keys if keys.is_file() else chords  # which has the same column
        unfolded, printed = (
            root / "0_RawData" / f"score_xml_{form}" / f"{track.work}.xml" for form in ("unfolded", "repetitions")
        )
        if track.id in (options.own_copies or {}) and edits.is_file():
            yield replace(
                track,
                score=printed,  # the aligner finds the repeats that were played
                notes=Reader(read_unedited_notes, (notes, edits)),
                chords=Reader(read_unedited_chords, (chords, edits)),
                keys=Reader(read_unedited_keys, (keys, edits)),
                repairs=(
                    *track.repairs,
                    "The release edited this recording; annotations are moved back to the CD's times.",
                ),
            )
        else:
            yield replace(
                track,
                score=printed if printed.is_file() and not unfolded.is_file() else unfolded,
                notes=Reader(read_tidy_notes, (notes,)),
                measures=measures,
                chords=Reader(read_chords, (chords,)),
                keys=Reader(read_joined_keys, (keys,)),
            )


def read_joined_keys(path: Path) -> Repaired:
    """One span for each stretch in a key, also where the file has a row for each chord."""
    mended = read_keys(path)
    keys = mended.value
    changes = np.flatnonzero((keys["label"][1:] != keys["label"][:-1]) | (keys["start"][1:] > keys["end"][:-1]))
    stretches = np.concatenate([keys[:1], keys[changes + 1]])
    stretches["end"] = np.concatenate([keys[changes], keys[-1:]])["end"]
    return replace(mended, value=stretches)


def read_unedited_notes(path: Path, edits: Path) -> Alignment:
    tidy, parts = read_tidy_notes(path), _kept_parts(edits)
    cuts = [(stop, start, b"cut in the release") for (_, stop, _), (start, _, _) in pairwise(parts)]
    masked = np.array([cut for cut in cuts if cut[0] < cut[1]], SPAN)
    return Alignment(_unedited(tidy.value, parts, split=False), masked=masked, repairs=tidy.repairs)


def read_unedited_chords(path: Path, edits: Path) -> Repaired:
    chords = read_chords(path)
    return replace(chords, value=_unedited(chords.value, _kept_parts(edits), split=True))


def read_unedited_keys(path: Path, edits: Path) -> Repaired:
    keys = read_joined_keys(path)
    return replace(keys, value=_unedited(keys.value, _kept_parts(edits), split=True))


def _kept_parts(edits: Path) -> list[tuple[float, float, float]]:
    """Start and end of each part of the CD that the edits keep in place, and how much later it is after them."""
    table = read_table(edits, ["modification"])
    start_s, end_s, point_s, silence_s = (
        table.numbers(name, math.nan) for name in ("start", "end", "insert_point", "silence_duration")
    )
    parts = []
    resume_s = delay_s = 0.0
    for row, kind in enumerate(table.text("modification")):
        meanings = {
            "cut": (start_s[row], end_s[row], start_s[row] - end_s[row]),
            "copy": (point_s[row], point_s[row], end_s[row] - start_s[row]),
            "silence": (point_s[row], point_s[row], silence_s[row]),
        }
        if kind.lower() not in meanings:
            raise table.error(row, f"the modification {kind!r} is none of {', '.join(meanings)}")
        stop_s, next_s, added_s = meanings[kind.lower()]
        if math.isnan(stop_s + added_s) or not resume_s <= stop_s <= next_s:
            raise table.error(row, f"the times of this {kind} are missing or out of order")
        parts.append((resume_s, stop_s, delay_s))
        resume_s, delay_s = next_s, delay_s + added_s
    return [*parts, (resume_s, math.inf, delay_s)]


def _unedited(rows: np.ndarray, parts: list[tuple[float, float, float]], *, split: bool) -> np.ndarray:
    """`rows` in the CD's times. One that crosses an edit ends there, and goes on after it if `split`."""
    moved = []
    for start_s, stop_s, delay_s in parts:
        part = rows[(rows["start"] - delay_s < stop_s) & (rows["end" if split else "start"] - delay_s >= start_s)]
        for name in ("start", "end"):
            part[name] = (part[name] - delay_s).clip(start_s, stop_s)
        moved.append(part[part["end"] > part["start"]])
    return np.concatenate(moved)
