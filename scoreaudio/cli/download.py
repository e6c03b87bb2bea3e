import sys
from pathlib import Path

import click


@click.command()
@click.argument("dataset")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("-y", "--yes", is_flag=True, help="Do not ask first. Only a terminal is asked.")
@click.option("--mirror", metavar="URL", help="Fetch the release's files from this folder on another server.")
@click.option("--keep-archives", is_flag=True, help="Leave the archives in DIR after unpacking them.")
def download(dataset: str, folder: Path, yes: bool, mirror: str | None, keep_archives: bool) -> None:
    """Fetch, verify and unpack what is free of a dataset.

    DATASET is one that `scoreaudio datasets` lists. After an interruption, the same command goes on where it stopped.
    """
    import scoreaudio
    from scoreaudio.catalog.listing import description
    from scoreaudio.catalog.releases import read_release

    release = read_release(dataset)
    click.echo(description(release))
    if not yes and sys.stdin and sys.stdin.isatty():
        click.confirm(f"Download into {folder}?", default=True, abort=True)
    fetched = scoreaudio.download(release, folder, mirror=mirror, keep_archives=keep_archives)
    click.echo(f"Verified and put in place: {', '.join(fetched)}" if fetched else f"All of it is in {folder} already")
    click.echo(f"Next: scoreaudio build {release.name} {folder} -o OUT")
