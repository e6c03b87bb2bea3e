"""Wagner Ring Dataset (released as WRD)."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from scoreaudio.catalog import RecipeOptions
from scoreaudio.errors import DatasetError
from scoreaudio.recipes._annotations import tidied
from scoreaudio.tables.measures import read_measures
from scoreaudio.tables.notes import read_csv_notes
from scoreaudio.track import Reader, Repaired, Track

_MISFILED = "The published notes are those of KeilberthFurtw1952, and are not used."
_SCORE_FILES = ("score_midi/{}.mid", "score_musicxml/{}.xml", "score_musicxml/{}.musicxml", "score_musicxml/{}.mxl")
_TIME_STEP_S = 0.1  # of note times from 1000 s on, which have five digits
_SHIFTS_S = np.array(sorted(np.arange(-50, 51) / 100, key=abs))
_LEAST_FIT = 0.5


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    for track in tracks:
        notes, measures = (
            root / "02_Annotations" / f"ann_audio_{kind}" / f"{track.id}.csv" for kind in ("note", "measure")
        )
        scores = [root / "01_RawData" / pattern.format(track.work) for pattern in _SCORE_FILES]
        misfiled = _is_misfiled(track, notes)
        yield replace(
            track,
            score=next(filter(Path.is_file, scores), scores[0]),
            notes=None
            if misfiled
            else Reader(read_fitted_notes, (notes, measures) if measures.is_file() else (notes,)),
            measures=measures,
            targets=("pitch_class",),  # a piano reduction puts notes in other octaves than the orchestra
            repairs=track.repairs + (_MISFILED,) * misfiled,
        )


def _is_misfiled(track: Track, notes: Path) -> bool:
    """Whether these are Furtwangler1953's Walküre notes, and the release does not show them to be its own."""
    if not (track.version == "Furtwangler1953" and "WWV086B" in track.work):
        return False
    twin = notes.with_stem(f"{track.work}_KeilberthFurtw1952")
    return not (notes.is_file() and twin.is_file() and notes.stat().st_size != twin.stat().st_size)


def read_fitted_notes(path: Path, measures: Path | None = None) -> Repaired:
    """The published notes, moved onto the measure annotations. Notes that fit those nowhere are refused."""
    notes = read_csv_notes(path, allow_reversed=True)
    repairs = []
    if measures:
        shift_s, fit = _shift_onto_bars(notes["start"], read_measures(measures).time_s)
        if fit < _LEAST_FIT:
            raise DatasetError(f"{path}: the notes do not start on the bars of {measures}; is it another performance?")
        if shift_s:
            for name in ("start", "end"):
                notes[name] = (notes[name] + shift_s).round(6).clip(0)
            repairs.append(f"Moved the published notes by {shift_s:+.2f} s, onto the measure annotations.")
    return tidied(notes, *repairs, shortest_s=_TIME_STEP_S / 2)


def _shift_onto_bars(onsets_s: np.ndarray, bars_s: np.ndarray) -> tuple[float, float]:
    """The smallest shift that brings onsets near to the bar lines, and how near: 1 on every one, 0 on none."""
    bars_s = bars_s[(bars_s >= onsets_s[0] - 1) & (bars_s <= onsets_s[-1] + 1)]
    if not len(bars_s):
        return 0.0, 0.0
    sought_s = bars_s - _SHIFTS_S[:, None]
    padded_s = np.r_[-np.inf, onsets_s, np.inf]
    after = np.searchsorted(padded_s, sought_s)
    distance_s = np.minimum(padded_s[after] - sought_s, sought_s - padded_s[after - 1])
    fits = (1 - distance_s / _TIME_STEP_S).clip(0).mean(axis=1)
    # Bar times are no more exact than this, so a small gain is no reason to move the notes.
    best = 0 if fits[0] > fits.max() - 0.15 else int(fits.round(3).argmax())
    return float(_SHIFTS_S[best]), float(fits[best])
