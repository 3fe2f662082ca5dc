"""What Whisper, Qwen3-ASR and Moonshine share: one search, and what to do when it goes wrong."""

import codecs
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from earmark.audio import RATE
from earmark.models.base import Decoding, Model, Query
from earmark.models.decoder import Decoder
from earmark.models.halves import joined, quiet_middle
from earmark.search import Hypothesis, Token
from earmark.search.autoregressive import Generation, Vocabulary, search_autoregressive

NOTHING = Hypothesis((), 0.0)

_SHORTEST_TO_HALVE = 3 * RATE
_RECITED_TERMS = 3
_SAME_SPEECH = 60


class Opening(NamedTuple):
    """A decoder that is about to write its first token of text."""

    decoder: Decoder
    max_tokens: int
    language: str | None = None


@dataclass
class Encoded:
    audio: np.ndarray
    decoder: Decoder
    """Has read what comes before any language or term."""
    openings: dict[str | None, Opening] = field(default_factory=dict)
    """By language hint. Every search without a prompt starts from one of these."""
    halves: list[tuple[int, "Encoded"]] = field(default_factory=list)


class Generative(Model):
    vocabulary: Vocabulary

    @abstractmethod
    def encode(self, audio: np.ndarray) -> Encoded: ...

    @abstractmethod
    def open(self, encoded: Encoded, query: Query) -> Opening:
        """Read the prompt for this query."""

    def doubts_speech(self, encoded: Encoded) -> bool:
        """Whether the model suspects that nobody spoke."""
        return False

    def is_invented(self, hypothesis: Hypothesis) -> bool:
        """Whether this unbiased text, of a segment whose speech is in doubt, was never said."""
        return True

    def timed(self, encoded: Encoded, generation: Generation) -> Hypothesis:
        return generation.hypothesis

    def decode(self, encoded: Encoded, query: Query) -> Decoding:
        plain = Query(language=query.language)
        opening = self.opening(encoded, query)
        if self._is_silent(encoded, plain):
            return Decoding(NOTHING)
        if query.first_token_only:
            first = self.search(opening._replace(max_tokens=1), query)
            return Decoding(first.hypothesis, opening.language)
        generation = self.search(opening, query)
        if query.prompt and self._recites(generation.hypothesis, query.prompt):
            unprompted = self.decode(encoded, plain)
            texts = self._text(generation.hypothesis), self._text(unprompted.hypothesis)
            if fuzz.ratio(*texts) < _SAME_SPEECH:
                return unprompted
        if generation.complete:
            return Decoding(self.timed(encoded, generation), opening.language)
        if len(encoded.audio) >= _SHORTEST_TO_HALVE:
            return self._decode_halves(encoded, replace(query, language=opening.language))
        if query.graph or query.prompt:
            return self.decode(encoded, plain)
        return Decoding(self._whole_characters(self.timed(encoded, generation)), opening.language)

    def search(self, opening: Opening, query: Query) -> Generation:
        return search_autoregressive(
            opening.decoder, self.vocabulary, opening.max_tokens, query.graph, query.beam_size
        )

    def _is_silent(self, encoded: Encoded, plain: Query) -> bool:
        if not self.doubts_speech(encoded):
            return False
        generation = self.search(self.opening(encoded, plain), plain)
        return not generation.complete or self.is_invented(generation.hypothesis)

    def opening(self, encoded: Encoded, query: Query) -> Opening:
        if query.prompt:
            return self.open(encoded, query)
        if query.language not in encoded.openings:
            encoded.openings[query.language] = self.open(encoded, query)
        return encoded.openings[query.language]

    def _decode_halves(self, encoded: Encoded, query: Query) -> Decoding:
        """After a loop or the token cap, the rest of the audio is unheard. Less may go better."""
        if not encoded.halves:
            audio, middle = encoded.audio, quiet_middle(encoded.audio)
            first, second = self.encode(audio[:middle]), self.encode(audio[middle:])
            encoded.halves = [(0, first), (middle, second)]
        parts = [(start, self.decode(half, query).hypothesis) for start, half in encoded.halves]
        return Decoding(joined(parts, self.alphabet), query.language)

    def _recites(self, hypothesis: Hypothesis, terms: Sequence[str]) -> bool:
        text, run = self._text(hypothesis), min(_RECITED_TERMS, len(terms))
        runs = (", ".join(terms[at : at + run]) for at in range(len(terms) - run + 1))
        return run > 1 and any(each.lower() in text for each in runs)

    def _bytes(self, tokens: Sequence[Token]) -> bytes:
        return b"".join(self.alphabet.pieces[token.id] for token in tokens)

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._bytes(hypothesis.tokens).decode(errors="ignore").lower()

    def _whole_characters(self, hypothesis: Hypothesis) -> Hypothesis:
        """Without the first bytes of a character that the cap cut off."""
        tokens = hypothesis.tokens
        whole = codecs.utf_8_decode(self._bytes(tokens), "ignore", False)[1]
        while tokens and len(self._bytes(tokens[:-1])) >= whole:
            tokens = tokens[:-1]
        score = sum(token.logprob for token in tokens)
        return Hypothesis(tokens, score, hypothesis.reward)
