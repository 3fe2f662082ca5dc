"""Runs a stream over a WebSocket, in any protocol's words."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from fastapi import WebSocket, WebSocketDisconnect

from earmark.api.service import service_of
from earmark.errors import EarmarkError
from earmark.events import Done, Error, Event, Message, StreamOptions, ref_of
from earmark.options import Options
from earmark.pipeline.stream import Stream

log = logging.getLogger(__name__)


class Dialect(Protocol):
    """One connection's translator."""

    def options(self) -> tuple[Options, StreamOptions]:
        """What the query asks for. May raise an EarmarkError."""

    def parse(self, text: str) -> Message:
        """May raise an EarmarkError, which is answered with an `error` event."""

    def render(self, event: Event) -> Sequence[str]:
        """The text frames for an event, if any."""


async def serve_stream(websocket: WebSocket, dialect: Dialect) -> None:
    service = service_of(websocket)
    # Refusals come as events, because a browser cannot read why a handshake failed.
    await websocket.accept()
    with suppress(WebSocketDisconnect):
        try:
            options, stream_options = dialect.options()
            recognizer = await service.borrow(options)
        except EarmarkError as error:
            await _send(websocket, dialect, Error.of(error))
            await websocket.close(1008)
            return
        await _send(websocket, dialect, service.ready(recognizer))
        stream = recognizer.stream(stream_options)
        tasks = [
            asyncio.create_task(direction(websocket, dialect, stream))
            for direction in (_listen, _speak)
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        except WebSocketDisconnect:
            raise
        except Exception as error:
            log.exception("A stream failed")
            await _send(websocket, dialect, Error.of(error))
            await websocket.close(1011)
        finally:
            for task in tasks:
                task.cancel()
            stream.abandon()


async def _listen(websocket: WebSocket, dialect: Dialect, stream: Stream) -> None:
    while (frame := await websocket.receive())["type"] == "websocket.receive":
        if (audio := frame.get("bytes")) is not None:
            await stream.send_audio(audio)
            continue
        try:
            message = dialect.parse(frame["text"])
        except EarmarkError as error:
            await stream.refuse(error, ref_of(frame["text"]))
        else:
            await stream.send(message)


async def _speak(websocket: WebSocket, dialect: Dialect, stream: Stream) -> None:
    last = None
    async for last in stream.events():
        await _send(websocket, dialect, last)
    await websocket.close(_close_code(last))


def _close_code(last: Event | None) -> int:
    if isinstance(last, Done):
        return 1012 if last.reason == "drain" else 1000
    return 1007 if isinstance(last, Error) and last.code == "invalid_audio" else 1008


async def _send(websocket: WebSocket, dialect: Dialect, event: Event) -> None:
    for text in dialect.render(event):
        await websocket.send_text(text)
