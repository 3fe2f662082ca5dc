"""The `earmark` command."""

import logging
import sys

import typer

from earmark.cli import audio, evaluate, operate
from earmark.errors import EarmarkError

app = typer.Typer(
    help="Speech-to-text that gets your own words right.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (operate, audio, evaluate):
    app.add_typer(group.commands)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("earmark").setLevel(logging.INFO)
    try:
        app()
    except EarmarkError as error:
        sys.exit(f"earmark: {error.message}")
