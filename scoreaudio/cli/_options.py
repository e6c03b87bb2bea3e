"""Options that several commands share."""

from pathlib import Path

import click

method_option = click.option(
    "--method",
    type=click.Choice(["scoreaudio", "synctoolbox"]),
    default="scoreaudio",
    show_default=True,
    help="The aligner; synctoolbox is the paper's procedure.",
)
moved_audio_option = click.option(
    "--audio", type=click.Path(path_type=Path), metavar="DIR", help="Search here for audio that has moved."
)
