"""Transcribing a file: decoded and cut as it is needed, so memory does not grow with its length."""

import heapq
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future

import numpy as np

from earmark.audio.files import AudioFile
from earmark.events import Final
from earmark.pipeline.borrower import Borrower
from earmark.pipeline.scheduler import Lane, Scheduler
from earmark.pipeline.segmenter import Cut, Onset, Segmenter
from earmark.pipeline.sequence import Sequence
from earmark.results import Transcript


class FileJob:
    """Iterate once for the finals as they come, or call `transcript`."""

    def __init__(
        self,
        borrower: Borrower,
        scheduler: Scheduler,
        model: str,
        audio: AudioFile,
        split_channels: bool,
    ) -> None:
        self.audio = audio
        self._borrower, self._scheduler, self._model = borrower, scheduler, model
        self._split_channels = split_channels
        self._cancelled = False
        self._pending: deque[tuple[int, Future[Final]]] = deque()

    def cancel(self) -> None:
        """From any thread: the iteration stops soon, with CancelledError."""
        self._cancelled = True
        for _, future in tuple(self._pending):
            future.cancel()

    def transcript(self, finals: Iterable[Final] | None = None) -> Transcript:
        segments = [final.segment() for final in (self if finals is None else finals)]
        return Transcript.of(
            segments,
            model=self._model,
            duration=self.audio.duration,
            language_applied=self._borrower.language_applied,
            keyterms=self._borrower.bias.summary,
            warning=self.audio.warning,
        )

    def __iter__(self) -> Generator[Final, None, None]:
        sequences: dict[int, Sequence] = defaultdict(lambda: Sequence(self._scheduler))
        pending = self._pending
        endpointing_ms = self._borrower.options.endpointing_ms
        try:
            cuts = cut_channels(self._blocks(), endpointing_ms, self._split_channels)
            for id, (channel, cut) in enumerate(cuts):
                future = sequences[channel].submit(Lane.BULK, self._borrower, cut, id)
                pending.append((channel, future))
                while pending and (
                    len(pending) > self._scheduler.cores + 1 or pending[0][1].done()
                ):
                    yield self._next_final()
            while pending:
                yield self._next_final()
        finally:
            self.cancel()

    def _blocks(self) -> Iterator[np.ndarray]:
        for block in self.audio:
            self._stop_if_cancelled()
            yield block

    def _next_final(self) -> Final:
        self._stop_if_cancelled()
        channel, future = self._pending[0]  # Left in place, where `cancel` can reach it.
        final = future.result()
        self._pending.popleft()
        return final.model_copy(update={"channel": channel}) if self._split_channels else final

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise CancelledError


def cut_channels(
    blocks: Iterable[np.ndarray], endpointing_ms: int, split: bool = False
) -> Iterator[tuple[int, Cut]]:
    """Each cut with its channel, in order of start. Unless split, all are mixed into channel 0."""
    segmenters: dict[int, Segmenter] = defaultdict(lambda: Segmenter(endpointing_ms))
    held: list[tuple[int, int, Cut]] = []

    def hold(channel: int, events: list[Onset | Cut]) -> None:
        for event in events:
            if isinstance(event, Cut):
                heapq.heappush(held, (event.start, channel, event))

    for block in blocks:
        for channel, samples in enumerate(np.hsplit(block, block.shape[1]) if split else [block]):
            hold(channel, segmenters[channel].feed(samples))
        while held and held[0][0] < min(each.dealt_with for each in segmenters.values()):
            yield heapq.heappop(held)[1:]
    for channel, segmenter in segmenters.items():
        hold(channel, segmenter.finalize())
    yield from (each[1:] for each in sorted(held))
