"""A live stream that outlasts the replica on which it began."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlencode

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from earmark import events
from earmark.client.backlog import Backlog, as_frame
from earmark.client.replicas import Replicas, Unreachable, as_text
from earmark.errors import Overloaded, TooLarge
from earmark.events import SAMPLE_BYTES, Done, Error, Event, Message, Ready, StreamOptions
from earmark.options import Options
from earmark.results import KeytermSummary

_UNSENT_BYTES = 1 << 18
_REF_BYTES = 32
_KEEP_ALIVE_SECONDS = 5
_MARK_EVERY_BYTES = 1 << 20
# Audio that ends this many connections in a row would end the next one too.
_FRUITLESS_CONNECTIONS = 5


class RemoteStream:
    """Send audio and messages, and read `events()`, as with a recognizer's own stream.

    After a drain or a crash it goes on elsewhere from `audio_end`, with the terms then in force.
    Times, ids and revisions run on as if nothing had happened.
    """

    def __init__(self, replicas: Replicas, options: Options, audio: StreamOptions) -> None:
        self._replicas, self._options, self._audio = replicas, options, audio
        self._frame_bytes = SAMPLE_BYTES.get(audio.encoding, 0) * audio.channels
        self._backlog = Backlog()
        self._inbox: asyncio.Queue[Event | None] = asyncio.Queue()
        self._to_send, self._has_room = asyncio.Event(), asyncio.Event()
        self._id = self._revision = self._max_text_bytes = 0
        self._is_open = False
        self.resumes = 0
        """How often it has moved to another connection."""

    async def __aenter__(self) -> Self:
        socket, ready = await self._replicas.attempt(self._connect)
        self._inbox.put_nowait(ready)
        self._running = asyncio.create_task(self._run(socket))
        await asyncio.sleep(0)  # From its first step on, the task closes the socket.
        return self

    async def __aexit__(self, *_: object) -> None:
        self._running.cancel()
        await asyncio.gather(self._running, return_exceptions=True)

    async def send_audio(self, data: bytes) -> None:
        """Waits while the server is behind. Raises the error that ended the stream, if one did."""
        while self._is_alive() and self._backlog.end - self._backlog.sent > _UNSENT_BYTES:
            self._has_room.clear()
            await self._has_room.wait()
        if self._is_alive():
            self._backlog.add_audio(data)
            self._to_send.set()

    async def send(self, message: Message) -> None:
        """The reply comes among the events. `Close` ends the stream."""
        self._check_size(message)
        if self._is_alive() and not isinstance(message, events.KeepAlive):
            self._backlog.add_message(message)
            self._to_send.set()

    async def events(self) -> AsyncIterator[Event]:
        """From `ready` to `done`. A refused message gives an `error`; a failure is raised."""
        while (event := await self._inbox.get()) is not None:
            yield event
        await self._running

    def _check_size(self, message: Message) -> None:
        """The server would not read it, and so could not say which message it refused."""
        if len(as_frame(message).encode()) + _REF_BYTES > self._max_text_bytes:
            limit = f"the limit, max_text_bytes, is {self._max_text_bytes:,}"
            raise TooLarge(f"The message is too large: {limit}.")

    def _is_alive(self) -> bool:
        if self._running.done() and not self._running.cancelled():
            self._running.result()
        return not self._running.done()

    async def _connect(self, url: str) -> tuple[ClientConnection, Ready]:
        """Terms and passages go in messages, since a query is short and gets logged."""
        options, audio = self._options, self._audio
        samples = self._backlog.start // self._frame_bytes if self._frame_bytes else 0
        offset = audio.start_offset + samples / audio.sample_rate
        query = as_text(
            options.model_copy(update={"keyterms": (), "context": ""}),
            audio.model_copy(update={"start_offset": offset}),
        )
        setup: list[Message] = []
        if options.keyterms:
            setup.append(events.SetKeyterms(keyterms=options.keyterms))
        if options.context:
            setup.append(events.SetContext(context=options.context))
        address = f"ws{url.removeprefix('http')}/v1/stream?{urlencode(query)}"
        # A pong waits behind the audio that a busy server has yet to read.
        socket = await connect(
            address,
            additional_headers=self._replicas.headers,
            compression=None,
            max_size=None,
            ping_timeout=60,
        )
        try:
            ready = await _expect(socket)
            assert isinstance(ready, Ready)
            self._max_text_bytes = ready.limits["max_text_bytes"]
            for message in setup:
                self._check_size(message)
                await socket.send(as_frame(message))
                summary = KeytermSummary(**dict(await _expect(socket)))
                ready = ready.model_copy(update={"keyterms": summary})
        except BaseException:
            await socket.close()
            raise
        return socket, ready

    async def _run(self, socket: ClientConnection) -> None:
        fruitless = 0
        try:
            while True:
                before = self._backlog.start
                if await self._converse(socket):
                    return
                lost = before == self._backlog.start and socket.close_code != 1012
                fruitless = fruitless + 1 if lost else 0
                if not self._frame_bytes or fruitless == _FRUITLESS_CONNECTIONS:
                    why = "It keeps ending." if self._frame_bytes else "Only raw audio can resume."
                    raise Unreachable(f"The stream was cut off (code {socket.close_code}). {why}")
                self._backlog.rewind()
                socket, _ = await self._replicas.attempt(self._connect)
                self.resumes += 1
        finally:
            self._inbox.put_nowait(None)
            self._has_room.set()

    async def _converse(self, socket: ClientConnection) -> bool:
        """Whether the stream came to its own end on this connection."""
        sending = asyncio.create_task(self._send_backlog(socket))
        try:
            with suppress(ConnectionClosed):
                async for text in socket:
                    if (event := self._digest(events.parse_event(text))) is not None:
                        self._inbox.put_nowait(event)
                    if isinstance(event, Done):
                        return True
            return False
        finally:
            sending.cancel()
            await socket.close()

    async def _send_backlog(self, socket: ClientConnection) -> None:
        backlog, marked = self._backlog, self._backlog.start
        with suppress(ConnectionClosed):
            while True:
                self._to_send.clear()
                while (frame := backlog.next_frame()) is not None:
                    await socket.send(frame)
                    self._has_room.set()
                    if not self._frame_bytes:
                        backlog.forget(backlog.sent)
                    elif backlog.sent - marked >= _MARK_EVERY_BYTES:
                        marked = backlog.sent
                        await socket.send(as_frame(events.Mark()))
                try:
                    async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                        await self._to_send.wait()
                except TimeoutError:
                    await socket.send(as_frame(events.KeepAlive()))

    def _digest(self, event: Event) -> Event | None:
        """Note what the server has dealt with, and give the event as the caller should see it."""
        if isinstance(event, events.Final | events.Marked | Done):
            samples = round((event.audio_end - self._audio.start_offset) * self._audio.sample_rate)
            self._backlog.forget(samples * self._frame_bytes)
        match event:
            case events.SpeechStarted():
                repeated, self._is_open = self._is_open, True
                return None if repeated else event.model_copy(update={"id": self._id})
            case events.Partial():
                return event.model_copy(update={"id": self._id})
            case events.Final():
                numbers = {"id": self._id, "revision": self._revision}
                self._id, self._is_open = self._id + 1, False
                return event.model_copy(update=numbers)
            case Ready() | events.Draining() | Done(reason="drain"):
                return None
        message = self._backlog.answered(event.ref)
        if message is None:
            if isinstance(event, Error):
                raise event.exception()
            return None
        changes: dict[str, Any] = {"ref": message.ref}
        if isinstance(event, events.KeytermsSet):
            assert isinstance(message, events.SetKeyterms | events.SetContext)
            self._options = self._options.model_copy(update=message.changes())
            self._revision = changes["revision"] = self._revision + 1
        return event.model_copy(update=changes)


async def _expect(socket: ClientConnection) -> Event:
    event = events.parse_event(await socket.recv())
    if isinstance(event, Error):
        raise event.exception()
    if isinstance(event, events.Draining):
        raise Overloaded("The server is stopping.")
    return event
