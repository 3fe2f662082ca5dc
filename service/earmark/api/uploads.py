"""Reading and answering an upload, in any protocol's words."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.datastructures import FormData

from earmark.api.service import Service
from earmark.errors import EarmarkError, InvalidAudio, InvalidRequest
from earmark.events import Done, Error, Final
from earmark.pipeline.file import FileJob
from earmark.results import Transcript

log = logging.getLogger(__name__)


def texts_of(form: FormData, *files: str) -> list[tuple[str, str]]:
    """The form's fields, less those that are meant to be `files`."""
    texts = []
    for name, value in form.multi_items():
        if isinstance(value, str) == (name in files):
            wanted = f"a file (with curl: -F {name}=@PATH)" if name in files else "text, not a file"
            raise InvalidRequest(f"{name!r:.80} must be {wanted}.", name[:80])
        if isinstance(value, str):
            texts.append((name, value))
    return texts


async def whole_transcript(service: Service, job: FileJob) -> Transcript:
    """For a format that has no place for a warning, where lost speech would go unnoticed."""
    transcript = await service.transcribe(job)
    if transcript.warning:
        raise damaged(transcript.warning)
    return transcript


def damaged(warning: str) -> InvalidAudio:
    return InvalidAudio(f"{warning} The json format of /v1/transcribe gives what was read.", "file")


async def file_events(service: Service, job: FileJob) -> AsyncGenerator[Final | Done | Error, None]:
    """The finals, then one `done` or `error`: for a response whose status has been sent."""
    try:
        async with aclosing(service.finals(job)) as finals:
            async for final in finals:
                yield final
    except Exception as error:
        if not isinstance(error, EarmarkError):
            log.exception("A transcription failed")
        yield Error.of(error)
    else:
        yield Done(audio_end=job.audio.duration, warning=job.audio.warning)
