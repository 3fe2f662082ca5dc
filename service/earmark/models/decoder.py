"""Runs a `DecoderGraph`: keeps its cache, and tells each token which entries are its past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from earmark.graphs.runtime import Network

# A long prompt is read in parts, so that its attention scores stay small.
_PROMPT_PART = 512
_DEAD_ENTRIES = 32


@dataclass(frozen=True)
class Decoder:
    """A decoder partway through one segment. Reading on gives a new one, so it can be shared."""

    network: Network
    memory: Sequence[np.ndarray]
    """What the graph takes from the encoder."""
    cache: Sequence[np.ndarray]
    visible: np.ndarray
    """[rows, cache entries]: the tokens of each hypothesis."""
    logprobs: np.ndarray
    attention: np.ndarray | None = None

    @classmethod
    def start(cls, network: Network, memory: Sequence[np.ndarray]) -> Self:
        shapes = [each.shape for each in network.session.get_inputs() if "past" in each.name]
        cache = [np.zeros((heads, 1, 0, size), np.float32) for heads, _, _, size in shapes]
        return cls(network, memory, cache, np.zeros((1, 0), bool), np.zeros((1, 0), np.float32))

    @property
    def length(self) -> int:
        return int(self.visible[0].sum())

    def with_memory(self, memory: Sequence[np.ndarray]) -> Self:
        return replace(self, memory=memory)

    def read(self, tokens: Sequence[int]) -> Self:
        """Add tokens to the only hypothesis."""
        part, rest = tokens[:_PROMPT_PART], tokens[_PROMPT_PART:]
        before = self.visible.repeat(len(part), axis=0)
        decoder = self._run(part, np.hstack([before, np.tri(len(part), dtype=bool)]), len(part) - 1)
        return decoder.read(rest) if rest else decoder

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> Self:
        decoder, visible = self, self.visible[rows]
        alive = np.flatnonzero(visible.any(axis=0))
        if visible.shape[1] - len(alive) > max(_DEAD_ENTRIES, len(alive) // 4):
            decoder = replace(self, cache=[each.take(alive, axis=2) for each in self.cache])
            visible = visible[:, alive]
        return decoder._run(tokens, np.hstack([visible, np.eye(len(rows), dtype=bool)]), 0)

    def _run(self, tokens: Sequence[int], visible: np.ndarray, first_scored: int) -> Self:
        logprobs, *outputs = self.network(
            np.array([tokens], np.int64),
            visible.sum(axis=1, dtype=np.int64)[None] - 1,
            np.where(visible, np.float32(0), np.float32(-1e30)),
            np.array([first_scored], np.int64),
            *self.cache,
            *self.memory,
        )
        cache, attention = outputs[: len(self.cache)], outputs[len(self.cache) :]
        return type(self)(
            self.network, self.memory, cache, visible[first_scored:], logprobs, *attention
        )
