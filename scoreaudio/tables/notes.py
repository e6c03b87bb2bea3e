"""Note labels as CSV."""

from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.records import NOTE, fit_text, make_notes
from scoreaudio.tables import Table, read_table, table_text
from scoreaudio.tables.spans import END, START, read_times_s

TICKS_PER_SECOND = 10_000  # of the times that are written, in any format
_PITCH = ("pitch", "midi_pitch", "midi", "note")


def read_csv_notes(path: Path, *, data: bytes | None = None, allow_reversed: bool = False) -> np.ndarray:
    """`NOTE` rows sorted by start, from a table with `start`, `end` or `duration`, and `pitch`.

    Other fields of `NOTE` are read where the table has them. Notes of no length and duplicates are kept.
    `data` is the file's content in UTF-8, where it comes from a published zip. For `allow_reversed` see
    `read_times_s`.
    """
    table = read_table(path, [START, _PITCH], data=data, encoding=None if data is None else "utf-8")
    if not table.find(*END, "duration"):
        raise TableError(f"{path}: no column named 'end' or 'duration'")
    if not len(table):
        raise TableError(f"{path}: the table has no notes")
    notes = make_notes(
        *read_times_s(table, allow_reversed),
        table.integers("pitch", within=(0, 127)),
        instrument=_instruments(table),
        measure=np.floor(table.numbers("measure", -1).clip(-1, 2**31 - 1)),
        beat=table.numbers("beat", np.nan).clip(-1e9, 1e9),
        repeat_pass=table.integers("repeat_pass", 1, within=(0, 255)),
        confidence=table.numbers("confidence", np.nan).clip(0, 1),
    )
    return notes[np.argsort(notes["start"], kind="stable")]


def notes_csv(notes: np.ndarray, exact: bool = False) -> str:
    """SWD's dialect, with the further fields of `NOTE`. Numbers have 4 decimals, or all their digits if `exact`."""
    start_s, end_s = (notes["start"], notes["end"]) if exact else np.divide(ticks(notes), TICKS_PER_SECOND)
    columns = {
        "start": start_s.tolist(),
        "end": end_s.tolist(),
        "pitch": notes["pitch"].tolist(),
        "pitchclass": (notes["pitch"] % 12).tolist(),
        "instrument": instrument_names(notes),
        "measure": [None if number == -1 else number for number in notes["measure"].tolist()],
        "beat": rounded(notes["beat"], exact),
        "repeat_pass": notes["repeat_pass"].tolist(),
        "confidence": rounded(notes["confidence"], exact),
    }
    return table_text(list(columns), zip(*columns.values(), strict=True), ";")


def instrument_names(notes: np.ndarray) -> list[str]:
    return [name.decode(errors="replace") for name in notes["instrument"].tolist()]


def ticks(rows: np.ndarray, per_second: int = TICKS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
    """Start and end in whole ticks, from 0 on. Rounding leaves a positive length positive."""
    start, end = (np.round(rows[name].clip(0) * per_second).astype(np.int64) for name in ("start", "end"))
    return start, np.maximum(end, start + (rows["end"] > rows["start"]))


def rounded(values: np.ndarray, exact: bool = False) -> list[float | None]:
    """To 4 decimals unless `exact`, with None for NaN."""
    numbers = values if exact else values.astype(np.float64).round(4)
    return [number if number == number else None for number in numbers.tolist()]


def _instruments(table: Table) -> list[bytes]:
    names = table.text("instrument")
    fitted = {name: fit_text(name, NOTE["instrument"]) for name in set(names)}
    return [fitted[name] for name in names]
