"""Deepgram's query parameters, as our options."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt
from starlette.datastructures import QueryParams

from earmark.api.fields import take
from earmark.api.schemas import text_fields
from earmark.api.service import Service
from earmark.api.vendors import not_offered, split_fields, vendor_options
from earmark.errors import InvalidRequest
from earmark.events import StreamOptions
from earmark.options import Entry, Input, Keyterm, Options

# Clients ask for as little as 25 ms, which would cut phrases, and terms, apart.
MIN_ENDPOINTING_MS = 300

# The model formats its text in one way, and the rest concerns a hosted service.
HARMLESS = (
    *("punctuate", "smart_format", "numerals", "measurements", "filler_words", "no_delay"),
    *("alternatives", "language_hint", "utt_split", "version", "tier", "tag", "extra"),
    *("mip_opt_out", "callback_method", "custom_topic_mode", "custom_intent_mode"),
)
NOT_OFFERED = (
    *("diarize", "diarize_model", "redact", "profanity_filter", "replace", "search", "dictation"),
    *("detect_entities", "sentiment", "summarize", "topics", "custom_topic", "intents"),
    *("custom_intent", "callback"),
)
_ENCODINGS = {"linear16": "pcm_s16le", "linear32": "pcm_f32le", "mulaw": "mulaw", "alaw": "alaw"}


class _Terms(Input):
    keyterm: tuple[str, ...] = ()
    """A term, taken literally. Repeatable."""
    keywords: tuple[str, ...] = ()
    """`term` or `term:weight`. Repeatable."""


class Wishes(Input):
    encoding: Literal[
        "linear16", "linear32", "mulaw", "alaw", "opus", "ogg-opus", "flac", "amr-nb", "amr-wb", ""
    ] = ""
    """Needed for raw samples only. Anything else is known by its header."""
    sample_rate: int | None = None
    """Needed for raw samples."""
    channels: int = 1
    """Of raw samples."""
    multichannel: bool = False
    """Transcribe each channel of a file alone."""
    detect_language: bool = False
    """Ignore `language`."""
    endpointing: NonNegativeInt | Literal["true", "false"] | None = None
    """The silence that ends a segment, in milliseconds. Less than 300 counts as 300."""
    utterance_end_ms: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """Wait for at least this silence, then send `UtteranceEnd`."""
    interim_results: bool = False
    """Send partial results on a stream."""
    vad_events: bool = False
    """Send `SpeechStarted` on a stream."""
    utterances: bool = False
    """Add a file's segments as `utterances`."""
    paragraphs: bool = False
    """Add a file's segments as `paragraphs`."""

    def audio(self) -> StreamOptions:
        if self.encoding not in _ENCODINGS:
            return StreamOptions(encoding="container", partials=self.interim_results)
        if self.sample_rate is None:
            raise InvalidRequest(
                f"The encoding {self.encoding} needs a sample_rate.", "sample_rate"
            )
        layout = self.model_dump(include={"sample_rate", "channels"})
        return StreamOptions.parse(
            layout | {"encoding": _ENCODINGS[self.encoding], "partials": self.interim_results}
        )


FIELDS = text_fields(_Terms, Wishes, Options)


def read_query(service: Service, query: QueryParams) -> tuple[Options, Wishes]:
    values, lists = split_fields(
        query.multi_items(), [*_Terms.model_fields, *HARMLESS, *NOT_OFFERED]
    )
    for name in NOT_OFFERED:
        if any(value.lower() != "false" for value in lists[name]):
            raise not_offered(f"Deepgram's {name}", name)
    if "endpointing" in values:
        values["endpointing"] = values["endpointing"].lower()
    wishes = take(values, Wishes)
    if wishes.detect_language or values.get("language") == "multi":
        values.pop("language", None)
    if asked := [ms for ms in (wishes.endpointing, wishes.utterance_end_ms) if isinstance(ms, int)]:
        values.setdefault("endpointing_ms", max(MIN_ENDPOINTING_MS, *asked))
    terms = [*lists["keyterm"], *map(_keyword, lists["keywords"])]
    return vendor_options(service, values, terms), wishes


def _keyword(entry: str) -> Entry:
    text, colon, weight = entry.rpartition(":")
    try:
        return Keyterm(text=text, weight=float(weight)) if colon else entry
    except ValueError:
        return entry
