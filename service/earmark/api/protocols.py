"""Every protocol that the service speaks, and its description."""

from typing import Any

from fastapi import FastAPI
from starlette.types import Scope

from earmark.api import deepgram, documents, native, openai, pages
from earmark.api.deepgram import wire
from earmark.events import Error


def install_protocols(app: FastAPI) -> None:
    for module in (native, openai, deepgram):
        app.include_router(module.router)
    documents.install(app)
    pages.install(app)


def error_body(scope: Scope, error: Error) -> dict[str, Any]:
    """An HTTP error in the shape that the route's clients read."""
    if scope["path"].endswith(openai.PATH):
        return openai.error_body(error).model_dump()
    if scope["path"].endswith(deepgram.PATH):
        return wire.error_body(error, scope).model_dump()
    return native.error_body(error).model_dump()
