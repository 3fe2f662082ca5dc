"""From decoded tokens to a segment's text, timed words and hits."""

import codecs
import math
from collections.abc import Sequence
from typing import NamedTuple

import regex

from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Bias
from earmark.biasing.graph import Match
from earmark.biasing.spelling import respell
from earmark.biasing.text import UNSPACED
from earmark.models.base import Decoding
from earmark.results import KeytermHit, Segment, Word
from earmark.search import Token

# In scripts without spaces, each character is a word of its own.
_WORD = regex.compile(rf"[{UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{UNSPACED}]+")


class _Evidence(NamedTuple):
    start: float | None
    end: float | None
    confidence: float


class _Heard:
    """The model's own text, in which each character knows the tokens that wrote it."""

    def __init__(self, tokens: Sequence[Token], alphabet: Alphabet, start: float, end: float):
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

    def evidence(self, start: int, end: int) -> _Evidence:
        # Punctuation is emitted late, and doubt about it is not doubt about the word.
        letters = [at for at in range(start, end) if self.text[at].isalnum()] or [start, end - 1]
        tokens = self._tokens[self._sources[letters[0]][0] : self._sources[letters[-1]][1] + 1]
        confidence = math.exp(sum(token.logprob for token in tokens))
        return _Evidence(self._time(tokens[0].start), self._time(tokens[-1].end), confidence)

    def _time(self, seconds: float | None) -> float | None:
        return None if seconds is None else round(min(self._start + seconds, self._end), 3)


def write_segment(
    decoding: Decoding, bias: Bias, alphabet: Alphabet, id: int, start: float, end: float
) -> Segment:
    heard = _Heard(decoding.hypothesis.tokens, alphabet, start, end)
    matches = _matches(heard, bias)
    keep = bias.graph.everyday if bias.graph and not alphabet.cased else None
    text, spans = respell(heard.text, matches, keep)
    words = [
        Word(
            text=word[0],
            **heard.evidence(spans[word.start()][0], spans[word.end() - 1][1])._asdict(),
        )
        for word in _WORD.finditer(text)
    ]
    hits = [
        KeytermHit(
            term=term,
            heard=heard.text[first:last],
            match=match,
            reward=0.0 if bias.prompt else reward,
            **heard.evidence(first, last)._asdict(),
        )
        for term, first, last, match, reward in matches
    ]
    return Segment(
        id=id,
        start=round(start, 3),
        end=round(end, 3),
        text=" ".join(text.split()),
        acoustic_score=decoding.hypothesis.acoustic_score,
        completion_reward=sum(hit.reward for hit in hits),
        words=tuple(words),
        keyterm_hits=tuple(hits),
        language=decoding.language,
    )


def _matches(heard: _Heard, bias: Bias) -> list[Match]:
    if not bias.graph or not bias.sounds:
        return []
    spelt = bias.graph.find(heard.text)
    sounded = bias.sounds.find(heard.text, spelt, lambda *span: heard.evidence(*span).confidence)
    return sorted(spelt + sounded, key=lambda match: (match.start, match.end))
