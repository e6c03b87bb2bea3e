from pathlib import Path

import click

from scoreaudio.cli._options import moved_audio_option


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@moved_audio_option
def review(out: Path, port: int, no_browser: bool, audio: Path | None) -> None:
    """Hear any bar of a dataset in a browser, and mend it.

    OUT is the folder of a build. Corrections are saved in OUT/corrections, and the next build obeys them.
    """
    from scoreaudio.review import serve

    serve(out, port=port, browser=not no_browser, audio=audio)
