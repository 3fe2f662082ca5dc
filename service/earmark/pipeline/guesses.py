"""Recognising an open segment in spare time: for partials, and to start finals early."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from earmark.audio import RATE
from earmark.events import Final
from earmark.pipeline.borrower import Borrower
from earmark.pipeline.scheduler import Lane, Scheduler
from earmark.pipeline.segmenter import Cut, Segmenter
from earmark.pipeline.utterance import Utterance

# Each partial decodes the segment from its start, so they thin out as it grows.
_PARTIAL_EVERY = RATE // 2
_PARTIAL_GROWTH = 0.1


@dataclass(frozen=True)
class Guess:
    cut: Cut
    utterance: Utterance
    borrower: Borrower
    final: Future[Final]
    in_pause: bool


class Guesser:
    def __init__(
        self, scheduler: Scheduler, offset: float, show: Callable[[Final], None] | None
    ) -> None:
        self._scheduler, self._offset, self._show = scheduler, offset, show
        self._last: Guess | None = None

    def consider(self, segmenter: Segmenter, borrower: Borrower, id: int, revision: int) -> None:
        """Start on the open segment if a pause may be its end, or if a partial is due."""
        last = self._last
        length = segmenter.open_end - segmenter.dealt_with
        grown = length - (len(last.cut.audio) if last else 0)
        if segmenter.is_pausing:
            started = last is not None and last.in_pause and not grown
            # It may crowd a file, but not another stream's final.
            room = self._scheduler.idle_cores > 0 or not self._scheduler.has_live_work
            due, lane = not started and room, Lane.LIVE
        else:
            # A core stays free for finals, where there is more than one.
            spare = self._scheduler.idle_cores >= min(2, self._scheduler.cores)
            wanted = self._show is not None and (last is None or last.final.done())
            due = wanted and spare and grown >= max(_PARTIAL_EVERY, length * _PARTIAL_GROWTH)
            lane = Lane.BULK
        if last and grown and self._is_in_the_way(last, segmenter.is_pausing):
            last.final.cancel()
        if not due:
            return
        cut = segmenter.so_far()
        # An unfinished word is no reason to retry with other bounds.
        utterance = Utterance(borrower.model, cut.audio, cut.speech if segmenter.is_pausing else ())
        final = self._scheduler.submit(
            lane,
            lambda: borrower.recognize(cut, utterance, id, offset=self._offset, revision=revision),
        )
        self._last = Guess(cut, utterance, borrower, final, segmenter.is_pausing)
        asyncio.wrap_future(final).add_done_callback(self._report)

    def take(self, cut: Cut) -> Guess | None:
        """The segment has ended. Was the last guess made on exactly this audio?"""
        last = self._last
        if last and last.in_pause and (last.cut.start, last.cut.end) == (cut.start, cut.end):
            self._last = None
            return last
        self.abandon()
        return None

    def abandon(self) -> None:
        if self._last:
            self._last.final.cancel()
        self._last = None

    def _is_in_the_way(self, outgrown: Guess, pausing: bool) -> bool:
        """It can now give only a partial, which must not slow any final."""
        return pausing or (outgrown.in_pause and self._scheduler.idle_cores <= 0)

    def _report(self, done: asyncio.Future[Final]) -> None:
        if not done.cancelled() and not done.exception() and self._show:
            self._show(done.result())
