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

    def join(self, frames: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
        """Log probabilities of the tokens and, for a TDT, the durations: a row a pair."""


@dataclass(frozen=True)
class Pruning:
    """Margins in nats. They make a beam cost little more than greedy where the model is sure."""

    margin: float = 8.0
    """How far behind the leader a hypothesis may fall."""
    alignments: float = 2.5
    """How far one timing of a text may fall behind the best timing of the same text."""
    reach: float = 1.5
    """How many weights further down a token is still looked up in the graph, in case it gains."""
    candidates: int = 24
    sure_blank: float = 0.9
    """A blank this likely has no rivals. Or a short term would pay for itself in every pause."""


class _Prefix:
    """A token sequence, with all that does not depend on its timing."""

    __slots__ = ("bonus", "children", "context", "earned", "prediction", "state", "token")

    def __init__(self, token: int, state: np.ndarray, context: State | None, bonus: float) -> None:
        self.token, self.context, self.bonus = token, context, bonus
        self.earned = bonus - context.credit if context else 0.0
        self.state = state  # The parent's, until there is a prediction.
        self.prediction: np.ndarray | None = None
        self.children: dict[int, _Prefix] = {}


class _Emission(NamedTuple):
    before: "_Emission | None"
    token: int
    logprob: float
    frame: int
    frames: int


class _Scores(NamedTuple):
    tokens: np.ndarray
    top: float
    skips: list[tuple[int, float]]
    """The likely durations, with their log probabilities."""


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
        self.sure_blank = math.log(pruning.sure_blank)
        self.margin = 0.0 if greedy else pruning.margin
        self.alignments = 0.0 if greedy else pruning.alignments
        self.reach = pruning.reach * graph.heaviest + greedy * pruning.margin if graph else 0.0
        self.candidates = max(pruning.candidates, beam_size) if graph else beam_size
        root = _Prefix(model.blank, model.start_state, self.walk.start if self.walk else None, 0.0)
        self.paths: _Paths = {(root, 0, 0): (0.0, None)}
        self.scores: dict[tuple[_Prefix, int], _Scores] = {}
        self.anchor = None if greedy else root
        self.floor = -self.margin  # The fused score below which a path is dropped.

    def advance(self, frame: int) -> None:
        """Extend every path that stands at this frame by one token or blank."""
        places = [place for place in self.paths if place[1] == frame]
        if any(place[:2] not in self.scores for place in places):
            self._score_all()
        for (prefix, _, symbols), (score, last) in [(at, self.paths.pop(at)) for at in places]:
            scores = self.scores[prefix, frame]
            slack = max(score + prefix.bonus - self.floor, 0.0)
            for token, logprob, child in self._choices(prefix, scores, slack):
                must_move = child is prefix or symbols + 1 >= self.model.max_symbols
                for skip, skip_logprob in scores.skips:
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

    def _score_all(self) -> None:
        """Score every live path at its own frame: a call costs far more than another row in it."""
        live = dict.fromkeys(place[:2] for place in self.paths if place[1] < len(self.frames))
        wanted = [each for each in live if each not in self.scores]
        self.scores = {each: self.scores[each] for each in live if each in self.scores}
        if new := list(dict.fromkeys(each for each, _ in wanted if each.prediction is None)):
            last_tokens = np.array([each.token for each in new], np.int64)
            outputs = self.model.predict(last_tokens, np.array([each.state for each in new]))
            for prefix, prediction, state in zip(new, *outputs, strict=True):
                prefix.prediction, prefix.state = prediction, state
        tokens, *durations = self.model.join(
            self.frames[[frame for _, frame in wanted]],
            np.array([prefix.prediction for prefix, _ in wanted]),
        )
        skips = map(self._skips, durations[0].tolist()) if durations else [[(0, 0.0)]] * len(wanted)
        rows = map(_Scores, tokens, tokens.max(axis=1).tolist(), skips)
        self.scores.update(zip(wanted, rows, strict=True))

    def _skips(self, logprobs: list[float]) -> list[tuple[int, float]]:
        floor = max(logprobs) - self.alignments
        skips = zip(self.model.durations, logprobs, strict=True)
        return [each for each in skips if each[1] >= floor]

    def _choices(
        self, prefix: _Prefix, scores: _Scores, slack: float
    ) -> list[tuple[int, float, _Prefix]]:
        """The tokens within `slack` of the best fused score, and the prefixes they make."""
        logprobs, top, _ = scores
        if top > self.sure_blank and top == logprobs[self.model.blank]:
            return [(self.model.blank, top, prefix)]
        [likely] = (logprobs >= top - slack - self.reach).nonzero()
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
        for rank, (cost, token, logprob, gain, context) in enumerate(scored):
            kept = rank < self.beam_size and cost <= scored[0][0] + slack
            if not kept and not (prefix is self.anchor and logprob == top):
                continue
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
        """Keep the best texts, and with a beam always the best one that owes no credit.

        Without that anchor, a text stuck in a long term could push out all others, skip the rest
        of the speech, and only then have to repay.
        """
        best: dict[_Prefix, float] = {}
        for (prefix, _, _), (score, _) in self.paths.items():
            if score > best.get(prefix, -math.inf):
                best[prefix] = score
        ranked = sorted(best, key=lambda prefix: -best[prefix] - prefix.bonus)[: self.beam_size]
        self.floor = best[ranked[0]] + ranked[0].bonus - self.margin - 1e-9
        floors = {
            each: max(best[each] - self.alignments, self.floor - each.bonus) for each in ranked
        }
        if self.walk and self.beam_size > 1:
            self.anchor = max(best, key=lambda prefix: best[prefix] + prefix.earned)
            floors[self.anchor] = best[self.anchor] - self.alignments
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
