"""What every protocol shares: the loaded models, and running a file through one."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import BinaryIO

import anyio
from starlette.requests import HTTPConnection

from earmark import options as limits
from earmark.api.admission import Capacity
from earmark.api.limits import MAX_QUERY_BYTES
from earmark.api.metrics import Metrics
from earmark.api.refusals import check_size
from earmark.api.settings import Settings
from earmark.api.vocabularies import Vocabularies
from earmark.errors import InvalidRequest, ModelNotFound
from earmark.events import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Final, Ready
from earmark.options import Options
from earmark.pipeline.file import FileJob
from earmark.pipeline.scheduler import Scheduler
from earmark.recognizer import Recognizer, load, usable_cores
from earmark.results import Transcript

_UPLOADS_PER_CORE, STREAMS_PER_CORE = 16, 10


class Service:
    def __init__(
        self, settings: Settings, scheduler: Scheduler, recognizers: Sequence[Recognizer]
    ) -> None:
        self.settings, self.scheduler = settings, scheduler
        self.models = {recognizer.card.id: recognizer for recognizer in recognizers}
        if len(self.models) < len(recognizers):
            raise InvalidRequest("Two models have the same name.", "model")
        self.vocabularies = Vocabularies(settings.vocabulary_dir, recognizers)
        self.capacity = Capacity(
            uploads=settings.max_uploads or _UPLOADS_PER_CORE * scheduler.cores,
            streams=settings.max_streams or STREAMS_PER_CORE * scheduler.cores,
        )
        self.metrics = Metrics(scheduler, self.capacity)
        self.limits: dict[str, int] = {
            "max_keyterms": limits.MAX_TERMS,
            "max_term_characters": limits.MAX_TERM_CHARACTERS,
            "max_term_tokens": limits.MAX_TERM_TOKENS,
            "max_keyterm_characters": limits.MAX_LIST_CHARACTERS,
            "max_weight": int(limits.MAX_WEIGHT),
            "max_context_characters": settings.max_context_characters,
            "max_upload_bytes": settings.max_upload_bytes,
            "max_audio_seconds": settings.max_audio_seconds,
            "max_message_bytes": settings.max_message_bytes,
            "max_text_bytes": settings.max_text_bytes,
            "max_query_bytes": MAX_QUERY_BYTES,
            "max_channels": MAX_CHANNELS,
            "min_sample_rate": MIN_SAMPLE_RATE,
            "max_sample_rate": MAX_SAMPLE_RATE,
            "idle_seconds": settings.idle_seconds,
        }

    @classmethod
    def load(cls, settings: Settings) -> "Service":
        scheduler = Scheduler(settings.threads or usable_cores())
        recognizers = [
            load(
                name,
                precision=settings.precision,
                cache_dir=settings.cache_dir,
                system_context=settings.system_context,
                scheduler=scheduler,
            )
            for name in dict.fromkeys(settings.model)
        ]
        return cls(settings, scheduler, recognizers)

    async def borrow(self, options: Options) -> Recognizer:
        """Check the options against their model, before any recognition starts."""
        self.check_passage(options.context)
        owner = self.models.get(options.model or next(iter(self.models)))
        if owner is None:
            raise ModelNotFound(
                f"The model {options.model!r:.80} is not loaded. Loaded: {', '.join(self.models)}.",
                "model",
            )
        return await asyncio.to_thread(self.vocabularies.borrow, owner, options)

    def check_passage(self, passage: str) -> None:
        limit = self.settings.max_context_characters
        check_size(len(passage), limit, "The passage", "max_context_characters", "context")

    def check_text(self, size: int, what: str, param: str | None = None) -> None:
        check_size(size, self.settings.max_text_bytes, what, "max_text_bytes", param)

    def ready(self, recognizer: Recognizer) -> Ready:
        return Ready(
            model=recognizer.card.id,
            limits=self.limits,
            keyterms=recognizer.keyterms,
            language_applied=recognizer.borrower.language_applied,
        )

    def open(self, recognizer: Recognizer, file: BinaryIO, split_channels: bool = False) -> FileJob:
        longest = self.settings.max_audio_seconds
        return recognizer.open(file, split_channels=split_channels, max_seconds=longest)

    async def finals(self, job: FileJob) -> AsyncGenerator[Final, None]:
        """The job's finals as they come. Leaving early cancels it."""
        # A thread of its own: it mostly waits for the scheduler, and must not starve a shared pool.
        thread, finals = ThreadPoolExecutor(1, "upload"), job.__iter__()
        try:
            while final := await asyncio.wrap_future(thread.submit(next, finals, None)):
                self.metrics.count_final(final, "upload")
                yield final
        finally:
            job.cancel()
            self.metrics.audio.labels("upload").inc(job.audio.duration)
            closed = thread.submit(finals.close)
            thread.shutdown(wait=False)
            # Or callers who leave could pile up work that no limit counts.
            with anyio.CancelScope(shield=True):
                await asyncio.shield(asyncio.wrap_future(closed))

    async def transcribe(self, job: FileJob) -> Transcript:
        async with aclosing(self.finals(job)) as finals:
            return job.transcript([final async for final in finals])


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service
