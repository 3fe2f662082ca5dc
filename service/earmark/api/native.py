"""Earmark's own protocol."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response, WebSocket
from fastapi.responses import StreamingResponse
from starlette.datastructures import FormData

from earmark.api.fields import audio_upload, gather, read_form, take
from earmark.api.service import Service, service_of
from earmark.api.sockets import serve_stream
from earmark.biasing.files import read_keyterms_file
from earmark.errors import EarmarkError, InvalidAudio, InvalidRequest
from earmark.events import Done, Error, Event, Message, Ready, StreamOptions, parse_message
from earmark.formats import MEDIA_TYPES, Format, render
from earmark.options import Input, Options
from earmark.pipeline.file import FileJob
from earmark.results import ModelCard, Preview, Result, Transcript

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1")


class FileOptions(Input):
    format: Format | Literal["ndjson"] = "json"
    """`ndjson` sends `ready` and each `final` as it comes, then one `done` or `error`."""
    split_channels: bool = False
    """Transcribe each channel alone."""


class LoadedModel(ModelCard):
    default: bool
    limits: dict[str, float]
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "earmark"


class ModelList(Result):
    """In the shape that OpenAI's clients read too."""

    object: Literal["list"] = "list"
    data: tuple[LoadedModel, ...]


@router.post("/transcribe", response_model=Transcript)
async def transcribe(request: Request, form: Annotated[FormData, Depends(read_form)]) -> Response:
    """Transcribe a file."""
    service = service_of(request)
    upload = audio_upload(form)
    values = await asyncio.to_thread(_values, request, form)
    wanted = take(values, FileOptions)
    recognizer = await service.borrow(Options.parse(values))
    job = service.open(recognizer, upload.file, wanted.split_channels)
    if wanted.format == "ndjson":
        lines = _lines(service, service.ready(recognizer), job)
        return StreamingResponse(lines, media_type="application/x-ndjson")
    transcript = await service.transcribe(job)
    if transcript.warning and wanted.format != "json":
        raise InvalidAudio(f"{transcript.warning} The json format gives what was read.", "file")
    body = await asyncio.to_thread(render, transcript, wanted.format)
    return Response(body, media_type=MEDIA_TYPES[wanted.format])


def _values(request: Request, form: FormData) -> dict[str, Any]:
    fields, from_files = request.query_params.multi_items(), []
    for name, value in form.multi_items():
        if name == "keyterms_file":
            if isinstance(value, str):
                raise InvalidRequest(f"Send a file (with curl: -F {name}=@terms.csv).", name)
            from_files += read_keyterms_file(value.file.read(), value.filename or "")
        elif isinstance(value, str):
            fields.append((name, value))
        elif name != "file":
            raise InvalidRequest(f"{name!r:.80} must be a text field, not a file.", name[:80])
    values = gather(fields)
    values["keyterms"] += from_files
    return values


async def _lines(service: Service, ready: Ready, job: FileJob) -> AsyncIterator[str]:
    yield ready.model_dump_json() + "\n"
    last: Event
    try:
        async with aclosing(service.finals(job)) as finals:
            async for final in finals:
                yield final.model_dump_json() + "\n"
        last = Done(audio_end=job.audio.duration, warning=job.audio.warning)
    except Exception as error:
        if not isinstance(error, EarmarkError):
            log.exception("A transcription failed")
        last = Error.of(error)
    yield last.model_dump_json() + "\n"


@router.post("/keyterms/preview")
async def preview(request: Request, options: Options) -> Preview:
    """Show what each term becomes, or why it is refused."""
    lenient = options.model_copy(update={"skip_invalid_keyterms": True})
    recognizer = await service_of(request).borrow(lenient)
    return await asyncio.to_thread(recognizer.preview)


@router.get("/models")
async def models(request: Request) -> ModelList:
    """List the loaded models. The first is the default."""
    service = service_of(request)
    return ModelList(
        data=tuple(
            LoadedModel(**dict(recognizer.card), default=index == 0, limits=service.limits)
            for index, recognizer in enumerate(service.models.values())
        )
    )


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
