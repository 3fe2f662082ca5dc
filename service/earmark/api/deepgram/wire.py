"""Our results in Deepgram's shapes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

import regex
from pydantic import Field
from starlette.types import Scope

from earmark.api.deepgram.query import Wishes
from earmark.events import Error, Partial
from earmark.results import KeytermHit, Result, Segment, Transcript, omitted

_CLOSING_PUNCTUATION = regex.compile(r"\p{Terminal_Punctuation}+$")


class DeepgramWord(Result):
    word: str
    """In lower case, without the punctuation that follows it."""
    punctuated_word: str
    start: float
    end: float
    confidence: float


class DeepgramSpeech(Result):
    transcript: str
    confidence: float
    """The mean of the words' confidences."""
    words: tuple[DeepgramWord, ...]
    """Empty if the model cannot time words."""
    keyterm_hits: tuple[KeytermHit, ...]


class DeepgramAlternative(DeepgramSpeech):
    paragraphs: dict[str, Any] | None = omitted(None)


class DeepgramUtterance(DeepgramSpeech):
    id: str
    channel: int
    start: float
    end: float


class DeepgramChannel(Result):
    alternatives: tuple[DeepgramAlternative]
    detected_language: str | None = omitted(None)


class DeepgramResults(Result):
    channels: tuple[DeepgramChannel, ...]
    utterances: tuple[DeepgramUtterance, ...] | None = omitted(None)


class DeepgramMetadata(Result):
    request_id: str
    transaction_key: str = "deprecated"
    sha256: str
    """Of a file; empty for a stream."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    duration: float
    channels: int
    models: tuple[str]
    model_info: dict[str, dict[str, str]]


class DeepgramResponse(Result):
    metadata: DeepgramMetadata
    results: DeepgramResults


class DeepgramError(Result):
    err_code: str
    err_msg: str
    request_id: str


def request_id(scope: Scope) -> str:
    return str(scope["state"]["request_id"])


def error_body(event: Error, scope: Scope) -> DeepgramError:
    return DeepgramError(err_code=event.code, err_msg=event.message, request_id=request_id(scope))


def model_info(model: str) -> dict[str, str]:
    return {"name": model, "version": "", "arch": "earmark"}


def metadata(model: str, **fields: Any) -> DeepgramMetadata:
    return DeepgramMetadata(models=(model,), model_info={model: model_info(model)}, **fields)


def speech(parts: Sequence[Segment | Partial]) -> DeepgramSpeech:
    words = [word for part in parts for word in part.words]
    return DeepgramSpeech(
        transcript=" ".join(part.text for part in parts if part.text),
        confidence=fmean(word.confidence for word in words) if words else 0.0,
        words=tuple(
            DeepgramWord(
                word=_CLOSING_PUNCTUATION.sub("", word.text).lower(),
                punctuated_word=word.text,
                start=word.start,
                end=word.end,
                confidence=word.confidence,
            )
            for word in words
            if word.start is not None and word.end is not None
        ),
        keyterm_hits=tuple(hit for part in parts for hit in part.keyterm_hits),
    )


def file_response(
    transcript: Transcript, wishes: Wishes, channels: int, request_id: str, sha256: str
) -> DeepgramResponse:
    spoken = [segment for segment in transcript.segments if segment.text]

    def channel(index: int) -> DeepgramChannel:
        segments = [segment for segment in spoken if (segment.channel or 0) == index]
        paragraphs = _paragraphs(segments) if wishes.paragraphs else None
        best = DeepgramAlternative(**dict(speech(segments)), paragraphs=paragraphs)
        return DeepgramChannel(alternatives=(best,), detected_language=transcript.language)

    return DeepgramResponse(
        metadata=metadata(
            transcript.model,
            request_id=request_id,
            sha256=sha256,
            duration=transcript.duration,
            channels=channels,
        ),
        results=DeepgramResults(
            channels=tuple(map(channel, range(channels))),
            utterances=tuple(map(_utterance, spoken)) if wishes.utterances else None,
        ),
    )


def _utterance(segment: Segment) -> DeepgramUtterance:
    return DeepgramUtterance(
        **dict(speech([segment])),
        id=str(segment.id),
        channel=segment.channel or 0,
        start=segment.start,
        end=segment.end,
    )


def _paragraphs(segments: Sequence[Segment]) -> dict[str, Any]:
    return {
        "transcript": "\n\n".join(segment.text for segment in segments),
        "paragraphs": [
            {
                "sentences": [segment.model_dump(include={"text", "start", "end"})],
                "num_words": len(segment.words),
                **segment.model_dump(include={"start", "end"}),
            }
            for segment in segments
        ],
    }
