"""Ends a request that is too large, stalls, or loses its caller."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api.refusals import check_size, error_response
from earmark.api.settings import Settings
from earmark.errors import EarmarkError, TimedOut, TooLarge

MAX_QUERY_BYTES = 128 << 10


class Limits:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_query(scope)
            self._check_body(scope, int(Headers(scope=scope).get("content-length", 0)))
        except EarmarkError as error:
            await error_response(scope, error)(scope, receive, send)
            return
        run = self._supervise if scope.get("method") == "POST" else self._app
        await run(scope, receive, send)

    async def _supervise(self, scope: Scope, receive: Receive, send: Send) -> None:
        inbox: asyncio.Queue[Message] = asyncio.Queue(1)
        started = answered = False

        async def reply(message: Message) -> None:
            nonlocal started, answered
            started = True
            answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        work = asyncio.ensure_future(self._app(scope, inbox.get, reply))
        watch = asyncio.create_task(self._relay(scope, receive, inbox))
        try:
            await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
            if answered or work.done():
                await work
            elif (error := watch.result()) and not started:
                await error_response(scope, error)(scope, receive, send)
        finally:
            watch.cancel()
            work.cancel()
            # The request keeps its place until its work has really stopped.
            await asyncio.gather(work, watch, return_exceptions=True)

    async def _relay(
        self, scope: Scope, receive: Receive, inbox: asyncio.Queue[Message]
    ) -> EarmarkError | None:
        """Pass the body on, and return when the caller has left or must be refused."""
        size, patience = 0, self._settings.idle_seconds
        more = True
        try:
            while True:
                message = await asyncio.wait_for(receive(), patience if more else None)
                if message["type"] == "http.disconnect":
                    return None
                if more:
                    size += len(message["body"])
                    self._check_body(scope, size)
                    more = message.get("more_body", False)
                    await inbox.put(message)
        except TimeoutError:
            return TimedOut(f"The upload stalled: nothing came for {patience} s.")
        except TooLarge as error:
            return error

    def _check_body(self, scope: Scope, size: int) -> None:
        check_size(size, self._settings.max_upload_bytes, "The upload", "max_upload_bytes")
        # FastAPI reads a declared body into memory, where an upload goes to disk.
        if getattr(scope.get("route"), "body_field", None):
            check_size(size, self._settings.max_text_bytes, "The JSON body", "max_text_bytes")


def _check_query(scope: Scope) -> None:
    if len(scope["query_string"]) > MAX_QUERY_BYTES:
        raise TooLarge(
            f"The query is longer than {MAX_QUERY_BYTES:,} bytes. Send long lists and passages as "
            "form fields or, on a stream, in `set_keyterms` and `set_context` messages."
        )
