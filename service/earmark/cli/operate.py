"""The operator's commands."""

from typing import Annotated

import typer

from earmark.api.settings import ModelSettings, Settings
from earmark.cli.flags import with_settings
from earmark.models.loading import prepare

commands = typer.Typer()


@commands.command()
@with_settings(Settings)
def serve(settings: Settings) -> None:
    """Load the models, and serve them over HTTP and WebSocket."""
    from earmark.api import server

    server.serve(settings)


@commands.command()
@with_settings(ModelSettings)
def pull(
    settings: ModelSettings,
    names: Annotated[list[str] | None, typer.Argument(help="Default: those of --model.")] = None,
) -> None:
    """Download and build models ahead of time, so that a start needs no network."""
    for name in names or settings.model:
        _, folder = prepare(name, settings.precision, settings.cache_dir)
        typer.echo(f"{name} is ready in {folder}")
