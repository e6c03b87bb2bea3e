from pathlib import Path

import click


@click.command()
@click.argument("score", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "-o", "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv, .jams or .mid file."
)
@click.option(
    "--repeats",
    default="written",
    show_default=True,
    help="Which to play: written (all but those after a D.C. or D.S.), all, none, or a list such as yes,no.",
)
@click.option("--pedal", is_flag=True, help="Let the notes of a MIDI file ring while the sustain pedal is down.")
def notes(score: Path, out: Path, repeats: str, pedal: bool) -> None:
    """Write a score's notes as they are read.

    SCORE is MIDI, MusicXML, MuseScore, kern, MEI, ABC, Capella, MuseData, NoteWorthy or a note table. Pitches are those
    that sound, and times are seconds at the written tempo (120 quarters a minute if there is none).
    """
    import scoreaudio

    rows = scoreaudio.notes(score, out, repeats=repeats, pedal=pedal)
    click.echo(f"Wrote {len(rows):,} notes ({rows['end'].max(initial=0):.1f} s) to {out}")
