"""The messages of a live stream, in both directions."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from earmark import errors
from earmark.errors import EarmarkError
from earmark.options import Boost, Entries, Input, TermCap, refusal
from earmark.results import KeytermHit, KeytermSummary, Result, Segment, Word, omitted

Encoding = Literal["pcm_s16le", "pcm_f32le", "mulaw", "alaw", "container"]
Reason = Literal["silence", "length", "finalize"]
Ref = Annotated[str, Field(max_length=256)] | int | None

SAMPLE_BYTES: dict[Encoding, int] = {"pcm_s16le": 2, "pcm_f32le": 4, "mulaw": 1, "alaw": 1}
ERROR_KINDS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, EarmarkError) and "code" in vars(kind)
}
MAX_CHANNELS = 8
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 4_000, 192_000


class StreamOptions(Input):
    encoding: Encoding = "pcm_s16le"
    """`container` is WebM or Ogg, as a browser records it."""
    sample_rate: Annotated[int, Field(ge=MIN_SAMPLE_RATE, le=MAX_SAMPLE_RATE)] = 16_000
    """Of a raw encoding, in hertz."""
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] = 1
    """Of a raw encoding, interleaved. They are mixed into one."""
    partials: bool = True
    """Send the open segment's text while it is spoken."""
    start_offset: Annotated[float, Field(ge=0, le=1e10, allow_inf_nan=False)] = 0.0
    """Seconds added to every time, for resuming from an `audio_end`."""


class _Message(Input):
    ref: Ref = None
    """Echoed in the reply."""


class SetKeyterms(_Message):
    """Replace the named terms, for the open segment and all later ones."""

    type: Literal["set_keyterms"] = "set_keyterms"
    keyterms: Entries
    keyterm_boost: Boost | None = None
    """Left out, it stays as it is; null restores the default."""

    def changes(self) -> dict[str, Any]:
        """The options that this replaces."""
        return {name: getattr(self, name) for name in self.model_fields_set - {"type", "ref"}}


class SetContext(_Message):
    """Replace the passage, for the open segment and all later ones."""

    type: Literal["set_context"] = "set_context"
    context: str
    max_terms: TermCap | None = None
    """The most terms to take from it. Left out, the cap stays as it is."""

    def changes(self) -> dict[str, Any]:
        capped = {} if self.max_terms is None else {"context_max_terms": self.max_terms}
        return {"context": self.context, **capped}


class Finalize(_Message):
    """End the open segment now."""

    type: Literal["finalize"] = "finalize"


class KeepAlive(_Message):
    """Keep an idle stream open."""

    type: Literal["keep_alive"] = "keep_alive"


class Mark(_Message):
    """Ask how far the audio is dealt with. In a silence, no `final` says so."""

    type: Literal["mark"] = "mark"


class Close(_Message):
    """Finish the audio that was sent, and end the stream."""

    type: Literal["close"] = "close"


Message = SetKeyterms | SetContext | Finalize | KeepAlive | Mark | Close
_MESSAGES: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def parse_message(text: str) -> Message:
    try:
        return _MESSAGES.validate_json(text)
    except ValidationError as error:
        raise refusal(error.errors()[0], skip=1) from None


class _Referenced(Result):
    ref: Ref = None


def ref_of(text: str) -> Ref:
    """The `ref` of a message that may be invalid in other ways."""
    try:
        return _Referenced.model_validate_json(text).ref
    except ValidationError:
        return None


class _Reply(Result):
    ref: Ref = omitted(None)


class Ready(Result):
    """The first event."""

    type: Literal["ready"] = "ready"
    model: str
    limits: dict[str, int]
    keyterms: KeytermSummary
    language_applied: bool
    revision: int = 0


class SpeechStarted(Result):
    """A segment has opened. Exactly one `final` with this `id` follows."""

    type: Literal["speech_started"] = "speech_started"
    id: int
    start: float


class Partial(Result):
    """The open segment so far. Later ones replace it; a busy server sends fewer."""

    type: Literal["partial"] = "partial"
    id: int
    text: str
    start: float
    end: float
    words: tuple[Word, ...] = ()
    keyterm_hits: tuple[KeytermHit, ...] = ()


class Final(Segment):
    """A finished segment."""

    type: Literal["final"] = "final"
    revision: int
    """The list that was in force."""
    audio_end: float
    """The sample-exact time up to which audio is dealt with."""
    reason: Reason

    def segment(self) -> Segment:
        return Segment(**{name: getattr(self, name) for name in Segment.model_fields})


class KeytermsSet(_Reply, KeytermSummary):
    """A swap has taken effect."""

    type: Literal["keyterms_set"] = "keyterms_set"
    revision: int


class Finalized(_Reply):
    """Answers `finalize`, after the open segment's `final` if there was one."""

    type: Literal["finalized"] = "finalized"


class Marked(_Reply):
    """Answers `mark`. Audio before `audio_end` need never be sent again."""

    type: Literal["marked"] = "marked"
    audio_end: float


class Draining(Result):
    """The server is stopping: `done` follows when the open segment ends."""

    type: Literal["draining"] = "draining"


class Done(_Reply):
    """The last event. After a drain, resend from `audio_end` to another replica."""

    type: Literal["done"] = "done"
    audio_end: float
    reason: Literal["close", "drain"] = "close"
    warning: str | None = omitted(None)


class Error(_Reply):
    """A message was refused, and the stream lives on; or the stream failed, and closes."""

    type: Literal["error"] = "error"
    code: str
    message: str
    param: str | None

    @classmethod
    def of(cls, error: BaseException, ref: Ref = None) -> "Error":
        if not isinstance(error, EarmarkError):
            error = EarmarkError("The server failed. Its log has the cause.")
        return cls(code=error.code, message=error.message, param=error.param, ref=ref)

    def exception(self) -> EarmarkError:
        return ERROR_KINDS.get(self.code, EarmarkError)(self.message, self.param)


Reply = KeytermsSet | Finalized | Marked | Done | Error
Event = Ready | SpeechStarted | Partial | Final | Draining | Reply
_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def parse_event(text: str | bytes) -> Event:
    return _EVENTS.validate_json(text)
