"""One segment's audio on its way through a model: encoded once, searched as often as asked."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.audio import RATE
from earmark.models.base import Decoding, Model, Query
from earmark.search import Hypothesis, Token

_SHORTEST = RATE // 10
_PEAK = 0.5
_WORTH_RETRYING_SECONDS = 0.15


class Utterance:
    def __init__(self, model: Model, audio: np.ndarray, voiced_seconds: float = 0.0) -> None:
        self._model = model
        # Digital silence is no sound that a model was trained on, and upsets its normalisation.
        sounding = audio != 0
        self._skipped = int(sounding.argmax())
        self._audio = audio[self._skipped : len(audio) - int(sounding[::-1].argmax())]
        self._retry = voiced_seconds >= _WORTH_RETRYING_SECONDS
        self._attempts: list[list[tuple[int, Utterance]]] | None = None
        self._lock = threading.Lock()
        self._encoded: Any = None

    def decode(self, query: Query) -> Decoding:
        """Voiced audio in which the model hears nothing is tried again with other bounds."""
        decoding = self._search(query)
        if self._retry and not self._has_text(decoding):
            self._attempts = self._attempts or self._other_bounds()
            for parts in self._attempts:
                retried = _joined([(start, part.decode(query)) for start, part in parts])
                if self._has_text(retried):
                    decoding = retried
                    break
        return _joined([(self._skipped, decoding)])

    def _search(self, query: Query) -> Decoding:
        """Terms and beams never create text, and never empty a segment."""
        model, greedy = self._model, Query(language=query.language)
        with self._lock:
            if self._encoded is None:
                self._encoded = model.encode(self._levelled())
        if query == greedy:
            return model.decode(self._encoded, greedy)
        glance = model.decode(self._encoded, replace(greedy, first_token_only=True))
        if not self._has_text(glance):
            plain = model.decode(self._encoded, greedy) if glance.hypothesis.tokens else glance
            if not self._has_text(plain):
                return plain
        decoding = model.decode(self._encoded, query)
        return decoding if self._has_text(decoding) else model.decode(self._encoded, greedy)

    def _levelled(self) -> np.ndarray:
        gain = _PEAK / max(float(np.abs(self._audio).max()), 1e-4)
        return np.pad(self._audio * np.float32(gain), (0, max(_SHORTEST - len(self._audio), 0)))

    def _has_text(self, decoding: Decoding) -> bool:
        pieces = self._model.alphabet.pieces
        written = b"".join(pieces[token.id] for token in decoding.hypothesis.tokens)
        return any(map(str.isalnum, written.decode(errors="ignore")))

    def _other_bounds(self) -> list[list[tuple[int, "Utterance"]]]:
        """Without most of the margins, then in two parts that meet at a quiet point."""
        audio, margin = self._audio, min(RATE // 5, len(self._audio) // 5)
        bounds = [[(margin, len(audio) - margin)]]
        if len(audio) > 2 * RATE:
            third, step = len(audio) // 3, RATE // 10
            middle = min(range(third, 2 * third, step), key=lambda at: audio[at : at + step].std())
            bounds.append([(0, middle + step // 2), (middle + step // 2, len(audio))])
        return [
            [(start, Utterance(self._model, audio[start:end])) for start, end in parts]
            for parts in bounds
        ]


def _joined(parts: list[tuple[int, Decoding]]) -> Decoding:
    """One decoding from several, each of which starts at the given sample."""

    def moved(token: Token, by: float) -> Token:
        if token.start is None or token.end is None or not by:
            return token
        return token._replace(start=token.start + by, end=token.end + by)

    tokens = [moved(token, at / RATE) for at, part in parts for token in part.hypothesis.tokens]
    score = sum(part.hypothesis.acoustic_score for _, part in parts)
    reward = sum(part.hypothesis.reward for _, part in parts)
    return Decoding(Hypothesis(tuple(tokens), score, reward), parts[0][1].language)
