"""Searches over a model's scores, in numpy, with the context graph's gains added."""

from typing import NamedTuple


class Token(NamedTuple):
    id: int
    logprob: float
    """The model's own, with no bonus."""
    start: float | None = None
    """Seconds into the segment, if the model can tell."""
    end: float | None = None


class Hypothesis(NamedTuple):
    tokens: tuple[Token, ...]
    acoustic_score: float
    reward: float = 0.0
    """The bonus that was kept once all credit was repaid."""
