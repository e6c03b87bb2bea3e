from pathlib import Path

import click


@click.command()
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    default="scoreaudio-demo",
    show_default=True,
    help="Folder to write.",
)
def demo(out: Path) -> None:
    """Do the whole job on a built-in example, offline.

    Three scores are played with rubato by a synthesiser, aligned, and built into shards, a picture and a report.
    """
    click.echo("Synthesising, aligning and drawing. The first run also compiles the aligner.", err=True)

    import scoreaudio

    click.echo(scoreaudio.demo(out))
