"""OpenAI's transcription protocol."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.datastructures import FormData

from earmark.api.fields import audio_upload, read_form, take
from earmark.api.schemas import TEXT, refusals, text_fields, upload_form
from earmark.api.service import Service, service_of
from earmark.api.uploads import damaged, file_events, texts_of, whole_transcript
from earmark.api.vendors import not_offered, split_fields, vendor_options
from earmark.errors import InvalidRequest
from earmark.events import Done, Error, Final
from earmark.formats import MEDIA_TYPES, render
from earmark.options import Input, Options
from earmark.recognizer import Recognizer
from earmark.results import KeytermHit, Result, Segment, Transcript, omitted

PATH = "/v1/audio/transcriptions"
router = APIRouter(tags=["OpenAI"])

_NOT_OFFERED = {
    "include": "token log probabilities",
    "known_speaker_names": "speaker labels",
    "known_speaker_references": "speaker labels",
    "chunking_strategy[threshold]": "another voice threshold",
    "chunking_strategy[prefix_padding_ms]": "another padding",
}


class _Lists(Input):
    keywords: tuple[str, ...] = ()
    """Terms, each taken literally."""
    languages: tuple[str, ...] = ()
    """One is the `language`. With several, the model decides."""
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ()
    """`word` adds `words` to `verbose_json`."""


class _Wishes(Input):
    prompt: str = ""
    """A passage whose rare words become terms."""
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    stream: bool = False
    """Send the text of each segment as a server-sent event."""
    temperature: Annotated[float, Field(ge=0, le=1)] = 0
    """Has no effect: nothing is sampled."""
    chunking_strategy: Literal["auto", "server_vad"] = "auto"
    """Has no effect: audio is always cut at its silences."""


class OpenAIUsage(Result):
    type: Literal["duration"] = "duration"
    seconds: float


class OpenAITranscription(Result):
    text: str
    usage: OpenAIUsage


class OpenAIWord(Result):
    word: str
    start: float
    end: float


class OpenAISegment(Result):
    id: int
    seek: int
    """`start` in hundredths of a second."""
    start: float
    end: float
    text: str
    tokens: tuple[int, ...]
    """The model's own encoding of `text`; empty if it has none."""
    temperature: float = 0.0
    avg_logprob: float
    """`acoustic_score` per token."""
    compression_ratio: float
    no_speech_prob: float
    """A verdict, not a probability: 1 where there was a voice but no words, otherwise 0."""
    acoustic_score: float
    completion_reward: float
    keyterm_hits: tuple[KeytermHit, ...]


class OpenAIVerboseTranscription(OpenAITranscription):
    task: Literal["transcribe"] = "transcribe"
    language: str
    """`unknown` if the model does not say."""
    duration: float
    segments: tuple[OpenAISegment, ...]
    words: tuple[OpenAIWord, ...] | None = omitted(None)


class _Delta(Result):
    type: Literal["transcript.text.delta"] = "transcript.text.delta"
    delta: str


class _TextDone(Result):
    type: Literal["transcript.text.done"] = "transcript.text.done"
    text: str


class OpenAIProblem(Result):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: str | None
    code: str


class OpenAIError(Result):
    error: OpenAIProblem


def error_body(event: Error) -> OpenAIError:
    ours = event.exception().status >= 500
    kind: Any = "server_error" if ours else "invalid_request_error"
    problem = OpenAIProblem(message=event.message, type=kind, param=event.param, code=event.code)
    return OpenAIError(error=problem)


_FORM = text_fields(_Wishes, Options) | {
    f"{name}[]": field for name, field in text_fields(_Lists).items()
}
_OTHER_MEDIA = ("text/plain", "application/x-subrip", "text/vtt", "text/event-stream")


@router.post(
    PATH,
    response_model=OpenAITranscription | OpenAIVerboseTranscription,
    responses={200: {"content": dict.fromkeys(_OTHER_MEDIA, TEXT)}, **refusals(OpenAIError)},
    openapi_extra={"requestBody": upload_form(_FORM)},
    summary="Transcribe a file for an OpenAI client",
)
async def transcriptions(
    request: Request, form: Annotated[FormData, Depends(read_form)]
) -> Response:
    """`keywords[]` are the terms and `prompt` is the passage. Earmark's options work here too."""
    service = service_of(request)
    upload = audio_upload(form)
    options, wishes, timed = await asyncio.to_thread(_translate, service, form)
    recognizer = await service.borrow(options)
    if timed and not recognizer.card.capabilities.word_times:
        raise not_offered("word times with this model", "timestamp_granularities[]")
    job = service.open(recognizer, upload.file)
    if wishes.stream:
        events = file_events(service, job)
        # Until the first event, a bad file can still get the status that stops a client's retries.
        if isinstance(first := await anext(events), Error):
            await events.aclose()
            raise first.exception()
        return StreamingResponse(_server_sent(first, events), media_type="text/event-stream")
    transcript = await whole_transcript(service, job)
    if wishes.response_format == "verbose_json":
        verbose = await asyncio.to_thread(_verbose, transcript, recognizer, timed)
        return Response(verbose.model_dump_json(), media_type=MEDIA_TYPES["json"])
    if wishes.response_format == "json":
        usage = OpenAIUsage(seconds=transcript.duration)
        body = OpenAITranscription(text=transcript.text, usage=usage).model_dump_json()
    else:
        body = await asyncio.to_thread(render, transcript, wishes.response_format)
    return Response(body, media_type=MEDIA_TYPES[wishes.response_format])


def _translate(service: Service, form: FormData) -> tuple[Options, _Wishes, bool]:
    renamed = {
        "chunking_strategy[type]": "chunking_strategy",
        "chunking_strategy[silence_duration_ms]": "endpointing_ms",
    }
    fields = [(renamed.get(name, name), value) for name, value in texts_of(form, "file")]
    values, repeated = split_fields(fields, [*_Lists.model_fields, *_NOT_OFFERED])
    for name, what in _NOT_OFFERED.items():
        if repeated.pop(name):
            raise not_offered(what, name)
    if values.get("response_format") == "diarized_json":
        raise not_offered("speaker labels", "response_format")
    lists, wishes = _Lists.parse(repeated), take(values, _Wishes)
    if wishes.stream and wishes.response_format not in ("json", "text"):
        raise InvalidRequest("Only the json and text formats can be streamed.", "stream")
    if len(lists.languages) == 1:
        values.setdefault("language", lists.languages[0])
    values["context"] = f"{values.get('context', '')}\n{wishes.prompt}".strip()
    timed = "word" in lists.timestamp_granularities and wishes.response_format == "verbose_json"
    return vendor_options(service, values, lists.keywords), wishes, timed


async def _server_sent(
    event: Final | Done | Error, rest: AsyncGenerator[Final | Done | Error, None]
) -> AsyncIterator[str]:
    def data(message: Result) -> str:
        return f"data: {message.model_dump_json()}\n\n"

    deltas: list[str] = []
    async with aclosing(rest):
        while isinstance(event, Final):
            if event.text:
                deltas.append(f" {event.text}" if deltas else event.text)
                yield data(_Delta(delta=deltas[-1]))
            event = await anext(rest)
    if isinstance(event, Done) and event.warning:
        event = Error.of(damaged(event.warning))
    yield data(error_body(event) if isinstance(event, Error) else _TextDone(text="".join(deltas)))


def _verbose(
    transcript: Transcript, recognizer: Recognizer, timed: bool
) -> OpenAIVerboseTranscription:
    words = tuple(
        OpenAIWord(word=word.text, start=word.start, end=word.end)
        for segment in transcript.segments
        for word in segment.words
        if word.start is not None and word.end is not None
    )
    return OpenAIVerboseTranscription(
        text=transcript.text,
        usage=OpenAIUsage(seconds=transcript.duration),
        language=transcript.language or "unknown",
        duration=transcript.duration,
        segments=tuple(_segment(segment, recognizer) for segment in transcript.segments),
        words=words if timed else None,
    )


def _segment(segment: Segment, recognizer: Recognizer) -> OpenAISegment:
    can_spell = recognizer.card.capabilities.keyterms and segment.text
    tokens = recognizer.borrower.model.alphabet.spell([segment.text])[0] if can_spell else ()
    text = segment.text.encode()
    return OpenAISegment(
        **{name: value for name, value in segment if name in OpenAISegment.model_fields},
        seek=round(segment.start * 100),
        tokens=tuple(tokens),
        avg_logprob=segment.acoustic_score / (len(tokens) or len(segment.words) or 1),
        compression_ratio=len(text) / len(zlib.compress(text)),
        no_speech_prob=0.0 if text else 1.0,
    )
