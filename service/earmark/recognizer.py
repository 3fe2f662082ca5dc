"""The owner of a loaded model, and its borrowers."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import joblib

from earmark.audio import vad
from earmark.audio.files import AudioFile, AudioSource
from earmark.biasing.alphabet import Encoder
from earmark.biasing.lexicon import Everyday
from earmark.errors import EarmarkError, InvalidKeyterms, InvalidRequest, ModelNotFound
from earmark.events import StreamOptions
from earmark.graphs.builder import Precision
from earmark.models.base import Model, Setup
from earmark.models.catalogue import DEFAULT_MODEL
from earmark.models.loading import default_cache_dir, load_model
from earmark.options import Entry, Options
from earmark.pipeline.borrower import Borrower
from earmark.pipeline.file import FileJob
from earmark.pipeline.scheduler import Scheduler
from earmark.pipeline.stream import Stream
from earmark.results import KeytermSummary, ModelCard, Preview, Transcript

_ABOUT_TERMS = {"keyterm_boost", "biasing", "skip_invalid_keyterms"}


def usable_cores() -> int:
    """The physical cores that affinity and the container's CPU quota allow."""
    cores: int = joblib.cpu_count(only_physical_cores=True)
    return cores


def load(
    name: str | Path = DEFAULT_MODEL,
    *,
    precision: Precision = "int8",
    threads: int | None = None,
    cache_dir: Path | None = None,
    encode_terms: Encoder | None = None,
    system_context: str = "",
    scheduler: Scheduler | None = None,
) -> "Recognizer":
    """Load a catalogue model or a folder. Models that share a `scheduler` share its cores."""
    threads = threads or (scheduler.cores if scheduler else usable_cores())
    setup = Setup(threads, encode_terms, system_context)
    model, card = load_model(str(name), precision, cache_dir or default_cache_dir(), setup)
    # Read now, so that the first request does not wait for them.
    vad.network()
    Everyday(model.languages or ("en",))
    return Recognizer(model, card, scheduler or Scheduler(threads), owns_scheduler=not scheduler)


class Recognizer:
    """The one that `load` returns owns the model. Those made from it borrow it."""

    def __init__(
        self, model: Model, card: ModelCard, scheduler: Scheduler, owns_scheduler: bool = False
    ) -> None:
        self.card = card
        self._owner, self._scheduler, self._owns_scheduler = self, scheduler, owns_scheduler
        self._borrower: Borrower | None = Borrower(model, Options())

    @property
    def borrower(self) -> Borrower:
        if self._borrower is None or self._owner._borrower is None:
            raise EarmarkError("The recognizer is closed.")
        return self._borrower

    @property
    def keyterms(self) -> KeytermSummary:
        return self.borrower.bias.summary

    def with_keyterms(
        self, keyterms: Iterable[Entry | Mapping[str, Any]], **options: Any
    ) -> "Recognizer":
        """A borrower with this list in place of the present one."""
        if isinstance(keyterms, str):
            raise InvalidKeyterms("Give a list of terms, not one string.", "keyterms")
        terms = tuple(keyterms)
        if not terms and not self.borrower.options.context and not self.borrower.vocabulary:
            options = {name: getattr(Options(), name) for name in _ABOUT_TERMS} | options
        return self.with_options(keyterms=terms, **options)

    def with_options(self, **changes: Any) -> "Recognizer":
        """A borrower with some of `Options` changed."""
        borrower = self.borrower
        return self.borrow(Options.parse(dict(borrower.options) | changes), borrower.vocabulary)

    def borrow(self, options: Options, vocabulary: Sequence[Entry] = ()) -> "Recognizer":
        """A borrower with exactly these options, and the terms of a server's vocabularies."""
        if options.model not in (None, self.card.id):
            raise ModelNotFound(f"This recognizer holds {self.card.id}.", "model")
        if options.vocabulary:
            raise InvalidRequest("Only a server has vocabularies; pass their terms.", "vocabulary")
        if options == Options() and not vocabulary:
            return self._owner
        borrowed = copy.copy(self._owner)
        borrowed._borrower = Borrower(self.borrower.model, options, vocabulary)
        return borrowed

    def preview(self) -> Preview:
        terms = self.borrower.bias.preview()
        return Preview(model=self.card.id, keyterms=self.keyterms, terms=terms)

    def transcribe(self, audio: AudioSource, *, split_channels: bool = False) -> Transcript:
        return self.open(audio, split_channels=split_channels).transcript()

    def open(
        self, audio: AudioSource, *, split_channels: bool = False, max_seconds: float | None = None
    ) -> FileJob:
        """Like `transcribe`, but iterable: it gives each segment as soon as it is done."""
        file = AudioFile(audio, max_seconds)
        return FileJob(self.borrower, self._scheduler, self.card.id, file, split_channels)

    def stream(self, options: StreamOptions | None = None) -> Stream:
        return Stream(self.borrower, self._scheduler, options or StreamOptions())

    def close(self) -> None:
        """The owner lets go of the model. Closing a borrower closes nothing else."""
        self._borrower = None
        if self._owner is self and self._owns_scheduler:
            self._scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
