"""The finals of one run of audio, in order."""

from concurrent.futures import Future

from earmark.events import Final
from earmark.pipeline.borrower import Borrower
from earmark.pipeline.scheduler import Lane, Scheduler
from earmark.pipeline.segmenter import Cut
from earmark.pipeline.utterance import Utterance

_EARLIER_CHARACTERS = 1_500


class Sequence:
    """Segments are independent, except that the `prompt` mode reads the text before each."""

    def __init__(self, scheduler: Scheduler, offset: float = 0.0) -> None:
        self._scheduler, self._offset = scheduler, offset
        self._previous: Future[Final] | None = None
        self._earlier_text = ""

    def submit(
        self,
        lane: Lane,
        borrower: Borrower,
        cut: Cut,
        id: int,
        revision: int = 0,
        utterance: Utterance | None = None,
    ) -> Future[Final]:
        """May block in the `prompt` mode, until the previous segment is done."""
        if borrower.bias.prompt and self._previous:
            text = f"{self._earlier_text} {self._previous.result().text}"
            self._earlier_text = text[-_EARLIER_CHARACTERS:].strip()
        earlier_text = self._earlier_text

        def recognize() -> Final:
            return borrower.recognize(
                cut,
                utterance or borrower.utterance(cut),
                id,
                offset=self._offset,
                revision=revision,
                earlier_text=earlier_text,
            )

        self._previous = self._scheduler.submit(lane, recognize)
        return self._previous
