from pathlib import Path

import click

from scoreaudio.cli._options import moved_audio_option


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@moved_audio_option
@click.option("--jobs", type=click.IntRange(min=1), help="Tracks to draw at once.  [default: 4]")
def report(out: Path, audio: Path | None, jobs: int | None) -> None:
    """Write pages on which to see and hear a dataset's labels.

    OUT is the folder of a build. Open OUT/report/index.html in a browser; it needs no network.
    """
    import scoreaudio

    result = scoreaudio.report(out, audio=audio, jobs=jobs)
    click.echo(f"Track pages: {len(result.written)} written, {len(result.unchanged)} unchanged")
    if result.without_audio:
        first = next(iter(result.without_audio.values()))
        click.echo(f"Pages with nothing to listen to: {len(result.without_audio)} (the first: {first})")
    click.echo(f"Open {result.index}")
    for fault in result.faults.values():
        click.echo(f"Error: {fault}", err=True)
    if result.faults:
        raise SystemExit(1)
