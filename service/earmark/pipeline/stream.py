"""A live stream: audio and messages in, events out, all in one order."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from time import monotonic
from typing import Any

import numpy as np

from earmark import events
from earmark.audio import RATE
from earmark.audio.live import live_decoder
from earmark.errors import EarmarkError, InvalidAudio
from earmark.events import Event, Final, Message, Ref, StreamOptions
from earmark.pipeline.borrower import Borrower
from earmark.pipeline.guesses import Guesser
from earmark.pipeline.scheduler import Lane, Scheduler
from earmark.pipeline.segmenter import Cut, Onset, Segmenter
from earmark.pipeline.sequence import Sequence

# With this many events unread, `send_audio` and `send` wait: that is the backpressure.
_OUTBOX = 8
_SLICE_BYTES = 1 << 16


class Stream:
    """Send from one task, and read `events()` from another. After the end, input is ignored."""

    def __init__(self, borrower: Borrower, scheduler: Scheduler, options: StreamOptions) -> None:
        self._borrower, self._options = borrower, options
        self._decoder = live_decoder(options)
        self._segmenter = Segmenter(borrower.options.endpointing_ms)
        self._sequence = Sequence(scheduler, options.start_offset)
        show = self._show_partial if options.partials else None
        self._guesser = Guesser(scheduler, options.start_offset, show)
        self._outbox: asyncio.Queue[Event | Future[Final] | None] = asyncio.Queue(_OUTBOX)
        self._unfinished: list[Future[Final]] = []
        self._in_order = asyncio.Lock()
        self._id = self._revision = 0
        self._last_cut_at = 0.0
        self._draining = self._ended = False

    @property
    def received(self) -> float:
        """The time that the audio sent so far has reached."""
        return self._exact_time(self._segmenter.received)

    async def events(self) -> AsyncIterator[Event]:
        """Ends after `done`, or after the `error` for undecodable audio."""
        while (item := await self._outbox.get()) is not None:
            if isinstance(item, Future):
                final = await asyncio.wrap_future(item)
                sample = round((final.audio_end - self._options.start_offset) * RATE)
                yield final.model_copy(update={"audio_end": self._exact_time(sample)})
            else:
                yield item

    async def send_audio(self, data: bytes) -> None:
        for at in range(0, len(data), _SLICE_BYTES):
            async with self._in_order:
                if not self._ended:
                    await self._hear(self._decoder.feed, data[at : at + _SLICE_BYTES])
        busy = self._backlog or self._in_order.locked()
        if self._segmenter.is_open and not self._ended and not busy:
            self._guesser.consider(self._segmenter, self._borrower, self._id, self._revision)

    async def send(self, message: Message) -> None:
        async with self._in_order:
            if self._ended:
                return
            match message:
                case events.SetKeyterms() | events.SetContext():
                    await self._swap(message.changes(), message.ref)
                case events.Finalize():
                    await self._announce(self._segmenter.finalize())
                    await self._outbox.put(events.Finalized(ref=message.ref))
                    await self._end_if_drained()
                case events.Mark():
                    audio_end = self._exact_time(self._segmenter.dealt_with)
                    await self._outbox.put(events.Marked(audio_end=audio_end, ref=message.ref))
                case events.Close():
                    self._draining = False
                    await self._hear(self._decoder.finish)
                    await self._announce(self._segmenter.finalize())
                    audio_end = self._exact_time(self._segmenter.received)
                    await self._end(events.Done(audio_end=audio_end, ref=message.ref))

    async def refuse(self, error: EarmarkError, ref: Ref = None) -> None:
        """Answer a message that could not be used. The stream lives on."""
        async with self._in_order:
            if not self._ended:
                await self._outbox.put(events.Error.of(error, ref))

    async def fail(self, error: EarmarkError) -> None:
        """Finish what has been received, then end with an error."""
        async with self._in_order:
            await self._fail(error)

    async def drain(self, deadline: float) -> None:
        """End when the open segment does, or drop that segment in `deadline` seconds."""
        async with self._in_order:
            if self._ended:
                return
            self._draining = True
            await self._outbox.put(events.Draining())
            await self._end_if_drained()
        await asyncio.sleep(deadline)
        async with self._in_order:
            await self._end_drain(self._segmenter.dealt_with)

    def abandon(self) -> None:
        """Nobody is listening: stop all work. Always call this last."""
        self._ended = True
        self._decoder.abandon()
        self._guesser.abandon()
        for future in self._unfinished:
            future.cancel()

    async def _hear(self, decode: Callable[..., list[np.ndarray]], *data: bytes) -> None:
        def segment() -> list[Onset | Cut]:
            blocks = decode(*data)
            return self._segmenter.feed(np.concatenate(blocks)) if blocks else []

        try:
            await self._announce(await asyncio.to_thread(segment))
        except InvalidAudio as error:
            await self._fail(error)

    async def _announce(self, happenings: list[Onset | Cut]) -> None:
        for each in happenings:
            if self._ended:
                return
            if isinstance(each, Onset):
                start = round(self._options.start_offset + each.start / RATE, 3)
                await self._outbox.put(events.SpeechStarted(id=self._id, start=start))
                continue
            final = await self._recognize(each)
            self._id += 1
            self._unfinished = [*(f for f in self._unfinished if not f.done()), final]
            await self._outbox.put(final)
            if self._draining and each.reason != "finalize":
                await self._end_drain(each.end)

    async def _recognize(self, cut: Cut) -> Future[Final]:
        guess, borrower, lane = self._guesser.take(cut), self._borrower, self._lane_of(cut)
        if (
            guess
            and guess.borrower is borrower
            and cut.reason == "silence"
            and borrower.options.biasing != "prompt"
        ):
            return guess.final
        utterance = guess.utterance if guess else None
        return await asyncio.to_thread(
            self._sequence.submit, lane, borrower, cut, self._id, self._revision, utterance
        )

    def _lane_of(self, cut: Cut) -> Lane:
        """A sender that outruns both speech and its finals must not delay those that are live."""
        now = monotonic()
        rushed = now - self._last_cut_at < len(cut.audio) / RATE / 2
        self._last_cut_at = now
        # On a slow server, backpressure hides the rush, and only the backlog shows it.
        return Lane.BULK if self._backlog > (0 if rushed else 1) else Lane.LIVE

    @property
    def _backlog(self) -> int:
        return sum(not each.done() for each in self._unfinished)

    async def _swap(self, changes: dict[str, Any], ref: Ref) -> None:
        try:
            self._borrower = await asyncio.to_thread(self._borrower.with_options, **changes)
        except EarmarkError as error:
            await self._outbox.put(events.Error.of(error, ref))
            return
        self._revision += 1
        summary = dict(self._borrower.bias.summary)
        await self._outbox.put(events.KeytermsSet(**summary, revision=self._revision, ref=ref))

    def _show_partial(self, guess: Final) -> None:
        if guess.id == self._id and guess.text and not self._ended and self._outbox.empty():
            shared = events.Partial.model_fields.keys() - {"type"}
            self._outbox.put_nowait(
                events.Partial(**{name: getattr(guess, name) for name in shared})
            )

    async def _fail(self, error: EarmarkError) -> None:
        await self._announce(self._segmenter.finalize())
        await self._end(events.Error.of(error))

    async def _end_if_drained(self) -> None:
        if self._draining and not self._segmenter.is_open:
            await self._end_drain(self._segmenter.dealt_with)

    async def _end_drain(self, sample: int) -> None:
        await self._end(events.Done(audio_end=self._exact_time(sample), reason="drain"))

    async def _end(self, last: Event) -> None:
        if not self._ended:
            self._ended = True
            await self._outbox.put(last)
            await self._outbox.put(None)

    def _exact_time(self, sample: int) -> float:
        """The time of the sender's nearest sample, whatever its rate."""
        rate = self._options.sample_rate
        return self._options.start_offset + round(sample * rate / RATE) / rate
