import click


@click.command()
@click.argument("name", required=False, metavar="[DATASET]")
def datasets(name: str | None) -> None:
    """List the datasets that download and build know, or describe one."""
    from scoreaudio.catalog.listing import description, overview
    from scoreaudio.catalog.releases import datasets, read_release

    click.echo(description(read_release(name)) if name else overview(datasets()))
