"""Options that several commands share."""

import click

method_option = click.option(
    "--method",
    type=click.Choice(["scoreaudio", "synctoolbox"]),
    default="scoreaudio",
    show_default=True,
    help="The aligner; synctoolbox is the paper's procedure.",
)
