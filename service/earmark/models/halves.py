"""Decoding a segment in two parts, when the whole goes wrong."""

from collections.abc import Iterable

import numpy as np

from earmark.audio import RATE
from earmark.biasing.alphabet import Alphabet
from earmark.search import Hypothesis, Token


def quiet_middle(audio: np.ndarray) -> int:
    """The centre of the quietest 100 ms in the middle third."""
    step = RATE // 10
    places = range(len(audio) // 3, 2 * len(audio) // 3, step // 2)
    return min(places, key=lambda at: audio[at : at + step].std()) + step // 2


def joined(parts: Iterable[tuple[int, Hypothesis]], alphabet: Alphabet) -> Hypothesis:
    """One hypothesis from several, each of which starts at the given sample."""
    tokens: list[Token] = []
    score = reward = 0.0
    for start, part in parts:
        moved = [_later(token, start / RATE) for token in part.tokens]
        # Some models start a text with no space, which would join it to the word before.
        pieces = alphabet.pieces
        if tokens and moved and pieces[moved[0].id][:1].isalnum() and b" " in pieces:
            tokens.append(moved[0]._replace(id=pieces.index(b" "), logprob=0.0))
        tokens += moved
        score, reward = score + part.acoustic_score, reward + part.reward
    return Hypothesis(tuple(tokens), score, reward)


def _later(token: Token, seconds: float) -> Token:
    if token.start is None or token.end is None:
        return token
    return token._replace(start=token.start + seconds, end=token.end + seconds)
