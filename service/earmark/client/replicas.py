"""Finding a replica that will take a request."""

import asyncio
import json
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel
from websockets.exceptions import InvalidStatus, WebSocketException

from earmark.errors import EarmarkError, InvalidRequest, Overloaded, TooLarge
from earmark.events import Error

T = TypeVar("T")

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 3.0


class Unreachable(EarmarkError):
    """No server answered, or the connection broke."""

    code, status = "unreachable", 503


class Replicas:
    def __init__(self, urls: Sequence[str], api_key: str | None, patience: float) -> None:
        if not urls or not all(url.startswith(("http://", "https://")) for url in urls):
            raise InvalidRequest("A server's URL begins with http:// or https://.", "url")
        self.headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._urls = deque(url.rstrip("/") for url in urls)
        self._patience = patience
        self._has_answered = False

    async def attempt(self, request: Callable[[str], Awaitable[T]]) -> T:
        """Call `request` with each URL in turn, until one is neither busy nor gone."""
        deadline, wait = None, _FIRST_WAIT
        for tried in count(1):
            url = self._urls[0]
            try:
                result = await _with_our_errors(request, url)
            except (Overloaded, Unreachable) as error:
                self._has_answered |= isinstance(error, Overloaded)
                deadline = deadline or time.monotonic() + self._patience
                if self._urls[0] == url:
                    self._urls.rotate(-1)
                if tried % len(self._urls):
                    continue
                # An address that has never answered is more likely wrong than restarting.
                if not self._has_answered or time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(wait * random.uniform(0.5, 1))
                wait = min(2 * wait, _LONGEST_WAIT)
            else:
                break
        self._has_answered = True
        return result


async def _with_our_errors(request: Callable[[str], Awaitable[T]], url: str) -> T:
    try:
        return await request(url)
    except InvalidStatus as error:
        raise refusal_of(error.response.status_code, bytes(error.response.body)) from None
    except (OSError, httpx.TransportError, WebSocketException) as error:
        raise Unreachable(f"Cannot reach {url}: {str(error) or type(error).__name__}") from error


def refusal_of(status: int, body: bytes) -> EarmarkError:
    try:
        return Error.model_validate(json.loads(body)["error"]).exception()
    except (ValueError, LookupError, TypeError):
        # A proxy answered in the server's place.
        kind = Overloaded if status in (429, 502, 503, 504) else EarmarkError
        return (TooLarge if status == 413 else kind)(f"The server answered with status {status}.")


def as_text(*models: BaseModel, **others: Any) -> dict[str, str]:
    """Options as form fields or query parameters."""
    values = dict(others)
    for model in models:
        values |= model.model_dump(mode="json", exclude_defaults=True)
    if "vocabulary" in values:
        values["vocabulary"] = ",".join(values["vocabulary"])
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }
