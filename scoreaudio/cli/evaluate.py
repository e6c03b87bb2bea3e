from pathlib import Path
from typing import Any

import click

from scoreaudio.cli import _training_options as shared
from scoreaudio.cli._options import moved_audio_option


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@shared.folders
@click.option("--split", type=click.Choice(["test", "validation", "train", "all"]), default="test", show_default=True)
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="Also write a .json file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@shared.builtin_target
@moved_audio_option
@shared.device
def evaluate(run: Path, folders: tuple[Path, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Measure a trained run, or builtin, on built datasets.

    Prints precision, recall and F at 0.5, cosine similarity and average precision, per track and overall.
    """
    from scoreaudio import training

    evaluation = training.evaluate(run, folders, out, **options)
    click.echo(evaluation.as_json() if as_json else evaluation)
