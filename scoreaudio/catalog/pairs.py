"""A user's own table of pairs, as tracks. docs/own-corpus.md lists the columns."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from scoreaudio.alignment import AlignSettings
from scoreaudio.errors import AlignmentError, TableError
from scoreaudio.manifest import PATH_SEPARATOR
from scoreaudio.tables import Table, read_table
from scoreaudio.track import ANNOTATION_ROLES, LabelSource, Track, first_id_fault

_TEXTS = ("id", "work", "version", "split", "repeats", "licence", "citation")
_NUMBERS = ("start", "end", "transposition")
OTHER_NAMES = {
    "audio": ("recording", "audio_file", "audio_path"),
    "score": ("score_file", "score_path"),
    "licence": ("license",),
    "start": ("start_s", "start_time"),
    "end": ("end_s", "end_time"),
    "transposition": ("transpose",),
}
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    "unused": "unused",
    "": "",
}


def read_pairs(path: Path, labels: str | None = None) -> list[Track]:
    """The table's tracks. With `labels="aligned"`, a row's `notes` give way to its score, or else are refined."""
    table = read_table(path, [("audio", *OTHER_NAMES["audio"])])
    names = {
        name: table.find(name, *OTHER_NAMES.get(name, ())) for name in ("audio", *ANNOTATION_ROLES, *_TEXTS, *_NUMBERS)
    }
    own = {name: table.text(name) for name in _own_columns(table, names)}
    if not (names["score"] or names["notes"]):
        raise TableError(f"{path}: no column named 'score' or 'notes'; the header has: {', '.join(table.columns)}")
    if not len(table):
        raise TableError(f"{path}: the table has a header but no rows")

    folder = path.absolute().parent
    tracks = []
    for index, row in enumerate(_rows(table, names)):
        try:
            tracks.append(_track(row, {name: own[name][index] for name in own}, folder, labels))
        except (ValueError, AlignmentError) as error:
            raise table.error(index, str(error)) from None
    if found := first_id_fault([track.id for track in tracks]):
        index, fault = found
        hint = "" if table.text("id")[index] else "; it is the audio file's name, so give the row an `id`"
        raise table.error(index, fault + hint)
    return tracks


def _own_columns(table: Table, names: dict[str, str | None]) -> list[str]:
    """Columns of the user's own. One that looks like a misspelt option would change the labels without a word."""
    used = {re.sub(r"[\W_]", "", found) for found in names.values() if found}
    absent = [name for name, found in names.items() if not found]
    own = [column for column in table.columns if re.sub(r"[\W_]", "", column) not in used]
    for column in own:
        # A column `key` or `note` more likely holds "C minor" or a remark than a file.
        if column not in ("key", "note") and (meant := get_close_matches(column, absent, n=1, cutoff=0.8)):
            raise TableError(f"{table.path}: unknown column {column!r}; name it {meant[0]!r}, or something unlike that")
    return own


def _rows(table: Table, names: dict[str, str | None]) -> Iterator[dict]:
    columns: dict[str, list] = {name: table.text(found or name) for name, found in names.items()}
    for name in _NUMBERS:
        values = table.numbers(names[name] or name, math.nan).tolist()
        columns[name] = [None if math.isnan(value) else value for value in values]
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _track(row: dict, own_cells: dict[str, str], folder: Path, labels: str | None) -> Track:
    audio, movements = paths_in(row["audio"], folder), paths_in(row["score"], folder)
    score = movements if len(movements) > 1 else next(iter(movements), None)
    files = {name: _path(row[name], folder) if row[name] else None for name in ("notes", "measures", "chords", "keys")}
    notes = files["notes"]
    start_s, end_s, transposition = row["start"], row["end"], row["transposition"]
    if not (score or notes):
        raise ValueError("the row has neither a score nor notes")
    if not audio and not notes:
        raise ValueError("audio is empty")
    if (start_s or 0) < 0 or (end_s is not None and end_s <= (start_s or 0)):
        raise ValueError(f"start ({start_s or 0:g} s) must be 0 or more and lie before end ({end_s} s)")
    if transposition is not None and transposition % 1:
        raise ValueError(f"transposition is {transposition:g}, not a whole number of semitones")
    if transposition and not score:
        raise ValueError("notes must be at the pitch that sounds, so transposition applies only to a row with a score")
    if row["split"].casefold() not in _SPLIT_NAMES:
        raise ValueError(f"split is {row['split']!r}, not train, validation, test or unused")
    settings = AlignSettings(
        transposition=None if transposition is None else int(transposition), repeats=row["repeats"] or "auto"
    )
    if score and (not notes or labels == "aligned"):
        source, notes = LabelSource.ALIGNED, None
    else:
        source = LabelSource.REFINED if labels == "aligned" else LabelSource.PUBLISHED
    return Track(
        id=row["id"] or (audio[0] if audio else notes or folder).stem.strip(),
        **{name: row[name] for name in ("work", "version", "licence", "citation")},
        split=_SPLIT_NAMES[row["split"].casefold()],
        audio=audio,
        start_s=start_s or None,
        end_s=end_s,
        label_source=source,
        score=score,
        notes=notes,
        measures=files["measures"],
        chords=files["chords"],
        keys=files["keys"],
        transposition=settings.transposition,
        repeats=settings.repeats,
        columns=own_cells,
    )


def paths_in(cell: str, folder: Path) -> tuple[Path, ...]:
    several = PATH_SEPARATOR in cell and not os.path.exists(folder / cell)  # noqa: PTH110
    parts = map(str.strip, cell.split(PATH_SEPARATOR) if several else [cell])
    return tuple(_path(part, folder) for part in parts if part)


def _path(cell: str, folder: Path) -> Path:
    if len(cell) > 2 and cell[0] == cell[-1] == '"':  # as Windows copies a path
        cell = cell[1:-1]
    if "\\" in cell and not os.path.exists(folder / cell):  # noqa: PTH110
        cell = cell.replace("\\", "/")  # typed on Windows
    cell = os.path.expanduser(cell)  # noqa: PTH111
    if not cell.isascii():  # macOS stores accents apart from their letters, and pasting brings no-break spaces
        alike = (unicodedata.normalize(form, cell) for form in ("NFC", "NFD", "NFKC", "NFKD"))
        cell = next((name for name in (cell, *alike) if os.path.exists(folder / name)), cell)  # noqa: PTH110
    return folder / cell
