import os
from pathlib import Path
from typing import Any

import click

from scoreaudio.cli._options import method_option


def _own_copies(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[Path]] | None:
    copies: dict[str, list[Path]] = {}
    for value in values:
        track_id, _, path = value.partition("=")
        if not (track_id and path):
            raise click.BadParameter(f"{value!r} is not of the form ID=PATH")
        copies.setdefault(track_id, []).append(Path(path).expanduser())
    return copies or None


@click.command()
@click.argument("source")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="Folder for the shards and manifest.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="Tracks at a time.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--labels", type=click.Choice(["published", "aligned"]), help="Which labels, where both are possible.")
@click.option("--features/--no-features", default=True, help="Whether to store the HCQT.  [default: features]")
@click.option("--check/--no-check", default=True, help="Whether to check given notes by the audio.  [default: check]")
@click.option("--hop", "hop_samples", type=int, default=384, show_default=True, help="Samples per frame at 22050 Hz.")
@method_option
@click.option("--split", metavar="NAME", help="One of a dataset's splits; `scoreaudio datasets` lists them.")
@click.option("--pedal/--no-pedal", default=None, help="Whether notes last while the sustain pedal holds them (smd).")
@click.option(
    "--own-copy",
    "own_copies",
    metavar="ID=PATH",
    multiple=True,
    callback=_own_copies,
    help="Your copy of a track: a file, or a folder of CD tracks. Repeat it for several files, in playing order.",
)
def build(source: str, folder: Path | None, **options: Any) -> None:
    """Build training shards. A rerun does only what is missing or has changed.

    \b
    scoreaudio build pairs.csv -o OUT                  your own pairs
    scoreaudio build DATASET FOLDER -o OUT             a dataset's release
    scoreaudio build annotations.zip FOLDER -o OUT     published labels, with your audio
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # spares numpy the start of threads that no job uses
    from scoreaudio import building

    summary = building.build(source, folder, **options, announce=click.echo)
    for warning in summary.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for message in summary.failure_messages():
        click.echo(f"Error: {message}", err=True)
    click.echo(summary)
    if summary.failed:
        raise SystemExit(1)
