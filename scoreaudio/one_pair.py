"""Labels for one score and one recording, from files to files."""

from pathlib import Path

from scoreaudio.alignment import Alignment, AlignSettings, align_score
from scoreaudio.annotations.note_files import check_note_suffix, write_notes
from scoreaudio.audio import open_recording
from scoreaudio.errors import ScoreAudioError
from scoreaudio.score import ScoreSource, read_score
from scoreaudio.tables.measures import read_measures
from scoreaudio.track import files_of


def align(
    score: ScoreSource,
    audio: Path | str,
    out: Path | str | None = None,
    *,
    measures: Path | str | None = None,
    method: str = "scoreaudio",
    transposition: int | None = None,
    tuning_cents: float | None = None,
    repeats: str = "auto",
    picture: Path | str | None = None,
    sonification: Path | str | None = None,
) -> Alignment:
    """Find where each note of `score` sounds in `audio`, and write the notes to `out` (CSV, JAMS or MIDI) if given.

    Transposition (semitones), tuning and repeats are found from the audio unless they are given. Raises a
    `ScoreAudioError` for a file that cannot be read or does not belong with the others, and then writes nothing.
    """
    settings = AlignSettings(method, transposition, tuning_cents, repeats)
    inputs = {path.resolve() for source in (score, audio, measures) for path in files_of(source)}
    for output in (out, picture, sonification):
        if output and Path(output).resolve() in inputs:
            raise ScoreAudioError(f"{output}: is one of the inputs; choose another name for the output")
    if out:
        check_note_suffix(Path(out))
    if picture or sonification:
        from scoreaudio import review

        if picture:
            review.check_picture_path(picture)
        if sonification:
            review.check_sonification_path(sonification)

    parsed = read_score(score)
    with open_recording(audio) as recording:
        annotations = read_measures(Path(measures), recording.duration_s) if measures else None
        alignment = align_score(parsed, recording, annotations, settings)
        if out:
            write_notes(alignment.notes, Path(out), recording.duration_s, alignment.masked)
        if picture:
            review.write_picture(alignment, recording, picture)
        if sonification:
            review.write_sonification(alignment, recording, sonification)
    return alignment
