"""Deepgram's stream messages, in both directions."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated, Any, Literal

from fastapi import WebSocket
from pydantic import Field, ValidationError

from earmark import events
from earmark.api.deepgram import wire
from earmark.api.deepgram.query import HARMLESS, Wishes, read_query
from earmark.api.service import service_of
from earmark.api.vendors import not_offered
from earmark.errors import InvalidRequest
from earmark.events import Error, Event, Final, Message, Partial, Ref, StreamOptions
from earmark.options import Input, Options, refusal

_Json = dict[str, Any]
_ONLY_CHANNEL = [0, 1]  # Deepgram's [index, count].


class _Control(Input):
    type: Literal["KeepAlive", "Finalize", "CloseStream", "Configure"]
    keyterms: Annotated[tuple[str, ...], Field(fail_fast=True)] | None = None
    features: Annotated[dict[str, bool], Field(fail_fast=True)] | None = None


class Live:
    """One connection's dialect."""

    def __init__(self, websocket: WebSocket) -> None:
        self._websocket = websocket
        self._request_id = wire.request_id(websocket.scope)
        self._wishes, self._context, self._model = Wishes(), "", ""
        self._refs = count()
        self._configures: dict[Ref, tuple[str, ...] | None] = {}
        self._unanswered_finalizes = 0
        self._finalize_has_results = False
        self._time = 0.0
        self._last_word_end: float | None = None

    def options(self) -> tuple[Options, StreamOptions]:
        options, wishes = read_query(service_of(self._websocket), self._websocket.query_params)
        audio = wishes.audio()
        if wishes.multichannel and (audio.channels > 1 or audio.encoding == "container"):
            raise not_offered("separate channels on one stream", "multichannel")
        self._wishes, self._context = wishes, options.context
        return options, audio

    def parse(self, text: str) -> Message:
        try:
            control = _Control.model_validate_json(text)
        except ValidationError as error:
            raise refusal(error.errors()[0]) from None
        if control.type == "Configure":
            return self._configure(control)
        if control.keyterms is not None:
            raise InvalidRequest("Only Configure takes keyterms.", "type")
        if control.type == "Finalize":
            self._unanswered_finalizes += 1
            return events.Finalize()
        return events.Close() if control.type == "CloseStream" else events.KeepAlive()

    def _configure(self, control: _Control) -> Message:
        for name, on in (control.features or {}).items():
            if on and name not in HARMLESS:
                raise not_offered(f"Deepgram's {name[:80]}", "features")
        ref = next(self._refs)
        self._configures[ref] = control.keyterms
        if control.keyterms is None:
            # This changes nothing, but is answered in its turn.
            return events.SetContext(context=self._context, ref=ref)
        return events.SetKeyterms(keyterms=control.keyterms, ref=ref)

    def render(self, event: Event) -> Sequence[str]:
        return [json.dumps(message) for message in self._translate(event)]

    def _translate(self, event: Event) -> Iterator[_Json]:
        match event:
            case events.Ready():
                self._model = event.model
            case events.SpeechStarted() if self._wishes.vad_events:
                yield {"type": "SpeechStarted", "channel": _ONLY_CHANNEL, "timestamp": event.start}
            case Partial():
                yield self._results([event])
            case Final():
                yield from self._final(event)
            case events.Finalized():
                if not self._finalize_has_results:
                    yield self._results([], is_final=True, from_finalize=True)
                self._unanswered_finalizes -= 1
                self._finalize_has_results = False
            case events.KeytermsSet():
                terms = self._configures.pop(event.ref)
                changed = {} if terms is None else {"keyterms": terms}
                yield {"type": "ConfigureSuccess", "request_id": self._request_id, **changed}
            case events.Done():
                summary = wire.metadata(
                    self._model,
                    request_id=self._request_id,
                    sha256="",
                    duration=event.audio_end,
                    channels=1,
                )
                yield {"type": "Metadata", **summary.model_dump(mode="json")}
            case Error():
                yield self._error(event)

    def _final(self, final: Final) -> Iterator[_Json]:
        # Closing finalizes too, but that answers no Finalize.
        asked = final.reason == "finalize" and self._unanswered_finalizes > 0
        self._finalize_has_results, self._time = asked, final.end
        ended = final.reason != "length"
        yield self._results([final], is_final=True, speech_final=ended, from_finalize=asked)
        if final.words:
            self._last_word_end = final.words[-1].end or final.end
        end = self._last_word_end
        if final.reason == "silence" and self._wishes.utterance_end_ms and end is not None:
            self._last_word_end = None
            yield {"type": "UtteranceEnd", "channel": _ONLY_CHANNEL, "last_word_end": end}

    def _results(self, parts: Sequence[Final | Partial], **flags: bool) -> _Json:
        start, end = (parts[0].start, parts[0].end) if parts else (self._time, self._time)
        return {
            "type": "Results",
            "channel_index": _ONLY_CHANNEL,
            "start": start,
            "duration": round(end - start, 3),
            **dict.fromkeys(("is_final", "speech_final", "from_finalize"), False),
            **flags,
            "channel": {"alternatives": [wire.speech(parts).model_dump()]},
            "metadata": {
                "request_id": self._request_id,
                "model_uuid": self._model,
                "model_info": wire.model_info(self._model),
            },
        }

    def _error(self, error: Error) -> _Json:
        said = {"request_id": self._request_id, "description": error.message}
        about_settings = self._model and error.param in ("keyterms", "features")
        if error.ref in self._configures or about_settings:
            self._configures.pop(error.ref, None)
            return {"type": "ConfigureFailure", "code": error.code, **said}
        return {"type": "Error", "variant": error.code, **said}
