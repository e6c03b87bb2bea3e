"""The command line. Each module here holds one command of its own name, and imports its libraries only when run."""

import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from scoreaudio.errors import ScoreAudioError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ScoreAudioError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="scoreaudio")
def main() -> None:
    """Turn score and recording pairs of classical music into training data."""
    # numba and torch load very many objects that live to the end. Searching them for garbage costs time.
    gc.set_threshold(100_000)
