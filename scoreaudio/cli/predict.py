from pathlib import Path
from typing import Any

import click

from scoreaudio.cli import _training_options as shared


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("audio", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .npy file.")
@click.option(
    "--picture", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them (PNG, JPEG, PDF, SVG)."
)
@shared.builtin_target
@shared.device
def predict(run: Path, audio: Path, out: Path, **options: Any) -> None:
    """Write a model's activations for a recording.

    RUN is a trained run, or builtin for the shipped model, which needs no torch. The activations are (frames, 12) from
    C to B, or (frames, 72) from MIDI 24 for pitches. Above 0.5 means sounding.
    """
    from scoreaudio import training

    frames, classes = training.predict(run, audio, out, **options).shape
    click.echo(f"Wrote {frames} frames of {classes} activations to {out}.")
