"""Form fields and query parameters, which are all text and may repeat, as options."""

import logging
import sys
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from earmark.api.service import service_of
from earmark.biasing.plain_text import parse_keyterms
from earmark.errors import InvalidRequest, Overloaded
from earmark.options import MAX_TERMS, Input

log = logging.getLogger(__name__)

T = TypeVar("T", bound=Input)


class _FormParser(MultiPartParser):
    """Limits the sum of all parts but the audio, since they are read into memory."""

    def __init__(self, request: Request) -> None:
        super().__init__(
            request.headers,
            request.stream(),
            max_files=4,
            max_fields=MAX_TERMS + 100,
            max_part_size=sys.maxsize,
        )
        self._service, self._text_bytes = service_of(request), 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        part = self._current_part
        if part.field_name != "file" or part.file is None:
            self._text_bytes += end - start
            self._service.check_text(self._text_bytes, "The form's text", part.field_name[:80])
        super().on_part_data(data, start, end)


async def read_form(request: Request) -> AsyncIterator[FormData]:
    """A dependency: the form, with room for a term per field. Its files end with the response."""
    form = FormData()
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        try:
            with spooling():
                form = await _FormParser(request).parse()
        except MultiPartException as error:
            raise InvalidRequest(f"The form cannot be read: {error.message}") from None
    try:
        yield form
    finally:
        await form.close()


@contextmanager
def spooling() -> Iterator[None]:
    """Around writing an upload to disk, which may be full."""
    try:
        yield
    except OSError as error:
        log.error("Cannot hold an upload: %s. Point TMPDIR at more space.", error.strerror)
        raise Overloaded(f"The server cannot hold the upload now: {error.strerror}.") from None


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
