"""Deepgram's `/v1/listen`, for files and streams."""

import asyncio
import hashlib
import struct
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from fastapi import APIRouter, Request, Response, WebSocket

from earmark.api.deepgram.live import Live
from earmark.api.deepgram.query import FIELDS, read_query
from earmark.api.deepgram.wire import DeepgramError, DeepgramResponse, file_response, request_id
from earmark.api.fields import spooling
from earmark.api.schemas import BINARY, in_query, refusals
from earmark.api.service import service_of
from earmark.api.sockets import serve_stream
from earmark.api.uploads import whole_transcript
from earmark.errors import CapabilityNotSupported
from earmark.events import SAMPLE_BYTES, StreamOptions

PATH = "/v1/listen"
router = APIRouter(tags=["Deepgram"])

_IN_MEMORY = 1 << 20
_WAV_FORMATS = {"pcm_s16le": 1, "pcm_f32le": 3, "alaw": 6, "mulaw": 7}
_BODY = {"required": True, "content": {"application/octet-stream": {"schema": BINARY}}}


@router.post(
    PATH,
    response_model=DeepgramResponse,
    responses=refusals(DeepgramError),
    openapi_extra={"parameters": in_query(FIELDS), "requestBody": _BODY},
    summary="Transcribe a file for a Deepgram client",
)
async def listen(request: Request) -> Response:
    """The body is the audio, and `keyterm` repeats. Earmark's options work here too."""
    service = service_of(request)
    if request.headers.get("content-type", "").startswith("application/json"):
        raise CapabilityNotSupported("Earmark fetches no URL. Send the audio as the body.", "url")
    options, wishes = await asyncio.to_thread(read_query, service, request.query_params)
    audio = wishes.audio()
    recognizer = await service.borrow(options)
    with SpooledTemporaryFile(_IN_MEMORY) as file:
        with spooling():
            sha256 = await _receive(request, file, audio)
        job = service.open(recognizer, cast(BinaryIO, file), wishes.multichannel)
        transcript = await whole_transcript(service, job)
    channels = job.audio.channels if wishes.multichannel else 1
    response = await asyncio.to_thread(
        file_response, transcript, wishes, max(channels, 1), request_id(request.scope), sha256
    )
    return Response(response.model_dump_json(), media_type="application/json")


async def _receive(request: Request, file: IO[bytes], audio: StreamOptions) -> str:
    """Store the body, as a WAV file if it is raw samples, and give its SHA-256."""
    header, digest = _wav_header(audio), hashlib.sha256()
    async for chunk in request.stream():
        # Clients name an encoding for WAV files too, whose own header knows better.
        if chunk and not file.tell() and not chunk.startswith(b"RIFF"):
            file.write(header)
        digest.update(chunk)
        await asyncio.to_thread(file.write, chunk)
    file.seek(0)
    return digest.hexdigest()


def _wav_header(audio: StreamOptions) -> bytes:
    if audio.encoding == "container":
        return b""
    width, rate, unknown = SAMPLE_BYTES[audio.encoding], audio.sample_rate, b"\xff" * 4
    frame = width * audio.channels
    layout = (_WAV_FORMATS[audio.encoding], audio.channels, rate, rate * frame, frame, 8 * width)
    return b"RIFF%bWAVEfmt %bdata%b" % (unknown, struct.pack("<IHHIIHH", 16, *layout), unknown)


@router.websocket(PATH)
async def listen_live(websocket: WebSocket) -> None:
    await serve_stream(websocket, Live(websocket))
