from pathlib import Path
from typing import Any

import click

from scoreaudio.cli import _training_options as shared


@click.command()
@shared.folders
@click.option("-o", "--out", "run", metavar="RUN", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--model",
    metavar="NAME",
    help="Convolutional (the default), or the paper's Basic, BasicLast10, Wide, WideInception, Deep or DeepResNet.",
)
@click.option("--minutes", type=float, help="A limit for the whole command. The schedule is fitted to it.")
@click.option("--target", type=click.Choice(["pitch_class", "pitch"]), help="[default: pitch_class]")
@click.option("--mix/--no-mix", default=None, help="Draw equal parts from each OUT.  [default: by their sizes]")
@click.option("--augment/--no-augment", default=None, help="[default: on for Convolutional, else off]")
@click.option("--context", type=int, metavar="FRAMES", help="[default: 1.3 s, which is 75 at the usual hop]")
@click.option("--prefilter", type=int, metavar="SIZE", help="The first layer's kernel.  [default: 15]")
@click.option("--learning-rate", type=float, help="[default: the model's own]")
@click.option("--batch-size", type=int, help="[default: the model's own]")
@click.option("--epoch-steps", type=int, help="[default: 4000]")
@shared.epochs
@shared.seed
@shared.device
@click.option("--workers", type=click.IntRange(0), help="Processes that read batches.  [default: 4 for a GPU, else 0]")
def train(folders: tuple[Path, ...], run: Path, **options: Any) -> None:
    """Train a network on built datasets.

    RUN gets the model and the learning curves. The same command again resumes.
    """
    from scoreaudio import training

    click.echo(training.train(folders, run, **options))
