import os
from pathlib import Path

import click


@click.command()
@click.argument("scores", type=click.Path(path_type=Path))
@click.argument("audio", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="The table to write or to extend.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="Files at a time.  [default: one for each core]")
def pair(scores: Path, audio: Path, out: Path, jobs: int | None) -> None:
    """Match a folder of scores with a folder of recordings.

    Writes a table for `build`, with a row for each piece that is heard. Names, keys and tempi do not matter, and a
    recording may be a whole disc. A rerun keeps your edits, and does only what is new.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # spares numpy the start of threads that no job uses
    from scoreaudio import pairing

    click.echo(pairing.pair(scores, audio, out, jobs=jobs, announce=click.echo))
