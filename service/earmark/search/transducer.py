"""Frame-synchronous search for RNN-T and TDT. A beam of 1 is the usual greedy search."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from earmark.biasing.graph import ContextGraph, State
from earmark.search import Hypothesis, Token


class Transducer(Protocol):
    blank: int
    durations: tuple[int, ...]
    """The frames that a TDT may skip. Empty for RNN-T, where only a blank moves on."""
    max_symbols: int
    frame_seconds: float
    start_state: np.ndarray

    def predict(self, tokens: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
        """The predictions after one more token each, and the next states."""

    def join(self, frame: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
        """Log probabilities of the tokens and, for a TDT, of the durations."""


@dataclass(frozen=True)
class Pruning:
    """Margins in nats. They make a beam cost little more than greedy where the model is sure."""

    margin: float = 8.0
    """How far behind the leader a hypothesis may fall."""
    alignments: float = 2.5
    """How far one timing of a text may fall behind the best timing of the same text."""
    reach: float = 6.0
    """How much further down a token is still looked up in the graph, in case it gains."""
    candidates: int = 24


class _Prefix:
    """A token sequence, with all that does not depend on its timing."""

    __slots__ = ("bonus", "children", "context", "prediction", "state", "token")

    def __init__(self, token: int, state: np.ndarray, context: State | None, bonus: float) -> None:
        self.token, self.context, self.bonus = token, context, bonus
        self.state = state  # The parent's, until there is a prediction.
        self.prediction: np.ndarray | None = None
        self.children: dict[int, _Prefix] = {}


class _Emission(NamedTuple):
    before: "_Emission | None"
    token: int
    logprob: float
    frame: int
    frames: int


# A text, the frame that it has reached and the symbols emitted there; then its score and timing.
_Place = tuple[_Prefix, int, int]
_Paths = dict[_Place, tuple[float, _Emission | None]]


def search_transducer(
    model: Transducer,
    frames: np.ndarray,
    graph: ContextGraph | None = None,
    beam_size: int = 1,
    *,
    first_token_only: bool = False,
    pruning: Pruning = Pruning(),
) -> Hypothesis:
    search = _Search(model, frames, graph, beam_size, pruning)
    while (frame := min(at for _, at, _ in search.paths)) < len(frames):
        search.advance(frame)
        if first_token_only and any(last for _, last in search.paths.values()):
            break
    return search.best()


class _Search:
    def __init__(
        self,
        model: Transducer,
        frames: np.ndarray,
        graph: ContextGraph | None,
        beam_size: int,
        pruning: Pruning,
    ) -> None:
        self.model, self.frames, self.beam_size = model, frames, beam_size
        self.walk = graph.walk() if graph else None
        greedy = beam_size == 1
        self.margin = 0.0 if greedy else pruning.margin
        self.alignments = 0.0 if greedy else pruning.alignments
        self.reach = 0.0 if not graph else pruning.reach + (pruning.margin if greedy else 0.0)
        self.candidates = max(pruning.candidates, beam_size) if graph else beam_size
        root = _Prefix(model.blank, model.start_state, self.walk.start if self.walk else None, 0.0)
        self.paths: _Paths = {(root, 0, 0): (0.0, None)}

    def advance(self, frame: int) -> None:
        """Extend every path that stands at this frame by one token or blank."""
        places = [place for place in self.paths if place[1] == frame]
        leader = max(score + prefix.bonus for (prefix, _, _), (score, _) in self.paths.items())
        predictions = self._predictions([prefix for prefix, _, _ in places])
        tokens, *durations = self.model.join(self.frames[frame : frame + 1], predictions)
        taken = [self.paths.pop(place) for place in places]
        for row, ((prefix, _, symbols), (score, last)) in enumerate(
            zip(places, taken, strict=True)
        ):
            slack = max(self.margin - (leader - score - prefix.bonus), 0.0)
            skips = self._skips(durations[0][row]) if durations else [(0, 0.0)]
            for token, logprob, child in self._choices(prefix, tokens[row], slack):
                must_move = child is prefix or symbols + 1 >= self.model.max_symbols
                for skip, skip_logprob in skips:
                    skip = max(skip, must_move)
                    to = min(frame + skip, len(self.frames))
                    emitted = (
                        last if child is prefix else _Emission(last, token, logprob, frame, skip)
                    )
                    self._merge(
                        (child, to, 0 if skip else symbols + 1),
                        score + logprob + skip_logprob,
                        emitted,
                    )
        self._prune()

    def _predictions(self, prefixes: list[_Prefix]) -> np.ndarray:
        if new := list(dict.fromkeys(each for each in prefixes if each.prediction is None)):
            tokens = np.array([each.token for each in new], np.int64)
            outputs = self.model.predict(tokens, np.array([each.state for each in new]))
            for prefix, prediction, state in zip(new, *outputs, strict=True):
                prefix.prediction, prefix.state = prediction, state
        return np.array([each.prediction for each in prefixes])

    def _skips(self, logprobs: np.ndarray) -> list[tuple[int, float]]:
        scores: list[float] = logprobs.tolist()
        floor = max(scores) - self.alignments
        return [each for each in zip(self.model.durations, scores, strict=True) if each[1] >= floor]

    def _choices(
        self, prefix: _Prefix, logprobs: np.ndarray, slack: float
    ) -> list[tuple[int, float, _Prefix]]:
        """The tokens within `slack` of the best fused score, and the prefixes they make."""
        likely = np.flatnonzero(logprobs >= logprobs.max() - slack - self.reach)
        if len(likely) > self.candidates:
            likely = likely[logprobs[likely].argpartition(-self.candidates)[-self.candidates :]]
        scored = []
        for token, logprob in zip(likely.tolist(), logprobs[likely].tolist(), strict=True):
            gain, context = 0.0, prefix.context
            if self.walk and context and token != self.model.blank:
                gain, context = self.walk.step(context, token)
            scored.append((-logprob - gain, token, logprob, gain, context))
        scored.sort()
        choices = []
        for cost, token, logprob, gain, context in scored[: self.beam_size]:
            if cost > scored[0][0] + slack:
                break
            child = prefix if token == self.model.blank else prefix.children.get(token)
            if child is None:
                child = _Prefix(token, prefix.state, context, prefix.bonus + gain)
                prefix.children[token] = child
            choices.append((token, logprob, child))
        return choices

    def _merge(self, place: _Place, score: float, last: _Emission | None) -> None:
        """Timings of one text that meet add up, and the likelier one gives the word times."""
        if other := self.paths.get(place):
            if other[0] > score:
                last = other[1]
            score = max(score, other[0]) + math.log1p(math.exp(-abs(score - other[0])))
        self.paths[place] = score, last

    def _prune(self) -> None:
        if len(self.paths) == 1:
            return
        best: dict[_Prefix, float] = {}
        for (prefix, _, _), (score, _) in self.paths.items():
            best[prefix] = max(score, best.get(prefix, -math.inf))
        ranked = sorted(best, key=lambda prefix: -best[prefix] - prefix.bonus)[: self.beam_size]
        floor = best[ranked[0]] + ranked[0].bonus - self.margin - 1e-9
        floors = {each: max(best[each] - self.alignments, floor - each.bonus) for each in ranked}
        self.paths = {
            place: path
            for place, path in self.paths.items()
            if path[0] >= floors.get(place[0], math.inf)
        }

    def best(self) -> Hypothesis:
        def repaid(prefix: _Prefix) -> float:
            last_gain = self.walk.finish(prefix.context) if self.walk and prefix.context else 0.0
            return prefix.bonus + last_gain

        place = max(self.paths, key=lambda place: self.paths[place][0] + repaid(place[0]))
        score, emission = self.paths[place]
        tokens, seconds = [], self.model.frame_seconds
        while emission:
            emission, token, logprob, frame, frames = emission
            tokens.append(
                Token(token, logprob, frame * seconds, (frame + max(frames, 1)) * seconds)
            )
        return Hypothesis(tuple(reversed(tokens)), score, repaid(place[0]))
