"""Who may call: API keys, and the origins of web pages."""

import hmac
import ipaddress
import re
from collections.abc import Iterator

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api.refusals import error_response
from earmark.api.settings import Settings
from earmark.errors import EarmarkError, Forbidden, InvalidRequest, Unauthorized

_PUBLIC = re.compile(r"/(|healthz|readyz|docs|openapi\.json|asyncapi\.json|static/.*)")
_SCHEMES = ("bearer", "token")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def check_exposure(settings: Settings) -> None:
    if not (settings.api_keys or settings.allow_no_key or is_loopback(settings.host)):
        raise InvalidRequest(
            f"Listening on {settings.host!r} with no key would open the service to the network. "
            "Set EARMARK_API_KEYS, or pass --allow-no-key.",
            "host",
        )


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins = app, settings.allowed_origins
        self._keys = [key.encode() for key in settings.api_keys]
        self._local_only = not (self._keys or settings.allow_no_key)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        if scope.get("method") not in ("GET", "HEAD") or not _PUBLIC.fullmatch(scope["path"]):
            try:
                self._check_origin(connection)
                self._check_key(connection)
            except EarmarkError as error:
                await error_response(scope, error)(scope, receive, send)
                return

        async def select_subprotocol(message: Message) -> None:
            # A browser drops the connection unless one of its subprotocols is selected.
            if message["type"] == "websocket.accept":
                offered = (each for each in scope["subprotocols"] if each.lower() in _SCHEMES)
                message["subprotocol"] = next(offered, None)
            await send(message)

        await self._app(scope, receive, select_subprotocol)

    def _check_origin(self, connection: HTTPConnection) -> None:
        """CORS alone would not do: it neither stops a form's POST nor covers WebSockets."""
        origin = connection.headers.get("origin")
        if origin is None or origin in self._origins or "*" in self._origins:
            return
        host = connection.headers.get("host", "").lower()
        # Any site can point its own name at loopback, and would then count as our origin.
        trusted = not self._local_only or is_loopback(re.sub(r":\d+$", "", host))
        if not trusted or origin not in (f"http://{host}", f"https://{host}"):
            raise Forbidden(
                f"Pages from {origin[:100]!r} may not use this service. "
                "The operator can add the origin to EARMARK_ALLOWED_ORIGINS."
            )

    def _check_key(self, connection: HTTPConnection) -> None:
        if self._keys and not any(
            hmac.compare_digest(offered.encode("latin-1"), key)
            for offered in _offered_keys(connection)
            for key in self._keys
        ):
            raise Unauthorized(
                "The API key is missing or wrong. Send `Authorization: Bearer KEY` or, from a "
                'browser, the WebSocket subprotocols ["bearer", KEY].'
            )


def _offered_keys(connection: HTTPConnection) -> Iterator[str]:
    header = connection.headers.get("authorization", "").split(maxsplit=1)
    for words in (header, connection.scope.get("subprotocols", ())):
        if len(words) > 1 and words[0].lower() in _SCHEMES:
            yield words[1]
