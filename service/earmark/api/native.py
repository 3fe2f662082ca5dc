"""Earmark's own protocol."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Request, Response, WebSocket
from fastapi.responses import StreamingResponse
from starlette.datastructures import FormData, UploadFile

from earmark.api import examples
from earmark.api.fields import audio_upload, gather, read_form, take
from earmark.api.schemas import BINARY, TEXT, refusals, text_fields, upload_form
from earmark.api.service import Service, service_of
from earmark.api.sockets import serve_stream
from earmark.api.uploads import file_events, texts_of, whole_transcript
from earmark.api.vocabularies import VocabularyState
from earmark.biasing.files import read_keyterms_file
from earmark.biasing.plain_text import parse_keyterms
from earmark.events import Error, Event, Message, Ready, StreamOptions, parse_message
from earmark.formats import MEDIA_TYPES, Format, render
from earmark.options import Entries, Input, Options
from earmark.pipeline.file import FileJob
from earmark.results import ModelCard, Preview, Result, Transcript, omitted

router = APIRouter(prefix="/v1", tags=["Earmark"])

_NDJSON = "application/x-ndjson"


class FileOptions(Input):
    format: Format | Literal["ndjson"] = "json"
    """`ndjson` sends `ready` and each `final` as it comes, then one `done` or `error`."""
    split_channels: bool = False
    """Transcribe each channel alone."""


class LoadedModel(ModelCard):
    default: bool
    limits: dict[str, int]
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "earmark"


class ModelList(Result):
    """In the shape that OpenAI's clients read too."""

    object: Literal["list"] = "list"
    data: tuple[LoadedModel, ...]


class PreviewOptions(Options):
    keyterms_text: str = ""
    """More terms, as they would be typed in a form field."""


class ParsedPreview(Preview):
    entries: Entries = omitted(())
    """`keyterms_text` as JSON, ready for a stream's `set_keyterms`."""


class VocabularyList(Result):
    data: tuple[VocabularyState, ...]


class Problem(Result):
    code: str
    message: str
    param: str | None
    """The option at fault, if there is one."""


class ErrorBody(Result):
    error: Problem


def error_body(event: Error) -> ErrorBody:
    return ErrorBody(error=Problem(code=event.code, message=event.message, param=event.param))


_FORM = text_fields(Options, FileOptions) | {
    "keyterms_file": BINARY
    | {"description": "Plain text, JSON, or CSV or TSV with the columns term, weight, sounds_like."}
}
_MEDIA = dict.fromkeys([*MEDIA_TYPES.values(), _NDJSON], TEXT) | {
    "application/json": {"example": examples.TRANSCRIPT.model_dump(mode="json")}
}


@router.post(
    "/transcribe",
    response_model=Transcript,
    responses={200: {"content": _MEDIA}, **refusals(ErrorBody)},
    openapi_extra={"requestBody": upload_form(_FORM)},
    summary="Transcribe a file",
)
async def transcribe(request: Request, form: Annotated[FormData, Depends(read_form)]) -> Response:
    """Options are checked before any recognition starts. They may also stand in the query."""
    service = service_of(request)
    upload = audio_upload(form)
    values = await asyncio.to_thread(_values, request, form)
    wanted = take(values, FileOptions)
    recognizer = await service.borrow(Options.parse(values))
    job = service.open(recognizer, upload.file, wanted.split_channels)
    if wanted.format == "ndjson":
        lines = _lines(service, service.ready(recognizer), job)
        return StreamingResponse(lines, media_type=_NDJSON)
    if wanted.format == "json":
        transcript = await service.transcribe(job)
    else:
        transcript = await whole_transcript(service, job)
    body = await asyncio.to_thread(render, transcript, wanted.format)
    return Response(body, media_type=MEDIA_TYPES[wanted.format])


def _values(request: Request, form: FormData) -> dict[str, Any]:
    values = gather([*request.query_params.multi_items(), *texts_of(form, "file", "keyterms_file")])
    for upload in form.getlist("keyterms_file"):
        assert isinstance(upload, UploadFile)
        values["keyterms"] += read_keyterms_file(upload.file.read(), upload.filename or "")
    return values


async def _lines(service: Service, ready: Ready, job: FileJob) -> AsyncIterator[str]:
    yield ready.model_dump_json() + "\n"
    async with aclosing(file_events(service, job)) as events:
        async for event in events:
            yield event.model_dump_json() + "\n"


@router.post("/keyterms/preview", responses=refusals(ErrorBody), summary="Preview terms")
async def preview(
    request: Request, asked: Annotated[PreviewOptions, Body(examples=[examples.OPTIONS])]
) -> ParsedPreview:
    """Show what each term becomes, or why it is refused."""
    values = dict(asked)
    entries = tuple(await asyncio.to_thread(parse_keyterms, [values.pop("keyterms_text")]))
    values |= {"keyterms": asked.keyterms + entries, "skip_invalid_keyterms": True}
    recognizer = await service_of(request).borrow(Options.parse(values))
    return ParsedPreview(**dict(await asyncio.to_thread(recognizer.preview)), entries=entries)


_LISTING_REFUSALS = refusals(ErrorBody, 400, 404, 408, 422)


@router.get("/models", responses=_LISTING_REFUSALS, summary="List the models")
async def models(request: Request) -> ModelList:
    """The first is the default."""
    service = service_of(request)
    return ModelList(
        data=tuple(
            LoadedModel(**dict(recognizer.card), default=index == 0, limits=service.limits)
            for index, recognizer in enumerate(service.models.values())
        )
    )


@router.get("/vocabularies", responses=_LISTING_REFUSALS, summary="List the vocabularies")
async def vocabularies(request: Request) -> VocabularyList:
    """One row for each vocabulary and model, with what is wrong with its file, if anything."""
    return VocabularyList(data=await asyncio.to_thread(service_of(request).vocabularies.states))


class _Native:
    def __init__(self, websocket: WebSocket) -> None:
        self._query = websocket.query_params

    def options(self) -> tuple[Options, StreamOptions]:
        values = gather(self._query.multi_items())
        stream_options = take(values, StreamOptions)
        return Options.parse(values), stream_options

    def parse(self, text: str) -> Message:
        return parse_message(text)

    def render(self, event: Event) -> Sequence[str]:
        return [event.model_dump_json()]


@router.websocket("/stream")
async def stream(websocket: WebSocket) -> None:
    await serve_stream(websocket, _Native(websocket))
