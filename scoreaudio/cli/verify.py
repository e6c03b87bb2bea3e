from pathlib import Path

import click


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
def verify(out: Path) -> None:
    """Check a built dataset: its manifest, arrays and splits."""
    import scoreaudio

    result = scoreaudio.verify(out)
    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for fault in result.faults:
        click.echo(f"Error: {fault}", err=True)
    click.echo(result)
    if result.faults:
        raise SystemExit(1)
