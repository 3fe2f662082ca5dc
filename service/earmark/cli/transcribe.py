"""`earmark transcribe`."""

import asyncio
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, cast, get_args

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn

from earmark.cli.recognition import Choices, open_engine, tell, tell_skipped
from earmark.errors import InvalidAudio, InvalidRequest, TooLarge
from earmark.events import Final
from earmark.formats import Format, render
from earmark.results import Transcript


def transcribe(
    choices: Choices,
    files: Annotated[list[Path], typer.Argument(help="Audio or video files.")],
    format: Annotated[
        list[str] | None,
        typer.Option("--format", "-f", help="text (the default), json, srt or vtt. Repeatable."),
    ] = None,
    output_dir: Annotated[
        Path | None,
        typer.Option(
            "--output-dir", "-o", help="Write NAME.txt and so on here, and print nothing."
        ),
    ] = None,
    split_channels: Annotated[
        bool, typer.Option("--split-channels", help="Transcribe each channel alone.")
    ] = False,
) -> None:
    """Transcribe files, here or on a server. A bad file does not stop the others."""
    files = list(dict.fromkeys(files))
    output = _Output(files, _formats(format or ["text"]), output_dir)
    output.protect([*files, choices.keyterms_file, choices.context_file])
    if not asyncio.run(_transcribe_all(choices, files, split_channels, output)):
        raise typer.Exit(1)


def _formats(values: Sequence[str]) -> list[Format]:
    names = list(dict.fromkeys(name for value in values for name in value.split(",")))
    for name in names:
        if name not in get_args(Format):
            raise InvalidRequest(f"No format {name!r}; there are: {', '.join(get_args(Format))}.")
    return cast(list[Format], names)


class _Output:
    """Where results go. What would lose one is refused before any work is done."""

    def __init__(self, files: Sequence[Path], formats: list[Format], folder: Path | None) -> None:
        self._formats, self._folder, self._many = formats, folder, len(files) > 1
        if not folder and (len(formats) > 1 or (self._many and formats[0] in ("srt", "vtt"))):
            raise InvalidRequest("Several formats or subtitle files need --output-dir.")
        self._sources: dict[Path, Path] = {}
        for file in files:
            for path in self._paths(file).values():
                if (other := self._sources.setdefault(path.resolve(), file)) != file:
                    raise InvalidRequest(f"{other} and {file} would both be written to {path}.")
        try:
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidRequest(f"Cannot write to {folder}: {error.strerror}.") from None

    def protect(self, inputs: Sequence[Path | None]) -> None:
        for path in filter(None, inputs):
            if path.resolve() in self._sources:
                raise InvalidRequest(f"A result would overwrite {path}. Choose another folder.")

    def write(self, file: Path, transcript: Transcript) -> None:
        for format, path in self._paths(file).items():
            try:
                path.write_text(render(transcript, format), "utf-8")
            except OSError as error:
                raise InvalidRequest(f"Cannot write {path}: {error.strerror}.") from None
        if not self._folder:
            format = self._formats[0]
            text = render(transcript, format)
            if self._many and format == "json":
                text = _Named(**dict(transcript), file=str(file)).model_dump_json()
            elif self._many:
                text = f"{file}: {text}"
            print(text, end="\n" if format == "json" else "", flush=True)

    def _paths(self, file: Path) -> dict[Format, Path]:
        return {
            format: self._folder / f"{file.stem}.{'txt' if format == 'text' else format}"
            for format in self._formats
            if self._folder
        }


class _Named(Transcript):
    file: str


async def _transcribe_all(
    choices: Choices, files: Sequence[Path], split_channels: bool, output: _Output
) -> bool:
    """Whether every file was transcribed in full."""
    whole = 0
    async with open_engine(choices) as engine:
        with _progress() as progress:
            task = progress.add_task("", total=len(files), reached="")

            def show(final: Final) -> None:
                progress.update(task, reached=timedelta(seconds=round(final.audio_end)))

            for file in files:
                progress.update(task, description=file.name, reached="")
                try:
                    transcript = await engine.transcribe(file, split_channels, show)
                except (InvalidAudio, TooLarge) as error:
                    tell(f"{file}: {error.message}")
                else:
                    output.write(file, transcript)
                    if not whole:
                        tell_skipped(transcript.keyterms)
                    if transcript.warning:
                        tell(f"{file}: {transcript.warning}")
                    whole += not transcript.warning
                progress.advance(task)
    return whole == len(files)


def _progress() -> Progress:
    console = Console(stderr=True, soft_wrap=True)
    return Progress(
        SpinnerColumn(),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description} {task.fields[reached]}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        # Rich would send it to its own console, and so away from a pipe.
        redirect_stdout=sys.stdout.isatty(),
    )
