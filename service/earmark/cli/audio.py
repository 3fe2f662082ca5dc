"""The commands that turn audio into text."""

import typer

from earmark.cli.flags import with_settings
from earmark.cli.recognition import Choices
from earmark.cli.stream import stream
from earmark.cli.transcribe import transcribe

commands = typer.Typer()
for command in (transcribe, stream):
    commands.command()(with_settings(Choices)(command))
