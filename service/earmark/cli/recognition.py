"""The flags that `transcribe` and `stream` share, and the engine that they choose."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import Field, FilePath, SecretStr

from earmark.api.settings import ModelSettings, Names
from earmark.biasing.files import read_keyterms_file
from earmark.biasing.plain_text import parse_keyterms
from earmark.client import Client, RemoteStream
from earmark.errors import InvalidRequest
from earmark.events import Final, StreamOptions
from earmark.options import Options
from earmark.pipeline.stream import Stream
from earmark.recognizer import Recognizer, load
from earmark.results import KeytermSummary, Transcript


class Choices(ModelSettings, Options):  # type: ignore[misc]
    keyterms: list[str] = Field([])  # type: ignore[assignment]
    """The names and jargon to expect, such as Kubernetes,Ceph:2.5. Repeatable."""
    vocabulary: Names = Field([])  # type: ignore[assignment]
    """Names of lists in the server's vocabulary folder."""
    keyterms_file: FilePath | None = None
    """Terms as plain text, JSON, CSV or TSV."""
    context_file: FilePath | None = None
    """A passage in a UTF-8 file."""
    url: Names = Field([])
    """A server to use, instead of loading a model here. Repeat it for replicas."""
    api_key: SecretStr | None = None
    """The server's key. Other users can see a flag, so prefer the variable."""

    def options(self) -> Options:
        terms, passage = parse_keyterms(self.keyterms), self.context
        if self.keyterms_file:
            terms += read_keyterms_file(self.keyterms_file.read_bytes(), self.keyterms_file.name)
        if self.context_file:
            try:
                passage += "\n" + self.context_file.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise InvalidRequest(f"Save {self.context_file} as UTF-8.", "context") from None
        model = self.model[0] if self.url and "model" in self.model_fields_set else None
        given = {name: getattr(self, name) for name in Options.model_fields}
        return Options.parse(given | {"model": model, "keyterms": terms, "context": passage})


class Local:
    """A model in this process."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer

    async def transcribe(
        self, file: Path, split_channels: bool, on_final: Callable[[Final], object]
    ) -> Transcript:
        job = self._recognizer.open(file, split_channels=split_channels)

        def reported() -> Iterator[Final]:
            for final in job:
                on_final(final)
                yield final

        try:
            return await asyncio.to_thread(job.transcript, reported())
        finally:
            job.cancel()

    @asynccontextmanager
    async def stream(self, audio: StreamOptions) -> AsyncIterator[Stream]:
        stream = self._recognizer.stream(audio)
        tell_skipped(self._recognizer.keyterms)
        try:
            yield stream
        finally:
            stream.abandon()


class Remote:
    """A model on a server."""

    def __init__(self, client: Client, options: Options) -> None:
        self._client, self._options = client, options

    async def transcribe(
        self, file: Path, split_channels: bool, on_final: Callable[[Final], object]
    ) -> Transcript:
        return await self._client.transcribe(
            file, self._options, split_channels=split_channels, on_final=on_final
        )

    def stream(self, audio: StreamOptions) -> RemoteStream:
        return self._client.stream(self._options, audio)


@asynccontextmanager
async def open_engine(choices: Choices) -> AsyncIterator[Local | Remote]:
    options = choices.options()
    if choices.url:
        key = choices.api_key.get_secret_value() if choices.api_key else None
        async with Client(choices.url, key) as client:
            yield Remote(client, options)
        return
    name, precision = choices.model[0], choices.precision
    with load(name, precision=precision, cache_dir=choices.cache_dir) as owner:
        yield Local(owner.borrow(options))


def tell(message: str) -> None:
    print(f"earmark: {message}", file=sys.stderr)


def tell_skipped(summary: KeytermSummary) -> None:
    for skipped in summary.skipped:
        tell(f"skipped {skipped.term!r}: {skipped.reason}")
