from pathlib import Path

import click

from scoreaudio.cli import _training_options as shared


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("audio", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .npy file.")
@click.option(
    "--picture", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them (PNG, JPEG, PDF, SVG)."
)
@shared.device
def predict(run: Path, audio: Path, out: Path, picture: Path | None, device: str) -> None:
    """Write a trained run's activations for a recording.

    They are (frames, 12) from C to B, or (frames, 72) from MIDI 24 if the run learnt pitches.
    """
    from scoreaudio import training

    frames, classes = training.predict(run, audio, out, picture=picture, device=device).shape
    click.echo(f"Wrote {frames} frames of {classes} activations to {out}.")
