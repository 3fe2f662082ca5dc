"""An asynchronous client for an Earmark server, or for several replicas of one."""

import io
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, BinaryIO, Self

import httpx

from earmark.client.replicas import Replicas, Unreachable, as_text, refusal_of
from earmark.client.stream import RemoteStream
from earmark.errors import InvalidAudio
from earmark.events import Done, Error, Final, Ready, StreamOptions, parse_event
from earmark.options import Options
from earmark.results import Preview, Transcript

__all__ = ["Client", "RemoteStream", "Unreachable"]

# A long silence in a file, or a wait for a busy server, sends nothing back for a while.
_TIMEOUT = httpx.Timeout(600, connect=5)


class Client:
    """A busy or stopping server is tried again, on each of `urls` in turn, for `patience` seconds.

    A refusal is raised as the EarmarkError that the server named.
    """

    def __init__(
        self,
        urls: str | Sequence[str] = "http://127.0.0.1:8000",
        api_key: str | None = None,
        patience: float = 30,
    ) -> None:
        self._replicas = Replicas([urls] if isinstance(urls, str) else urls, api_key, patience)
        self._http = httpx.AsyncClient(headers=self._replicas.headers, timeout=_TIMEOUT)

    async def transcribe(
        self,
        audio: str | os.PathLike[str] | bytes | BinaryIO,
        options: Options | None = None,
        *,
        split_channels: bool = False,
        on_final: Callable[[Final], object] | None = None,
    ) -> Transcript:
        """`on_final` sees each segment once, as soon as it is done."""
        fields = as_text(options or Options(), split_channels=split_channels, format="ndjson")
        reported = 0

        async def attempt(url: str) -> Transcript:
            nonlocal reported
            finals: list[Final] = []
            upload = {"file": ("audio", file)}  # httpx rewinds it.
            async with self._post(f"{url}/v1/transcribe", data=fields, files=upload) as response:
                async for line in _lines(response):
                    match event := parse_event(line):
                        case Ready():
                            ready = event
                        case Final():
                            finals.append(event)
                            if on_final and len(finals) > reported:
                                reported += 1
                                on_final(event)
                        case Done():
                            return _transcript(ready, finals, event)
                        case Error():
                            raise event.exception()
            raise Unreachable(f"The answer from {url} was cut short.")

        with ExitStack() as stack:
            if isinstance(audio, str | os.PathLike):
                audio = stack.enter_context(_open(audio))
            file = io.BytesIO(audio) if isinstance(audio, bytes) else audio
            return await self._replicas.attempt(attempt)

    async def preview(self, options: Options) -> Preview:
        """What each term becomes, or why it is refused."""

        async def attempt(url: str) -> Preview:
            body = options.model_dump(mode="json", exclude_defaults=True)
            async with self._post(f"{url}/v1/keyterms/preview", json=body) as response:
                return Preview.model_validate_json(await response.aread())

        return await self._replicas.attempt(attempt)

    def stream(
        self, options: Options | None = None, audio: StreamOptions | None = None
    ) -> RemoteStream:
        """Use it with `async with`."""
        return RemoteStream(self._replicas, options or Options(), audio or StreamOptions())

    @asynccontextmanager
    async def _post(self, url: str, **content: Any) -> AsyncIterator[httpx.Response]:
        async with self._http.stream("POST", url, **content) as response:
            if response.status_code != httpx.codes.OK:
                raise refusal_of(response.status_code, await response.aread())
            yield response

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _open(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise InvalidAudio(f"Cannot read {path}: {error.strerror}.", "file") from None


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """Unlike httpx's own, these do not end at a U+2028 inside a string."""
    rest = b""
    async for chunk in response.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line


def _transcript(ready: Ready, finals: Sequence[Final], done: Done) -> Transcript:
    return Transcript.of(
        (final.segment() for final in finals),
        model=ready.model,
        duration=done.audio_end,
        language_applied=ready.language_applied,
        keyterms=ready.keyterms,
        warning=done.warning,
    )
