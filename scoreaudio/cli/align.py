import os
from pathlib import Path
from typing import Any

import click

from scoreaudio.cli._options import method_option

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("score", type=_FILE)
@click.argument("audio", type=_FILE)
@click.option("-o", "--out", required=True, type=_FILE, help="The notes: .csv, .jams or .mid.")
@click.option("--measures", type=_FILE, help="A measure file, used as soft evidence.")
@click.option("--transposition", type=int, help="Semitones from score to recording.  [default: found]")
@click.option("--tuning", "tuning_cents", type=float, help="Cents from A = 440 Hz, -50 to 50.  [default: found]")
@click.option(
    "--repeats",
    default="auto",
    show_default=True,
    help="auto, written, all, none, or an answer for each repeat in playing order, such as yes,no.",
)
@method_option
@click.option("--bars", type=_FILE, help="Also write the bar times: a measure file (.csv) or Audacity labels (.txt).")
@click.option("--picture", type=_FILE, help="Also draw the labels over the spectrogram (.png, .jpg).")
@click.option("--sonification", type=_FILE, help="Also write the recording in one ear and the labels in the other.")
def align(score: Path, audio: Path, out: Path, **options: Any) -> None:
    """Label one recording with the notes of its score."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads take longer to start than they save
    import scoreaudio

    alignment = scoreaudio.align(score, audio, out, **options)
    for repair in alignment.repairs:
        click.echo(f"Warning: {repair}", err=True)
    click.echo(alignment.summary())
    written = out, options["bars"], options["picture"], options["sonification"]
    click.echo(f"Wrote {', '.join(str(path) for path in written if path)}")
