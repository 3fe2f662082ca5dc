"""One stretch of audio on its way through a model: encoded once, searched as often as asked."""

import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from earmark.audio import RATE
from earmark.biasing.support import unsupported
from earmark.biasing.text import WORD
from earmark.models.base import Decoding, Model, Query
from earmark.models.halves import joined
from earmark.pipeline import endings, holes
from earmark.pipeline.heard import Heard
from earmark.search import Hypothesis

_SHORTEST = RATE // 10
_PEAK = 0.5
# A hit less likely than this owes something to its bonus, and is checked.
_DOUBTFUL = 0.3
_SEARCHES = 3


class Recognition(NamedTuple):
    hypothesis: Hypothesis
    language: str | None
    muted: frozenset[str] = frozenset()
    """Terms that earned nothing here, because their bonus had put words into the segment."""


class Hearing:
    def __init__(
        self, model: Model, segment: np.ndarray, start: int, end: int, check_ending: bool = False
    ) -> None:
        self._model, self._check_ending = model, check_ending
        # Digital silence is no sound that a model was trained on, and upsets its normalisation.
        sounding = segment[start:end] != 0
        self.start, self.end = start + int(sounding.argmax()), end - int(sounding[::-1].argmax())
        self._audio = segment[self.start : self.end]
        self._lock = threading.Lock()
        self._encoded: dict[bool, Any] = {}
        self._unbiased: dict[Query, Decoding] = {}

    def decode(self, query: Query) -> Recognition:
        """Times count from the start of the segment."""
        result = self._search(query)
        moved = joined([(self.start, result.hypothesis)], self._model.alphabet)
        return result._replace(hypothesis=moved)

    def _search(self, query: Query) -> Recognition:
        """Terms and beams do no harm: they create no text, invent no words and empty nothing."""
        greedy = Query(language=query.language)
        muted: frozenset[str] = frozenset()
        if query != greedy and self._has_speech(greedy):
            for _ in range(_SEARCHES):
                narrowed = replace(query, graph=query.graph and query.graph.without(muted))
                decoding = self._run(narrowed)
                heard = self._heard(decoding)
                if not heard.has_words or self._skips_speech(decoding, greedy):
                    break
                if not (invented := self._invented(heard, narrowed, greedy)):
                    return Recognition(decoding.hypothesis, decoding.language, muted)
                muted |= invented
        plain = self._plain(greedy)
        text, muted = self._heard(plain).text, frozenset()
        # No term earned anything, and muting one can uncover another inside it.
        while query.graph and (found := query.graph.without(muted).find(text)):
            muted |= {match.term for match in found}
        return Recognition(plain.hypothesis, plain.language, muted)

    def _has_speech(self, greedy: Query) -> bool:
        glance = self._plain(replace(greedy, first_token_only=True))
        if self._heard(glance).has_words:
            return True
        return self._heard(self._plain(greedy)).has_words

    def _skips_speech(self, decoding: Decoding, greedy: Query) -> bool:
        """A beam can find it likelier to pass over a hard phrase than to get each token right."""
        tokens = decoding.hypothesis.tokens
        ends = [0.0, *(token.end for token in tokens)]
        starts = [*(token.start for token in tokens), len(self._audio) / RATE]
        for end, start in zip(ends, starts, strict=True):
            if start is not None and end is not None and start - end > holes.SHORTEST_SECONDS:
                plain = self._plain(greedy).hypothesis.tokens
                missed = [token for token in plain if end <= (token.start or 0) < start]
                words = WORD.findall(Heard(missed, self._model.alphabet).text)
                if len(words) >= holes.FEWEST_WORDS:
                    return True
        return False

    def _invented(self, heard: Heard, query: Query, greedy: Query) -> set[str]:
        matches = query.graph.find(heard.text) if query.graph else []
        if all(heard.confidence(match.start, match.end) >= _DOUBTFUL for match in matches):
            return set()
        plain = self._heard(self._plain(greedy))
        return unsupported(heard.text, matches, plain.text, plain.confidence)

    def _plain(self, query: Query) -> Decoding:
        if query not in self._unbiased:
            self._unbiased[query] = self._run(query)
        return self._unbiased[query]

    def _run(self, query: Query) -> Decoding:
        decoding = self._model.decode(self._encoding(room_tone=False), query)
        if not self._model.runs_on or query.first_token_only:
            return decoding
        if self._check_ending and endings.is_suspect(first := self._heard(decoding)):
            again = self._model.decode(self._encoding(room_tone=True), query)
            decoding = again if endings.settles(self._heard(again), first) else decoding
        trimmed = endings.trimmed(
            decoding.hypothesis, self._model.alphabet, len(self._audio) / RATE
        )
        return replace(decoding, hypothesis=trimmed)

    def _encoding(self, room_tone: bool) -> Any:
        with self._lock:
            if room_tone not in self._encoded:
                gain = np.float32(_PEAK / max(float(np.abs(self._audio).max()), 1e-4))
                audio = np.pad(self._audio * gain, (0, max(_SHORTEST - len(self._audio), 0)))
                audio = endings.with_room_tone(audio) if room_tone else audio
                self._encoded[room_tone] = self._model.encode(audio)
            return self._encoded[room_tone]

    def _heard(self, decoding: Decoding) -> Heard:
        return Heard(decoding.hypothesis.tokens, self._model.alphabet)
