"""MusicNet. It has notes with their instruments, and no scores that pair up with the recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scoreaudio.catalog import RecipeOptions
from scoreaudio.errors import TableError
from scoreaudio.recipes._annotations import tidied
from scoreaudio.records import make_notes
from scoreaudio.score.general_midi import PROGRAM_NAMES
from scoreaudio.tables import read_table
from scoreaudio.track import Reader, Repaired, Track

_LABEL_RATE_HZ = 44100


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    for track in tracks:
        test, train = (root / f"{part}_labels" / f"{track.id}.csv" for part in ("test", "train"))
        yield replace(track, notes=Reader(read_labels, (test if test.is_file() else train,), version=2))


def read_labels(path: Path) -> Repaired:
    """Times are sample numbers, and instruments are General MIDI programs counted from 1."""
    table = read_table(path, ["start_time", "end_time", "instrument", "note"])
    if not len(table):
        raise TableError(f"{path}: the table has no notes")
    programs = table.integers("instrument", within=(1, len(PROGRAM_NAMES)))
    notes = make_notes(
        table.integers("start_time") / _LABEL_RATE_HZ,
        table.integers("end_time") / _LABEL_RATE_HZ,
        table.integers("note", within=(0, 127)),
        instrument=[PROGRAM_NAMES[program - 1] for program in programs.tolist()],
    )
    return tidied(notes, keep_doubles=True)  # two clarinets in unison are two rows alike
