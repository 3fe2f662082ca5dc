"""Form fields and query parameters, which are all text and may repeat, as options."""

from collections.abc import AsyncIterator, Iterable
from typing import Any, TypeVar

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from earmark.biasing.plain_text import parse_keyterms
from earmark.errors import InvalidRequest
from earmark.options import MAX_TERMS, Input

T = TypeVar("T", bound=Input)

_MAX_FIELD_BYTES = 16 << 20


async def read_form(request: Request) -> AsyncIterator[FormData]:
    """A dependency: the form, with room for a term per field. Its files end with the response."""
    try:
        form = await request.form(
            max_files=4, max_fields=MAX_TERMS + 100, max_part_size=_MAX_FIELD_BYTES
        )
    except HTTPException as error:
        raise InvalidRequest(f"The form cannot be read: {error.detail}") from None
    try:
        yield form
    finally:
        await form.close()


def audio_upload(form: FormData) -> UploadFile:
    files = form.getlist("file")
    if len(files) != 1 or not isinstance(files[0], UploadFile):
        raise InvalidRequest(
            "Send one audio file in the multipart field `file` (with curl: -F file=@call.wav).",
            "file",
        )
    return files[0]


def gather(fields: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The fields by name. Lists may repeat; an empty field counts as not given."""
    given: dict[str, list[str]] = {}
    for name, value in fields:
        given.setdefault(name, []).append(value)
    values: dict[str, Any] = {
        "keyterms": parse_keyterms(given.pop("keyterms", [])),
        "vocabulary": ",".join(given.pop("vocabulary", [])).replace(",", " ").split(),
    }
    for name, repeats in given.items():
        if len(set(repeats)) > 1:
            raise InvalidRequest(f"{name!r:.80} is given more than once.", name[:80])
        if repeats[0]:
            values[name] = repeats[0]
    return values


def take(values: dict[str, Any], kind: type[T]) -> T:
    """Remove the values that belong to `kind`, and make one."""
    return kind.parse({name: values.pop(name) for name in kind.model_fields if name in values})
