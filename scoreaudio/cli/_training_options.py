"""Options that the commands around training share."""

from pathlib import Path

import click

folders = click.argument("folders", metavar="OUT...", nargs=-1, required=True, type=click.Path(path_type=Path))
device = click.option("--device", default="auto", help="cpu, cuda, cuda:1, mps...  [default: cuda if there is one]")
epochs = click.option("--epochs", type=click.IntRange(1), default=200, show_default=True, help="The most epochs.")
seed = click.option("--seed", type=click.IntRange(0, 2**31), help="For all that is random.  [default: 0]")
builtin_target = click.option(
    "--target", type=click.Choice(["pitch_class", "pitch"]), help="For builtin.  [default: pitch_class, or the run's]"
)
