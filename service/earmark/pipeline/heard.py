"""Decoded tokens as text."""

import codecs
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from earmark.biasing.alphabet import Alphabet
from earmark.search import Token


class Evidence(NamedTuple):
    start: float | None
    end: float | None
    confidence: float


class Heard:
    """The model's own text, in which each character knows the tokens that wrote it."""

    def __init__(
        self, tokens: Sequence[Token], alphabet: Alphabet, start: float = 0.0, end: float = math.inf
    ) -> None:
        self._tokens, self._start, self._end = tokens, start, end
        self._sources: list[tuple[int, int]] = []
        self.text = ""
        # A character that the model left unfinished is dropped.
        decoder, first = codecs.getincrementaldecoder("utf-8")("ignore"), 0
        for index, token in enumerate(tokens):
            written = decoder.decode(alphabet.pieces[token.id])
            self.text += written
            self._sources += [(first if not at else index, index) for at in range(len(written))]
            if not decoder.getstate()[0]:
                first = index + 1
            elif written:
                first = index

    def evidence(self, start: int, end: int) -> Evidence:
        # Punctuation is emitted late, and doubt about it is not doubt about the word.
        letters = [at for at in range(start, end) if self.text[at].isalnum()] or [start, end - 1]
        tokens = self._tokens[self._sources[letters[0]][0] : self._sources[letters[-1]][1] + 1]
        confidence = math.exp(sum(token.logprob for token in tokens))
        return Evidence(self._time(tokens[0].start), self._time(tokens[-1].end), confidence)

    def tokens_up_to(self, end: int) -> int:
        """How many tokens wrote the text before this position."""
        return self._sources[end - 1][1] + 1

    def _time(self, seconds: float | None) -> float | None:
        return None if seconds is None else round(min(self._start + seconds, self._end), 3)

    def confidence(self, start: int, end: int) -> float:
        return self.evidence(start, end).confidence

    @property
    def words(self) -> list[re.Match[str]]:
        """Each with its punctuation."""
        return list(re.finditer(r"\S+", self.text))

    @property
    def has_words(self) -> bool:
        return any(map(str.isalnum, self.text))
