"""Where things lie in a published zip, and the tables that are both written and read back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scoreaudio.records import fit_text
from scoreaudio.tables import read_table, table_text
from scoreaudio.track import column_names

FORMAT_VERSION = 1
INDEX = "scoreaudio.json"
CHECKSUMS = "SHA256SUMS"
TRACK_TABLE = "tracks.csv"
# Name, Croissant type and meaning.
TRACK_COLUMNS = (
    ("id", "sc:Text", "The name of the track's files"),
    ("dataset", "sc:Text", "The dataset that it comes from"),
    ("work", "sc:Text", "The piece or movement"),
    ("version", "sc:Text", "The performance"),
    ("split", "sc:Text", "train, validation, test or unused"),
    ("seconds", "sc:Float", "Its length"),
    ("trust", "sc:Float", "0 to 1, higher is better; empty where the labels were not checked against audio"),
    ("label_source", "sc:Text", "aligned, refined, published, or stretched to the measures"),
    ("targets", "sc:Text", "What it may train: pitch, pitch_class or both"),
    ("transposition", "sc:Integer", "Semitones from score to recording; the labels name the pitch that sounds"),
    ("tuning_cents", "sc:Float", "From A = 440 Hz"),
    ("review", "sc:Text", "accepted: a person listened and found it right; corrected: a person mended some of it"),
)


@dataclass(frozen=True)
class Kind:
    """A folder with a file for each track."""

    folder: str
    meaning: str
    label: str = ""  # the name of the column that holds a span's label
    suffix: str = ".csv"

    def member(self, track_id: str) -> str:
        return f"{self.folder}/{track_id}{self.suffix}"


NOTES = Kind("02_Annotations/ann_audio_note", "Every note: start, end, MIDI pitch, pitch class, instrument and more")
PITCH_CLASSES = Kind(
    "02_Annotations/ann_audio_pitchclass", "When each pitch class sounds (C = 0), within MIDI 24 to 95"
)
BARS = Kind("02_Annotations/ann_audio_measure", "The bars in the order played, where they are known")
CHORDS = Kind("02_Annotations/ann_audio_chord", "Chords, where the source has them", "shorthand")
KEYS = Kind("02_Annotations/ann_audio_localkey", "Local keys, where the source has them", "key")
MASKED = Kind("02_Annotations/ann_audio_masked", "Stretches whose labels should not be learnt from", "reason")
JAMS = Kind("jams", "Notes, chords, keys and masked stretches as JAMS, to 0.1 ms", suffix=".jams")
KINDS = (NOTES, PITCH_CLASSES, BARS, CHORDS, KEYS, MASKED, JAMS)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A track in the index: all that a rebuild needs beside its tables."""

    id: str
    dataset: str
    work: str
    version: str
    split: str
    label_source: str
    targets: list[str]
    sample_count: int
    hop_samples: int
    transposition: int
    tuning_cents: float | None  # None: built without audio
    trust: float | None
    repairs: list[str]
    audio_names: list[str]
    audio_sha256: list[str]
    audio_start_s: float
    audio_end_s: float | None
    licence: str
    citation: str
    review: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # the publisher's own


def track_columns(entries: Iterable[Entry]) -> list[tuple[str, str, str]]:
    """`TRACK_COLUMNS`, and then the publisher's own."""
    own = column_names(entry.columns for entry in entries)
    return [*TRACK_COLUMNS, *((name, "sc:Text", "Given by the dataset's author") for name in own)]


def rows_csv(rows: np.ndarray, kind: Kind) -> str:
    """`BAR` or `SPAN` rows in SWD's dialect. Times have all their digits, so that they give the same frames again."""
    names = rows.dtype.names or ()
    columns = ([_cell(value) for value in rows[name]] for name in names)
    return table_text([kind.label if name == "label" else name for name in names], zip(*columns, strict=True), ";")


def read_rows(path: Path, data: bytes, kind: Kind, dtype: np.dtype) -> np.ndarray:
    table = read_table(path, ["start", "end"], data=data, encoding="utf-8")
    rows = np.zeros(len(table), dtype)
    for name in dtype.names or ():
        if name == "label":
            rows[name] = [fit_text(text, dtype[name]) for text in table.text(kind.label)]
        else:
            rows[name] = table.numbers(name, np.nan if name == "confidence" else None)
    return rows


def _cell(value: np.generic) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if np.isnan(value) else value
