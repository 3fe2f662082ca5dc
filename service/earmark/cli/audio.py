"""The commands that turn audio into text."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.biasing.files import read_keyterms_file
from earmark.biasing.plain_text import parse_keyterms
from earmark.formats import Format, render
from earmark.models.catalogue import DEFAULT_MODEL
from earmark.recognizer import load

commands = typer.Typer()


@commands.command()
def transcribe(
    file: Path,
    model: str = DEFAULT_MODEL,
    keyterms: list[str] | None = None,
    keyterms_file: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    context: str = "",
    format: Format = "text",
) -> None:
    """Transcribe a file."""
    entries = parse_keyterms(keyterms or [])
    if keyterms_file:
        entries += read_keyterms_file(keyterms_file.read_bytes(), keyterms_file.name)
    with load(model) as recognizer:
        transcript = recognizer.with_keyterms(entries, context=context).transcribe(file)
    typer.echo(render(transcript, format), nl=format == "json")
