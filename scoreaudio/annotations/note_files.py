"""Note labels on disk, as CSV, JAMS or MIDI."""

from pathlib import Path

import numpy as np

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score
from scoreaudio.tables.notes import check_note_suffix, write_notes


def notes(
    score: str | Path, out: str | Path | None = None, *, repeats: str = "written", pedal: bool = False
) -> np.ndarray:
    """The notes of a score as `records.NOTE` rows: sounding pitch, in seconds at the written tempo.

    `out` is a .csv, .jams or .mid file to write them to. For `repeats` see `Score.bar_order`, for `pedal` `read_score`.
    """
    if out is not None:
        check_note_suffix(Path(out))
    read = read_score(score, pedal=pedal)
    played = read.play(read.bar_order(repeats)).notes
    if out is not None:
        if Path(out).exists() and Path(out).samefile(score):
            raise ScoreError(f"{out}: the notes would overwrite the score; choose another name")
        write_notes(played, Path(out))
    return played
