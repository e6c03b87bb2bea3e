"""Labels for one score and one recording, from files to files."""

from pathlib import Path

from scoreaudio.alignment import Alignment, AlignSettings, align_score
from scoreaudio.annotations.note_files import NOTE_SUFFIXES, write_notes
from scoreaudio.audio import open_recording
from scoreaudio.errors import ScoreAudioError, ScoreError, check_suffix
from scoreaudio.score import ScoreSource, read_score
from scoreaudio.tables.measures import MEASURE_SUFFIXES, read_measures, write_measures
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
    bars: Path | str | None = None,
    picture: Path | str | None = None,
    sonification: Path | str | None = None,
) -> Alignment:
    """Find where each note of `score` sounds in `audio`, and write the notes to `out` (CSV, JAMS or MIDI) if given.

    `bars` gets the bar times, as a measure file (.csv) or Audacity's labels (.txt); `measures` takes either back.
    Transposition (semitones), tuning and repeats are found from the audio unless they are given. Raises a
    `ScoreAudioError` for a file that cannot be read or does not belong with the others, and then writes nothing.
    """
    settings = AlignSettings(method, transposition, tuning_cents, repeats)
    _check_apart(
        [path for source in (score, audio, measures) for path in files_of(source)],
        [Path(output) for output in (out, bars, picture, sonification) if output],
    )
    check_suffix(out or None, NOTE_SUFFIXES)
    check_suffix(bars or None, MEASURE_SUFFIXES)
    if picture or sonification:
        from scoreaudio import review

        if picture:
            review.check_picture_path(picture)
        if sonification:
            review.check_sonification_path(sonification)

    parsed = read_score(score)
    if bars and (parsed.written_bars["measure"] < 0).all():
        raise ScoreError(f"{parsed.name}: has no bar numbers, so there are no bar times to write to {bars}")
    with open_recording(audio) as recording:
        annotations = read_measures(Path(measures), recording.duration_s) if measures else None
        alignment = align_score(parsed, recording, annotations, settings)
        if out:
            write_notes(alignment.notes, Path(out), recording.duration_s, alignment.masked)
        if bars:
            write_measures(alignment.bars, Path(bars))
        if picture:
            review.write_picture(alignment, recording, picture)
        if sonification:
            review.write_sonification(alignment, recording, sonification)
    return alignment


def _check_apart(inputs: list[Path], outputs: list[Path]) -> None:
    taken = {path.resolve(): "one of the inputs" for path in inputs}
    for output in outputs:
        if role := taken.get(output.resolve()):
            raise ScoreAudioError(f"{output}: is {role}; choose another name for the output")
        taken[output.resolve()] = "given for two outputs"
