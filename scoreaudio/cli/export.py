from pathlib import Path
from typing import Any

import click

from scoreaudio.cli._options import moved_audio_option


@click.command()
@click.argument("folder", metavar="OUT", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The folder to write.")
@click.option("--rate", "rate_hz", type=int, metavar="HZ", help="The sample rate.  [default: each recording's own]")
@moved_audio_option
@click.option("--jobs", type=click.IntRange(min=1), help="Tracks to write at once.  [default: 4]")
def export(folder: Path, out: Path, **options: Any) -> None:
    """Write a built dataset as FLAC and MIDI, for trainers with their own loader.

    DIR gets a folder for each split, in Hugging Face's audiofolder layout. Tracks are cut into their valid stretches.
    Run it again to resume, or after a new build.
    """
    import scoreaudio

    result = scoreaudio.export(folder, out, **options)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(result)
    for fault in dict.fromkeys(result.faults.values()):
        click.echo(f"Error: {fault}", err=True)
    if result.faults:
        raise SystemExit(1)
