"""Note labels on disk: read from CSV, written as CSV, JAMS or MIDI."""

import functools
import io
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scoreaudio.errors import ScoreAudioError, TableError
from scoreaudio.files import written_whole
from scoreaudio.records import NOTE, fit_text, make_notes
from scoreaudio.tables import Table, read_table, table_text
from scoreaudio.tables.spans import END, START, read_times_s

NOTE_SUFFIXES = (".csv", ".jams", ".mid", ".midi")
_PITCH = ("pitch", "midi_pitch", "midi", "note")
_TICKS_PER_SECOND = 10_000
_MAX_MIDI_TICK = 9_900_000  # pretty_midi takes a longer file for corrupt
_MELODIC_CHANNELS = [channel for channel in range(16) if channel != 9]


def read_notes(path: Path, *, data: bytes | None = None) -> np.ndarray:
    """`NOTE` rows sorted by start, from a table with `start`, `end` or `duration`, and `pitch`.

    Other fields of `NOTE` are read where the table has them. Notes of no length and duplicates are kept.
    `data` is the file's content in UTF-8, where it comes from a published zip.
    """
    table = read_table(path, [START, _PITCH], data=data, encoding=None if data is None else "utf-8")
    if not table.find(*END, "duration"):
        raise TableError(f"{path}: no column named 'end' or 'duration'")
    if not len(table):
        raise TableError(f"{path}: the table has no notes")
    notes = make_notes(
        *read_times_s(table),
        table.integers("pitch", within=(0, 127)),
        instrument=_instruments(table),
        measure=np.floor(table.numbers("measure", -1).clip(-1, 2**31 - 1)),
        beat=table.numbers("beat", np.nan).clip(-1e9, 1e9),
        repeat_pass=table.integers("repeat_pass", 1, within=(0, 255)),
        confidence=table.numbers("confidence", np.nan).clip(0, 1),
    )
    return notes[np.argsort(notes["start"], kind="stable")]


def check_note_suffix(path: Path) -> None:
    """Raise unless `write_notes` knows the format, so that a command can refuse before it starts work."""
    if Path(path).suffix.lower() not in NOTE_SUFFIXES:
        raise ScoreAudioError(f"{path}: the suffix chooses the format and must be one of {', '.join(NOTE_SUFFIXES)}")


def write_notes(notes: np.ndarray, path: Path, duration_s: float | None = None) -> None:
    """Write `NOTE` rows in the format of the path's suffix, whole or not at all. JAMS records `duration_s`."""
    path = Path(path)
    check_note_suffix(path)
    match path.suffix.lower():
        case ".csv":
            content = notes_csv(notes).encode()
        case ".jams":
            content = jams_text([notes_annotation(notes)], duration_s or notes["end"].max(initial=0)).encode()
        case _:
            content = notes_midi(notes)
    with written_whole(path) as partial:
        partial.write_bytes(content)


def notes_csv(notes: np.ndarray, exact: bool = False) -> str:
    """SWD's dialect, with the further fields of `NOTE`. Numbers have 4 decimals, or all their digits if `exact`."""
    start_s, end_s = (notes["start"], notes["end"]) if exact else np.divide(_ticks(notes), _TICKS_PER_SECOND)
    columns = {
        "start": start_s.tolist(),
        "end": end_s.tolist(),
        "pitch": notes["pitch"].tolist(),
        "pitchclass": (notes["pitch"] % 12).tolist(),
        "instrument": [name.decode(errors="replace") for name in notes["instrument"].tolist()],
        "measure": [None if number == -1 else number for number in notes["measure"].tolist()],
        "beat": _rounded(notes["beat"], exact),
        "repeat_pass": notes["repeat_pass"].tolist(),
        "confidence": _rounded(notes["confidence"], exact),
    }
    return table_text(list(columns), zip(*columns.values(), strict=True), ";")


def notes_annotation(notes: np.ndarray) -> dict[str, object]:
    """A JAMS annotation in the namespace `note_midi`."""
    return jams_annotation("note_midi", notes, notes["pitch"].tolist(), _rounded(notes["confidence"]))


def jams_annotation(
    namespace: str, rows: np.ndarray, values: Sequence[object], confidence: Sequence[float | None] | None = None
) -> dict[str, object]:
    """A JAMS annotation with one observation for each of `rows` (anything with `start` and `end`)."""
    start, end = _ticks(rows)
    times = zip((start / _TICKS_PER_SECOND).tolist(), ((end - start) / _TICKS_PER_SECOND).tolist(), strict=True)
    return {
        "annotation_metadata": {"annotation_tools": "scoreaudio"},
        "namespace": namespace,
        "data": [
            {"time": time_s, "duration": length_s, "value": value, "confidence": trust}
            for (time_s, length_s), value, trust in zip(times, values, confidence or [None] * len(rows), strict=True)
        ],
    }


def jams_text(annotations: Sequence[dict[str, object]], duration_s: float, title: str = "") -> str:
    """A JAMS document. Written directly, since importing the jams library takes longer than an alignment."""
    metadata = {"title": title, "duration": float(duration_s), "jams_version": "0.3.5"}
    return json.dumps({"file_metadata": metadata, "annotations": annotations, "sandbox": {}}, allow_nan=False) + "\n"


def notes_midi(notes: np.ndarray) -> bytes:
    """A MIDI file at 120 quarters a minute, with a track for each instrument.

    A tick is 0.1 ms, or a ten-millionth of the length if that is more.
    MIDI cannot say which of two overlapping notes of one pitch ends, so the later one moves to a further track.
    """
    import mido

    per_quarter = int(min(_TICKS_PER_SECOND, _MAX_MIDI_TICK / notes["end"].max(initial=1)) / 2)
    midi = mido.MidiFile(ticks_per_beat=per_quarter, charset="utf-8")
    midi.add_track().append(mido.MetaMessage("set_tempo", tempo=500_000))
    start, end = _ticks(notes, 2 * per_quarter)
    end = np.maximum(end, start + 1)
    events: dict[tuple[bytes, int], list[tuple[int, int, int]]] = {}
    busy_until: dict[tuple[bytes, int], list[int]] = {}
    rows = zip(start.tolist(), end.tolist(), notes["pitch"].tolist(), notes["instrument"].tolist(), strict=True)
    for on, off, pitch, instrument in sorted(rows):
        layers = busy_until.setdefault((instrument, pitch), [])
        layer = next((index for index, until in enumerate(layers) if until <= on), len(layers))
        layers[layer : layer + 1] = [off]
        events.setdefault((instrument, layer), []).extend([(on, 80, pitch), (off, 0, pitch)])
    note_on = functools.partial(mido.Message, "note_on", skip_checks=True)
    for index, ((instrument, _), timed) in enumerate(sorted(events.items())):
        track = midi.add_track(instrument.decode(errors="replace") or None)
        channel, now = _MELODIC_CHANNELS[index % len(_MELODIC_CHANNELS)], 0
        for tick, velocity, pitch in sorted(timed):
            track.append(note_on(channel=channel, note=pitch, velocity=velocity, time=tick - now))
            now = tick
    buffer = io.BytesIO()
    midi.save(file=buffer)
    return buffer.getvalue()


def _ticks(rows: np.ndarray, per_second: int = _TICKS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
    """Start and end in whole ticks, from 0 on. Rounding leaves a positive length positive."""
    start, end = (np.round(rows[name].clip(0) * per_second).astype(np.int64) for name in ("start", "end"))
    return start, np.maximum(end, start + (rows["end"] > rows["start"]))


def _rounded(values: np.ndarray, exact: bool = False) -> list[float | None]:
    """With None for NaN."""
    numbers = values if exact else values.astype(np.float64).round(4)
    return [number if number == number else None for number in numbers.tolist()]


def _instruments(table: Table) -> list[bytes]:
    names = table.text("instrument")
    fitted = {name: fit_text(name, NOTE["instrument"]) for name in set(names)}
    return [fitted[name] for name in names]
