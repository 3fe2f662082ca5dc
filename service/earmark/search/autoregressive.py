"""Token-by-token search for decoders that read their own output. A beam of 1 is greedy search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from earmark.biasing.graph import ContextGraph, State
from earmark.search import Hypothesis, Token

# A tail this repetitive is taken for a loop.
_LOOP_REPEATS = 4
_LOOP_TOKENS = 24


class Step(Protocol):
    """A decoder that has read some hypotheses, one a row. Advancing does not change it."""

    @property
    def logprobs(self) -> np.ndarray:
        """[rows, vocabulary]: each hypothesis's next token."""

    @property
    def attention(self) -> np.ndarray | None:
        """[rows, ...]: where in the audio each one is listening, if the model can tell."""

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> "Step":
        """The hypotheses made by adding each token to its row."""


class Vocabulary:
    def __init__(
        self,
        pieces: Sequence[bytes],
        ends: Sequence[int],
        suppressed: Sequence[int] = (),
        never_first: Sequence[int] = (),
    ) -> None:
        """A `suppressed` token is written only as a part of a term: the plus signs in C++."""
        self.ends = frozenset(ends)
        self.mask = np.array([0.0 if piece else -np.inf for piece in pieces], np.float32)
        self.mask[list(suppressed)] = -np.inf
        self.mask[list(ends)] = 0.0
        self.first_mask = self.mask.copy()
        self.first_mask[list(never_first)] = -np.inf


@dataclass(frozen=True)
class Pruning:
    """Margins in nats. They make a beam cost little more than greedy where the model is sure."""

    margin: float = 6.0
    """How far behind the leader a hypothesis may fall."""
    reach: float = 12.0
    """How far below the model's first choice a token may be, whatever it gains."""
    past_the_end: float = 2.0
    """The same where the first choice is to end: terms must not add to what was said."""
    candidates: int = 48


class Generation(NamedTuple):
    hypothesis: Hypothesis
    attention: list[np.ndarray]
    """For each token, and then for the end. Empty if the model gives none."""
    complete: bool
    """False if the model looped or ran out of tokens. Its repeats are then left out."""


class _Path(NamedTuple):
    ids: tuple[int, ...]
    before: "_Path | None"
    logprob: float
    score: float
    bonus: float
    context: State | None
    attention: np.ndarray | None
    row: int

    @property
    def fused(self) -> float:
        return self.score + self.bonus

    @property
    def credit(self) -> float:
        return self.context.credit if self.context else 0.0


def search_autoregressive(
    step: Step,
    vocabulary: Vocabulary,
    max_tokens: int,
    graph: ContextGraph | None = None,
    beam_size: int = 1,
    *,
    pruning: Pruning = Pruning(),
) -> Generation:
    search = _Search(vocabulary, graph, beam_size, pruning)
    paths = [_Path((), None, 0.0, 0.0, 0.0, search.walk.start if search.walk else None, None, 0)]
    while paths := search.extend(paths, step):
        best = paths[0]
        if len(best.ids) >= max_tokens or _looping(best.ids):
            # A loop that is behind a finished text has lost already.
            if search.ended and search.ended.fused >= best.fused:
                break
            return search.give_up(best)
        step = step.advance([path.row for path in paths], [path.ids[-1] for path in paths])
    assert search.ended
    return search.result(search.ended, complete=True)


class _Search:
    def __init__(
        self, vocabulary: Vocabulary, graph: ContextGraph | None, beam_size: int, pruning: Pruning
    ) -> None:
        self.vocabulary, self.beam_size, self.pruning = vocabulary, beam_size, pruning
        self.walk = graph.walk() if graph else None
        self.margin = pruning.margin if beam_size > 1 else 0.0
        self.reach = pruning.reach if graph else self.margin
        self.ended: _Path | None = None

    def extend(self, paths: list[_Path], step: Step) -> list[_Path]:
        """The best unfinished paths that are one token longer, best first."""
        longer = [each for row, path in enumerate(paths) for each in self._after(path, row, step)]
        longer.sort(key=lambda path: -path.fused)
        floor = longer[0].fused - self.margin
        going = [path for path in longer[: self.beam_size] if path.fused >= floor]
        if self.walk and self.beam_size > 1:
            # Credit may yet be repaid, so the best path without it always stays.
            solvent = max(longer, key=lambda path: path.fused - path.credit)
            going += [solvent] if all(path is not solvent for path in going) else []
        ends = self.vocabulary.ends
        for path in going:
            if path.ids[-1] in ends and (not self.ended or path.fused > self.ended.fused):
                self.ended = path
        # Scores only fall, except where a term may yet be completed.
        hope = self.margin if self.walk else 0.0
        to_beat = self.ended.fused - hope if self.ended else -math.inf
        return [path for path in going if path.ids[-1] not in ends and path.fused > to_beat]

    def _after(self, path: _Path, row: int, step: Step) -> list[_Path]:
        logprobs, ends = step.logprobs[row], self.vocabulary.ends
        mask = self.vocabulary.mask if path.ids else self.vocabulary.first_mask
        first = int((logprobs + mask).argmax())
        reach = min(self.reach, self.pruning.past_the_end) if first in ends else self.reach
        likely = np.flatnonzero(logprobs >= logprobs[first] - reach)
        if len(likely) > (most := self.pruning.candidates):
            likely = likely[logprobs[likely].argpartition(-most)[-most:]]
        attention = None if step.attention is None else step.attention[row]
        longer = []
        for token in dict.fromkeys([first, *likely.tolist()]):
            gain, context = 0.0, path.context
            if token in ends:
                # Ending early is always cheap, so it must be the model's own first choice.
                if token != first:
                    continue
                gain, context = self._last_gain(path), None
            elif self.walk and context:
                gain, context = self.walk.step(context, token)
            if mask[token] and not (gain > 0 and context and context.credit):
                continue
            logprob = float(logprobs[token])
            scores = logprob, path.score + logprob, path.bonus + gain
            longer.append(_Path((*path.ids, token), path, *scores, context, attention, row))
        return longer

    def _last_gain(self, path: _Path) -> float:
        return self.walk.finish(path.context) if self.walk and path.context else 0.0

    def give_up(self, path: _Path) -> Generation:
        """What was written before the repeats, closed as if the model had ended there."""
        length = len(path.ids) - _repeated(path.ids, 2, _LOOP_TOKENS // 4)
        after = path
        while path.before and len(path.ids) > length:
            after, path = path, path.before
        bonus = path.bonus + self._last_gain(path)
        end = after._replace(before=path, score=path.score, bonus=bonus)
        return self.result(end, complete=False)

    def result(self, end: _Path, *, complete: bool) -> Generation:
        chain, path = [], end
        while path.before:
            chain.append(path)
            path = path.before
        chain.reverse()
        tokens = tuple(Token(each.ids[-1], each.logprob) for each in chain[:-1])
        attention = [each.attention for each in chain if each.attention is not None]
        return Generation(Hypothesis(tokens, end.score, end.bonus), attention, complete)


def _looping(ids: tuple[int, ...]) -> bool:
    return _repeated(ids, _LOOP_REPEATS, _LOOP_TOKENS) > 0


def _repeated(ids: tuple[int, ...], times: int, at_least: int) -> int:
    """How many of the last tokens only repeat a phrase, if it stands there this many times."""
    for period in range(1, len(ids) // times + 1):
        run = 0
        while run + period < len(ids) and ids[-1 - run] == ids[-1 - run - period]:
            run += 1
        if run + period >= max(times * period, at_least):
            return run
    return 0
