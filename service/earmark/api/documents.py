"""The OpenAPI and AsyncAPI documents, made from the models that the routes use."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from earmark.api import examples
from earmark.api.schemas import BINARY, Schema, text_fields
from earmark.events import StreamOptions
from earmark.options import Options

_SUMMARY = "Speech-to-text that gets your own words right."
_SECURITY = {
    "key": {
        "type": "http",
        "scheme": "bearer",
        "description": "Needed if the server has keys. `Token` may stand for `Bearer`.",
    }
}
_STREAM = (
    "Binary frames are audio, of any size, cut anywhere. Text frames are JSON with a `type`, and "
    "take effect in order with the audio. A browser sends its key as the subprotocols "
    '`["bearer", KEY]`. Long or private lists belong in messages, not in the query.'
)


def install(app: FastAPI) -> None:
    app.openapi = cache(partial(openapi, app))  # type: ignore[method-assign]

    @app.get("/asyncapi.json", include_in_schema=False)
    def stream_document() -> Schema:
        return asyncapi(app.version)


def openapi(app: FastAPI) -> Schema:
    document = get_openapi(
        title=app.title, version=app.version, description=_SUMMARY, routes=app.routes
    )
    document["components"]["securitySchemes"] = _SECURITY
    for path in document["paths"].values():
        for operation in path.values():
            if "401" in operation["responses"]:
                operation["security"] = [{"key": []}, {}]
    return document


@cache
def asyncapi(version: str) -> Schema:
    sent, received = examples.MESSAGES, examples.EVENTS
    modes: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        *((type(message), "validation") for message in sent),
        *((type(event), "serialization") for event in received),
    ]
    _, found = models_json_schema(modes, ref_template="#/components/schemas/{model}")
    schemas = found["$defs"]
    for example in (*sent, *received):
        schemas[type(example).__name__].setdefault("required", []).insert(0, "type")
    audio = {"summary": "Audio.", "contentType": "application/octet-stream", "payload": BINARY}
    query = {"type": "object", "properties": text_fields(Options, StreamOptions)}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Earmark's stream", "version": version, "description": _SUMMARY},
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:8000", "protocol": "ws"}},
        "channels": {
            "stream": {
                "address": "/v1/stream",
                "description": _STREAM,
                "bindings": {"ws": {"method": "GET", "query": query}},
                "messages": {"audio": audio}
                | {each.type: _message(each) for each in (*sent, *received)},
            }
        },
        "operations": {
            "listen": _operation("receive", ["audio", *(each.type for each in sent)]),
            "answer": _operation("send", [each.type for each in received]),
        },
        "components": {"schemas": schemas, "securitySchemes": _SECURITY},
    }


def _message(example: BaseModel) -> dict[str, Any]:
    given = example.model_dump(mode="json", exclude_none=True)
    return {
        "summary": example.__doc__,
        "payload": {"$ref": f"#/components/schemas/{type(example).__name__}"},
        "examples": [{"payload": {"type": given["type"]} | given}],
    }


def _operation(action: str, names: Sequence[str]) -> Schema:
    """`action` is what the server does."""
    return {
        "action": action,
        "channel": {"$ref": "#/channels/stream"},
        "messages": [{"$ref": f"#/channels/stream/messages/{name}"} for name in names],
    }
