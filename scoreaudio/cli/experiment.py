from pathlib import Path
from typing import Any

import click

from scoreaudio.cli import _training_options as shared


@click.command()
@click.argument("name")
@shared.folders
@click.option("-o", "--out", metavar="RESULTS", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--model", "models", metavar="NAME", multiple=True, help="In place of the paper's; figure4 takes several."
)
@click.option("--minutes", type=float, help="A limit for training each network.")
@shared.epochs
@shared.seed
@shared.device
def experiment(name: str, folders: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Rerun one of the paper's experiments on built datasets.

    \b
    NAME is one of
      ablations  frame rate, context and prefilter size
      figure3    each training set against each test set
      figure4    the six networks
      figure5    chord recognition by feature
      figure6    chord recognition within and across datasets
      figure7    chord recognition from CNN, score and chord features
    """
    import logging

    import scoreaudio

    logging.basicConfig(format="%(message)s")
    logging.getLogger("scoreaudio.experiments").setLevel(logging.INFO)  # a line for each finished run
    click.echo(scoreaudio.experiment(name, folders, out, **options))
    click.echo(f"Wrote {name}.csv, {name}.txt and {name}.png to {out}.")
