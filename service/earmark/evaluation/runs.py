"""Transcribing each clip under every condition, from one encoding, in a way that can resume."""

import hashlib
import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple

from earmark.audio.files import AudioFile
from earmark.errors import EarmarkError
from earmark.evaluation.clips import Clip
from earmark.evaluation.lists import Lists
from earmark.evaluation.scoring import Counts, Scorer
from earmark.options import Entry, Options, text_of
from earmark.pipeline.file import cut_channels
from earmark.pipeline.segmenter import Cut
from earmark.pipeline.utterance import Utterance
from earmark.recognizer import Recognizer


class Condition(NamedTuple):
    kind: Literal["list", "control"]
    """A control's terms are all absent from the clip."""
    size: int | None
    """None is each list as it is given."""
    boost: float | None
    """None is the default."""

    @property
    def name(self) -> str:
        terms = (
            f"{self.size} absent" if self.kind == "control" else f"list {self.size or 'as given'}"
        )
        return terms if self.boost is None else f"{terms}, boost {self.boost:g}"

    def terms(self, clip: Clip, lists: Lists) -> Sequence[Entry]:
        if self.kind == "control":
            return lists.absent(clip, self.size or 0)
        return lists.padded(clip, self.size)


class Outcome(NamedTuple):
    """One clip under one condition, and the same clip with no list, scored for the same terms."""

    text: str
    counts: Counts
    unbiased_text: str
    unbiased_counts: Counts


class Journal:
    """Each finished transcript, under a digest of everything that it depends on."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.texts: dict[str, str] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):  # The line that an interruption cut short.
                digest, text = json.loads(line)
                self.texts[digest] = text

    def add(self, digest: str, text: str) -> None:
        with self._lock, self._path.open("a") as file:
            file.write("\n" + json.dumps([digest, text]))
            self.texts[digest] = text


class ClipRun:
    def __init__(self, clip: Clip, recognizer: Recognizer, options: Options, journal: Journal):
        self._clip, self._recognizer, self._journal = clip, recognizer, journal
        self._options = options.model_copy(update={"language": clip.language})

    def outcome(self, condition: Condition, lists: Lists) -> Outcome:
        terms = tuple(condition.terms(self._clip, lists))
        text = self._text(keyterms=terms, keyterm_boost=condition.boost)
        return compare(self._clip, terms, text, self._text())

    @cached_property
    def _utterances(self) -> list[tuple[Cut, Utterance]]:
        cuts = cut_channels(AudioFile(self._clip.audio), self._options.endpointing_ms)
        return [(cut, self._recognizer.borrower.utterance(cut)) for _, cut in cuts]

    def _text(self, **changes: object) -> str:
        options, audio = self._options.model_copy(update=changes), self._clip.audio
        stat, tuning = audio.stat(), self._recognizer.borrower.model.tuning
        setup = version("earmark"), self._recognizer.card, tuning
        identity = setup, audio.resolve(), stat.st_size, stat.st_mtime_ns, options
        digest = hashlib.sha256(ascii(identity).encode()).hexdigest()
        if digest not in self._journal.texts:
            try:
                self._journal.add(digest, self._transcribe(options))
            except EarmarkError as error:
                raise type(error)(f"Clip {self._clip.id}: {error.message}") from None
        return self._journal.texts[digest]

    def _transcribe(self, options: Options) -> str:
        borrower, text = self._recognizer.borrow(options).borrower, ""
        for id, (cut, utterance) in enumerate(self._utterances):
            final = borrower.recognize(cut, utterance, id, earlier_text=text)
            text = f"{text} {final.text}".strip()
        return text


def compare(clip: Clip, terms: Sequence[Entry], text: str, unbiased_text: str) -> Outcome:
    scorer = Scorer(clip.text, list(map(text_of, terms)), clip.language)
    return Outcome(text, scorer.score(text), unbiased_text, scorer.score(unbiased_text))
