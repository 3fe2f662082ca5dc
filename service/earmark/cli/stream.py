"""`earmark stream`."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from earmark.audio import RATE
from earmark.audio.files import AudioFile
from earmark.cli.recognition import Choices, open_engine, tell_skipped
from earmark.client import RemoteStream
from earmark.errors import EarmarkError, InvalidAudio
from earmark.events import Close, Encoding, Error, Final, Partial, Ready, StreamOptions
from earmark.pipeline.stream import Stream

_STDIN = Path("-")
_FRAME = RATE // 10
_FILE_HEADERS = (b"RIFF", b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04", b"\x1a\x45\xdf\xa3")


def stream(
    choices: Choices,
    file: Annotated[Path, typer.Argument(help="A file, or - for standard input.")] = _STDIN,
    format: Annotated[
        Literal["text", "ndjson"],
        typer.Option("--format", "-f", help="A line for each final, or for each event."),
    ] = "text",
    fast: Annotated[
        bool, typer.Option("--fast", help="Send a file at once, not at the speed of speech.")
    ] = False,
    encoding: Annotated[Encoding, typer.Option(help="Of standard input.")] = "pcm_s16le",
    sample_rate: Annotated[int, typer.Option(help="Of standard input.")] = RATE,
    channels: Annotated[int, typer.Option(help="Of standard input.")] = 1,
) -> None:
    """Transcribe live, here or on a server. Ctrl-C finishes what has been heard."""
    source = None
    if file == _STDIN:
        frames = _standard_input(encoding)
    else:
        blocks = iter(source := AudioFile(file))
        if (first := next(blocks, None)) is None:
            raise InvalidAudio(f"{file} holds no audio.", "file")
        encoding, sample_rate, channels = "pcm_f32le", RATE, first.shape[1]
        frames = _paced(chain([first], blocks), fast)
    layout = {"encoding": encoding, "sample_rate": sample_rate, "channels": channels}
    audio = StreamOptions.parse(layout | {"partials": format == "ndjson" or sys.stderr.isatty()})
    asyncio.run(_run(choices, audio, frames, format == "ndjson"))
    if source and source.warning:
        raise InvalidAudio(source.warning, "file")


def _standard_input(encoding: Encoding) -> Iterator[bytes]:
    # Unbuffered, since a buffer's lock would stop the interpreter from exiting.
    data = os.read(sys.stdin.fileno(), 1 << 16)
    if encoding != "container" and data.startswith(_FILE_HEADERS):
        raise InvalidAudio(
            "Standard input has a file header, but must be raw samples. Name the file instead, "
            "or give --encoding container for WebM and Ogg.",
            "encoding",
        )
    while data:
        yield data
        data = os.read(sys.stdin.fileno(), 1 << 16)


def _paced(blocks: Iterator[np.ndarray], fast: bool) -> Iterator[bytes]:
    due = time.monotonic()
    for block in blocks:
        for at in range(0, len(block), _FRAME):
            frame = block[at : at + _FRAME]
            due += len(frame) / RATE
            time.sleep(0 if fast else max(due - time.monotonic(), 0))
            yield frame.astype("<f4").tobytes()


async def _run(choices: Choices, audio: StreamOptions, frames: Iterator[bytes], raw: bool) -> None:
    loop = asyncio.get_running_loop()
    async with open_engine(choices) as engine, engine.stream(audio) as live:
        ended: asyncio.Future[Exception | None] = loop.create_future()

        def end(error: Exception | None = None) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if not ended.done():
                ended.set_result(error)

        def feed() -> None:
            failure = None
            try:
                for frame in frames:
                    asyncio.run_coroutine_threadsafe(live.send_audio(frame), loop).result()
                    if ended.done():
                        return
            except Exception as error:
                failure = error
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(end, failure)

        async def close() -> None:
            await ended
            with suppress(EarmarkError):  # Reading the events raises it too.
                await live.send(Close())

        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(end))
        # A daemon, because nothing can interrupt a read of standard input.
        threading.Thread(target=feed, daemon=True).start()
        closing = asyncio.create_task(close())
        try:
            await _show(live, raw)
        finally:
            closing.cancel()
            signal.signal(signal.SIGINT, before)
        if failure := await ended:
            raise failure


async def _show(live: Stream | RemoteStream, raw: bool) -> None:
    """Finals go to standard output. A terminal also shows the partial, until its final comes."""
    console = Console(stderr=True, soft_wrap=True, quiet=not sys.stderr.isatty())
    on_terminal = sys.stdout.isatty() and sys.stderr.isatty()
    waiting = Text("Listening. Ctrl-C ends.", "dim")
    with Live(waiting, console=console, transient=True, redirect_stdout=on_terminal) as line:
        async for event in live.events():
            if raw:
                print(event.model_dump_json(), flush=True)
            match event:
                case Ready():
                    tell_skipped(event.keyterms)
                case Partial() if not raw:
                    line.update(Text(event.text[-console.width + 1 :], "dim"))
                case Final() if not raw:
                    line.update(waiting)
                    if event.text:
                        print(event.text, flush=True)
                case Error():
                    raise event.exception()
