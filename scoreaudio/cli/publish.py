from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("folder", metavar="OUT", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The zip to write.")
@click.option("--name", help="The dataset's name in the README and the metadata.")
@click.option("--licence", "--license", default="", help="The licence of the tracks that have none.")
@click.option("--citation", default="", help="What to cite, beside the sources.")
@click.option("--url", default="", help="The dataset's web page.  [default: the release's]")
@click.option("--creator", multiple=True, help="A person who made it; repeat for each.  [default: the release's]")
@click.option("--date", default="", help="When it is published, such as 2024-05-31.  [default: the release's year]")
def publish(folder: Path, out: Path, **options: Any) -> None:
    """Write a built dataset's annotations as a zip, with no audio and no features.

    Anyone with the zip and the recordings gets the same frame labels from `scoreaudio build ZIP AUDIO_DIR -o OUT`.
    """
    from scoreaudio import publishing

    written = publishing.publish(folder, out, **options)
    click.echo(f"Wrote {written.path} ({written.path.stat().st_size / 1e6:.1f} MB). Tracks: {written.tracks}")
    if written.columns:
        click.echo(f"It includes your own columns: {', '.join(written.columns)}")
    if written.failed:
        click.echo(f"Left out, since their build failed: {written.failed}")
    if written.without_licence:
        click.echo(f"Without a licence: {written.without_licence}. Others may use them only if you give a --licence")
    credit = {"--url": written.credit.url, "--creator": written.credit.creators, "--date": written.credit.date}
    if missing := [option for option, value in credit.items() if not value]:
        click.echo(f"The Croissant metadata is complete only with {', '.join(missing)}")
