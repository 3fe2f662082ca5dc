"""Errors as HTTP responses."""

from collections.abc import Mapping

from starlette.responses import JSONResponse
from starlette.types import Scope

from earmark.errors import EarmarkError, TooLarge
from earmark.events import Error

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def check_size(size: int, limit: int, what: str, name: str, param: str | None = None) -> None:
    """Refuse `what` if it is past the limit that goes by `name`."""
    if size > limit:
        raise TooLarge(f"{what} is too large: the limit, {name}, is {limit:,}.", param)


def error_response(
    scope: Scope,
    error: Exception,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    """It can also answer a WebSocket's handshake. Its code is noted for the log and metrics."""
    status = status or (error.status if isinstance(error, EarmarkError) else 500)
    event = Error.of(error)
    scope["state"]["error"] = event.code
    body = scope["app"].state.error_body(scope, event)
    return JSONResponse(body, status, headers or _HEADERS.get(status))
