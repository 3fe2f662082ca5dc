"""Takes on only the work that there is room for, and none once the server is stopping."""

import asyncio
from collections import Counter
from typing import Literal

from starlette.types import ASGIApp, Receive, Scope, Send

from earmark.api.refusals import error_response
from earmark.errors import Overloaded

Kind = Literal["upload", "stream"]


class Capacity:
    def __init__(self, uploads: int, streams: int) -> None:
        self.limits: dict[Kind, int] = {"upload": uploads, "stream": streams}
        self.in_use: Counter[Kind] = Counter()
        self.draining = asyncio.Event()
        self.released = asyncio.Event()

    def check_not_draining(self) -> None:
        if self.draining.is_set():
            raise Overloaded("This server is stopping. Try again, to reach another.")

    def take(self, kind: Kind) -> None:
        self.check_not_draining()
        if self.in_use[kind] >= (limit := self.limits[kind]):
            raise Overloaded(f"The server is busy: max_{kind}s is {limit}. Try again shortly.")
        self.in_use[kind] += 1

    def release(self, kind: Kind) -> None:
        self.in_use[kind] -= 1
        self.released.set()


class Admission:
    """Refuses before the body or the handshake, so that a proxy can try another replica."""

    def __init__(self, app: ASGIApp, capacity: Capacity) -> None:
        self._app, self._capacity = app, capacity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        kind: Kind = "upload" if scope["type"] == "http" else "stream"
        try:
            self._capacity.take(kind)
        except Overloaded as error:
            await error_response(scope, error)(scope, receive, send)
            return
        try:
            await self._app(scope, receive, send)
        finally:
            self._capacity.release(kind)
