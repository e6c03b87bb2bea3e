"""Note labels on disk, as CSV, JAMS or MIDI."""

from pathlib import Path

import numpy as np

from scoreaudio.annotations.midi_files import read_midi_notes, to_pretty_midi
from scoreaudio.errors import ScoreError, check_suffix
from scoreaudio.files import written_whole
from scoreaudio.records import SPAN
from scoreaudio.score import ScoreSource, read_score
from scoreaudio.tables.notes import notes_csv, read_csv_notes
from scoreaudio.track import files_of

MIDI_SUFFIXES = (".mid", ".midi")
NOTE_SUFFIXES = (".csv", ".jams", *MIDI_SUFFIXES)
_NO_SPANS = np.zeros(0, SPAN)


def read_notes(path: Path) -> np.ndarray:
    """`NOTE` rows sorted by start, from JAMS or MIDI if the suffix says so, and otherwise from a table."""
    return read_notes_and_masks(path)[0]


def read_notes_and_masks(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Also the masked stretches, as `SPAN` rows. Only JAMS has room for them."""
    path = Path(path)
    if path.suffix.lower() == ".jams":
        from scoreaudio.annotations.jams_files import read_jams

        return read_jams(path)
    return read_midi_notes(path) if path.suffix.lower() in MIDI_SUFFIXES else read_csv_notes(path), _NO_SPANS


def write_notes(notes: np.ndarray, path: Path, duration_s: float | None = None, masked: np.ndarray = _NO_SPANS) -> None:
    """Write `NOTE` rows in the format of the path's suffix, whole or not at all. Only JAMS records the rest."""
    path = Path(path)
    check_suffix(path, NOTE_SUFFIXES)
    with written_whole(path) as partial:
        match path.suffix.lower():
            case ".csv":
                partial.write_bytes(notes_csv(notes).encode())
            case ".jams":
                from scoreaudio.annotations.jams_files import quick_dumps, to_jams

                partial.write_bytes(quick_dumps(to_jams(notes, masked=masked, duration_s=duration_s)).encode())
            case _:
                to_pretty_midi(notes).write(str(partial))


def notes(
    score: ScoreSource, out: str | Path | None = None, *, repeats: str = "written", pedal: bool = False
) -> np.ndarray:
    """The notes of a score as `records.NOTE` rows: sounding pitch, in seconds at the written tempo.

    `out` is a .csv, .jams or .mid file to write them to. For `repeats` see `Score.bar_order`, for `pedal` `read_score`.
    """
    check_suffix(out, NOTE_SUFFIXES)
    read = read_score(score, pedal=pedal)
    played = read.play(read.bar_order(repeats)).notes
    if out is not None:
        if Path(out).exists() and any(map(Path(out).samefile, files_of(score))):
            raise ScoreError(f"{out}: the notes would overwrite the score; choose another name")
        write_notes(played, Path(out))
    return played
