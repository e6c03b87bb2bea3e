from pathlib import Path

import click

from scoreaudio.cli import _training_options as shared


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@shared.folders
@click.option("--split", type=click.Choice(["test", "validation", "train", "all"]), default="test", show_default=True)
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="Also write a .json file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@shared.device
def evaluate(run: Path, folders: tuple[Path, ...], split: str, out: Path | None, as_json: bool, device: str) -> None:
    """Measure a trained run on built datasets.

    Prints precision, recall and F at 0.5, cosine similarity and average precision, per track and overall.
    """
    from scoreaudio import training

    evaluation = training.evaluate(run, folders, out, split=split, device=device)
    click.echo(evaluation.as_json() if as_json else evaluation)
