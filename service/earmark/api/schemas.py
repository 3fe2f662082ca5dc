"""Describes to OpenAPI what the routes read by hand: forms, queries and raw bodies."""

from typing import Any

from pydantic import BaseModel

from earmark.errors import ModelLoadError
from earmark.events import ERROR_KINDS

Schema = dict[str, Any]

BINARY: Schema = {"type": "string", "format": "binary"}
TEXT: Schema = {"schema": {"type": "string"}}

_KEYTERMS: Schema = {
    "type": "array",
    "items": {"type": "string"},
    "description": "The names and jargon to expect: plain text or a JSON array. Repeatable.",
    "examples": [["Kubernetes,Ceph:2.5"]],
}


def text_fields(*models: type[BaseModel]) -> dict[str, Schema]:
    """The models' fields as they are written in a form or a query, where there is no null."""
    fields: dict[str, Schema] = {}
    for model in models:
        for name, field in model.model_json_schema()["properties"].items():
            kinds = [each for each in field.get("anyOf", ()) if each != {"type": "null"}]
            if len(kinds) == 1:
                del field["anyOf"]
                field |= kinds[0]
            fields[name] = {
                key: value for key, value in field.items() if key != "title" and value is not None
            }
    return fields | {"keyterms": _KEYTERMS} if "keyterms" in fields else fields


def upload_form(fields: dict[str, Schema]) -> Schema:
    audio = BINARY | {"description": "The audio, in any common format."}
    schema = {
        "type": "object",
        "properties": {"file": audio, **fields},
        "required": ["file"],
        "additionalProperties": False,
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def in_query(fields: dict[str, Schema]) -> list[Schema]:
    return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]


def refusals(body: type[BaseModel], *but: int) -> dict[int | str, Schema]:
    """A response for each status that an error can have, `but` for some."""
    codes: dict[int, set[str]] = {}
    for kind in ERROR_KINDS.values():
        if kind is not ModelLoadError:  # A request never loads a model.
            codes.setdefault(kind.status, set()).add(f"`{kind.code}`")
    responses: dict[int | str, Schema] = {
        status: {"model": body, "description": ", ".join(sorted(codes[status]))}
        for status in sorted(codes.keys() - but)
    }
    wait = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
    responses[503]["headers"] = {"Retry-After": wait}
    return responses
