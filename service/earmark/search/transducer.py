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

    margin: float = 7.0
    """How far behind the leader a hypothesis may fall."""
    alignments: float = 2.0
    """How far one timing of a text may fall behind the best timing of the same text."""
    reach: float = 0.5
    """How many weights further down a token is still looked up in the graph, in case it gains."""
    candidates: int = 24
    memory: int = 1
    """Where texts meet that end in this many equal tokens, the best stays. Their futures hardly
    differ, and the others would fill the beam with old choices of punctuation."""
    sure_blank: float = 0.9
    """A blank this likely has no rivals. Or a short term would pay for itself in every pause."""


class _Prefix:
    """A token sequence, with all that does not depend on its timing."""

    __slots__ = ("bonus", "children", "context", "earned", "prediction", "recent", "state")

    def __init__(
        self, recent: tuple[int, ...], state: np.ndarray, context: State | None, bonus: float
    ) -> None:
        self.recent, self.context, self.bonus = recent, context, bonus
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


# How a text ends, the frame that it has reached and the symbols emitted there.
_Place = tuple[tuple[int, ...], State | None, int, int]
# The text, that frame and those symbols; then its score and timing.
_Path = tuple[_Prefix, int, int, float, _Emission | None]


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
    while (frame := min([path[1] for path in search.paths.values()])) < len(frames):
        search.advance(frame)
        if first_token_only and any(last for *_, last in search.paths.values()):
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
        # A token that its weight would put in the lead is never out of reach.
        weight = graph.heaviest if graph else 0.0
        reach = max(pruning.reach * weight + pruning.margin, weight)
        self.reach = reach - self.margin if graph else 0.0
        self.candidates = max(pruning.candidates, beam_size) if graph else beam_size
        self.memory = pruning.memory
        start = self.walk.start if self.walk else None
        root = _Prefix((model.blank,), model.start_state, start, 0.0)
        self.paths: dict[_Place, _Path] = {}
        self._merge(root, 0, 0, 0.0, None)
        self.scores: dict[tuple[_Prefix, int], _Scores] = {}
        self.anchor = None if greedy else root
        self.floor = -self.margin  # The fused score below which a path is dropped.

    def advance(self, frame: int) -> None:
        """Extend every path that stands at this frame by one token or blank."""
        here = [place for place, path in self.paths.items() if path[1] == frame]
        if any(self.paths[place][:2] not in self.scores for place in here):
            self._score_all()
        for prefix, _, symbols, score, last in [self.paths.pop(place) for place in here]:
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
                    total = score + logprob + skip_logprob
                    self._merge(child, to, 0 if skip else symbols + 1, total, emitted)
        self._prune()

    def _score_all(self) -> None:
        """Score every live path at its own frame: a call costs far more than another row in it."""
        live = dict.fromkeys(path[:2] for path in self.paths.values() if path[1] < len(self.frames))
        wanted = [each for each in live if each not in self.scores]
        self.scores = {each: self.scores[each] for each in live if each in self.scores}
        if new := list(dict.fromkeys(each for each, _ in wanted if each.prediction is None)):
            last_tokens = np.array([each.recent[-1] for each in new], np.int64)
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
                recent = (*prefix.recent, token)[-self.memory :]
                child = _Prefix(recent, prefix.state, context, prefix.bonus + gain)
                prefix.children[token] = child
            choices.append((token, logprob, child))
        return choices

    def _merge(
        self, prefix: _Prefix, frame: int, symbols: int, score: float, last: _Emission | None
    ) -> None:
        """Timings of one text that meet add up, and the likelier one gives the word times."""
        place = prefix.recent, prefix.context, frame, symbols
        if place in self.paths:
            rival, _, _, other, other_last = self.paths[place]
            if rival is prefix:
                last = other_last if other > score else last
                score = max(score, other) + math.log1p(math.exp(-abs(score - other)))
            elif other + rival.bonus >= score + prefix.bonus:
                return
        self.paths[place] = prefix, frame, symbols, score, last

    def _prune(self) -> None:
        """Keep the best texts, and with a beam always the best one that owes no credit.

        Without that anchor, a text stuck in a long term could push out all others, skip the rest
        of the speech, and only then have to repay.
        """
        best: dict[_Prefix, float] = {}
        for prefix, _, _, score, _ in self.paths.values():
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
            if path[3] >= floors.get(path[0], math.inf)
        }

    def best(self) -> Hypothesis:
        def repaid(prefix: _Prefix) -> float:
            last_gain = self.walk.finish(prefix.context) if self.walk and prefix.context else 0.0
            return prefix.bonus + last_gain

        paths = self.paths.values()
        prefix, _, _, score, emission = max(paths, key=lambda path: path[3] + repaid(path[0]))
        tokens, seconds = [], self.model.frame_seconds
        while emission:
            emission, token, logprob, frame, frames = emission
            tokens.append(
                Token(token, logprob, frame * seconds, (frame + max(frames, 1)) * seconds)
            )
        return Hypothesis(tuple(reversed(tokens)), score, repaid(prefix))
