"""`earmark eval`."""

import typer

commands = typer.Typer()
