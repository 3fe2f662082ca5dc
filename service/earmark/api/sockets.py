"""Runs a stream over a WebSocket, in any protocol's words."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from fastapi import WebSocket, WebSocketDisconnect

from earmark.api.metrics import StreamMeter
from earmark.api.service import service_of
from earmark.errors import EarmarkError, TimedOut
from earmark.events import Done, Error, Event, Message, SetContext, StreamOptions, ref_of
from earmark.options import Options
from earmark.pipeline.stream import Stream

log = logging.getLogger(__name__)

_ERROR_CODES = {"invalid_audio": 1007, "internal_error": 1011}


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
    with suppress(WebSocketDisconnect):
        # Bad options come back as events, because a browser cannot read why a handshake failed.
        await websocket.accept()
        try:
            options, stream_options = dialect.options()
            recognizer = await service.borrow(options)
            await _send(websocket, dialect, service.ready(recognizer))
            await _Conversation(websocket, dialect, recognizer.stream(stream_options)).run()
        except WebSocketDisconnect:
            raise
        except Exception as error:
            if not isinstance(error, EarmarkError):
                log.exception("A stream failed")
            event = Error.of(error)
            websocket.state.error = event.code
            await _send(websocket, dialect, event)
            await _close(websocket, event)


class _Conversation:
    def __init__(self, websocket: WebSocket, dialect: Dialect, stream: Stream) -> None:
        self._websocket, self._dialect, self._stream = websocket, dialect, stream
        self._service = service_of(websocket)
        self._meter = StreamMeter(self._service.metrics, stream.received)
        self._inbox: asyncio.Queue[bytes | str] = asyncio.Queue(1)

    async def run(self) -> None:
        duties = self._read, self._listen, self._speak, self._drain
        tasks = [asyncio.create_task(duty()) for duty in duties]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            self._stream.abandon()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        """Just far enough ahead to see a disconnect. No further: that holds back the sender."""
        while (frame := await self._websocket.receive())["type"] == "websocket.receive":
            await self._inbox.put(frame["text"] if frame.get("bytes") is None else frame["bytes"])

    async def _listen(self) -> None:
        patience = self._service.settings.idle_seconds
        while True:
            try:
                async with asyncio.timeout(patience):
                    frame = await self._inbox.get()
            except TimeoutError:
                idle = f"Nothing came for {patience} s. Send a keep-alive to hold a stream open."
                await self._stream.fail(TimedOut(idle))
                continue
            if isinstance(frame, str):
                await self._obey(frame)
            else:
                self._meter.frame_arrived()
                await self._stream.send_audio(frame)
                self._meter.heard_up_to(self._stream.received)

    async def _obey(self, text: str) -> None:
        try:
            self._service.check_text(len(text.encode()), "The message")
        except EarmarkError as error:
            await self._stream.refuse(error)
            return
        try:
            message = self._dialect.parse(text)
            if isinstance(message, SetContext):
                self._service.check_passage(message.context)
        except EarmarkError as error:
            await self._stream.refuse(error, ref_of(text))
        else:
            await self._stream.send(message)

    async def _speak(self) -> None:
        last = None
        async for last in self._stream.events():
            self._meter.sent(last)
            await _send(self._websocket, self._dialect, last)
        await _close(self._websocket, last)

    async def _drain(self) -> None:
        await self._service.capacity.draining.wait()
        await self._stream.drain(self._service.settings.drain_seconds)
        # The conversation is over only when the last events have been sent.
        await asyncio.Future()


async def _close(websocket: WebSocket, last: Event | None) -> None:
    if isinstance(last, Error):
        # Some clients show nothing but the reason, which has room for 123 bytes.
        reason = last.message.encode()[:123].decode(errors="ignore")
        await websocket.close(_ERROR_CODES.get(last.code, 1008), reason)
    else:
        await websocket.close(1012 if isinstance(last, Done) and last.reason == "drain" else 1000)


async def _send(websocket: WebSocket, dialect: Dialect, event: Event) -> None:
    for text in dialect.render(event):
        await websocket.send_text(text)
