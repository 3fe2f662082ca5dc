"""Gives each request an id, and records how it ended in the log and the metrics."""

import logging
import re
import time
import uuid

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api import logs
from earmark.api.metrics import Metrics
from earmark.api.refusals import error_response

log = logging.getLogger(__name__)

_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_STARTS = ("http.response.start", "websocket.http.response.start", "websocket.accept")
_POLLED = ("/healthz", "/readyz", "/metrics")
_CALLER_LEFT = 499


class Records:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await scope["app"].router(scope, receive, send)  # The guards are for requests alone.
            return
        given = Headers(scope=scope).get("x-request-id", "")
        id = given if _ID.fullmatch(given) else str(uuid.uuid4())
        scope.setdefault("state", {})["request_id"] = id
        began, status = time.monotonic(), None

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] in _STARTS:
                status = message.get("status", 101)
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", id.encode())]
            await send(message)

        token = logs.request_id.set(id)
        try:
            await self._app(scope, receive, reply)
        except Exception as error:
            log.exception("A request failed")
            if status is None:
                await error_response(scope, error)(scope, receive, reply)
        finally:
            self._record(scope, status or _CALLER_LEFT, time.monotonic() - began)
            logs.request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, as the path itself is the caller's text.
        route = getattr(scope.get("route"), "path", "none")
        if route in _POLLED:
            return
        error = scope["state"].get("error")
        self._metrics.requests.labels(route, status).inc()
        if error or (status >= 400 and status != _CALLER_LEFT):
            self._metrics.refusals.labels(error or f"http_{status}").inc()
        elif scope["type"] == "http":
            self._metrics.durations.labels(route).observe(seconds)
        fields = {"route": route, "status": status, "error": error, "seconds": round(seconds, 3)}
        log.info("Request" if scope["type"] == "http" else "Stream", extra={"fields": fields})
