from pathlib import Path
from typing import Any

import click

from scoreaudio.cli._options import moved_audio_option

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("source", type=_PATH)
@click.option("-o", "--out", type=_PATH, help="Labels (.lab, .jams, .csv) or the table (.csv).  [default: print them]")
@click.option("--vocabulary", multiple=True, metavar="NAMES", help="majmin (24 chords), triads (40), sevenths (91).")
@click.option(
    "--features", multiple=True, metavar="NAMES", help="cnn, cqt, stft, iir; for a dataset also score, chord."
)
@click.option("--train", type=_PATH, metavar="OUT", help="Learn the chords from this built dataset.")
@click.option("--run", type=_PATH, metavar="RUN", help="The run that gives the cnn features.  [default: builtin]")
@click.option("--split", metavar="NAME", help="neither, song or built.  [default: neither, if the tracks allow it]")
@moved_audio_option
def chords(source: Path, out: Path | None, **options: Any) -> None:
    """Label a recording's chords, or test chord recognition on a dataset.

    \b
    scoreaudio chords song.mp3 -o song.lab    major and minor chords, with no training
    scoreaudio chords OUT                     the paper's table, for all features that OUT can give
    """
    from scoreaudio import harmony

    result = harmony.chords(source, out, **options)
    if isinstance(result, harmony.ChordTable):
        click.echo(result)
    elif out is None:
        click.echo(harmony.lab_text(result), nl=False)
    else:
        click.echo(f"{len(result)} chords in {result['end'][-1]:.1f} s")
    if out is not None:
        click.echo(f"Wrote {out}")
