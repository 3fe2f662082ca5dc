"""Prefix beam search for CTC. With no graph, a beam of 1 is the usual best-path decoding."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.biasing.graph import ContextGraph, State, Walk
from earmark.search import Hypothesis, Token


@dataclass(frozen=True)
class Pruning:
    """Margins in nats. They make a beam cost little more than greedy where the model is sure."""

    margin: float = 18.0
    """How far behind the leader a prefix may fall, and a token behind its frame's best."""
    candidates: int = 16


class _Prefix:
    __slots__ = ("bonus", "children", "context", "token")

    def __init__(self, token: int, context: State | None, bonus: float) -> None:
        self.token, self.context, self.bonus = token, context, bonus
        self.children: dict[int, _Prefix] = {}

    def child(self, token: int, walk: Walk | None) -> "_Prefix":
        child = self.children.get(token)
        if child is None:
            gain, context = walk.step(self.context, token) if walk and self.context else (0.0, None)
            child = self.children[token] = _Prefix(token, context, self.bonus + gain)
        return child


class _Emission(NamedTuple):
    before: "_Emission | None"
    token: int
    logprob: float
    first: int
    last: int


class _Paths:
    """All the alignments of one prefix so far. The likeliest to arrive gives the word times."""

    __slots__ = ("emission", "in_blank", "in_token", "likeliest", "total")

    def __init__(self) -> None:
        self.in_blank = self.in_token = self.total = self.likeliest = -math.inf
        self.emission: _Emission | None = None

    def add(self, score: float, blank: bool, emission: _Emission | None) -> None:
        if blank:
            self.in_blank = _log_add(self.in_blank, score)
        else:
            self.in_token = _log_add(self.in_token, score)
        self.total = _log_add(self.total, score)
        if score > self.likeliest:
            self.likeliest, self.emission = score, emission


def search_ctc(
    logprobs: np.ndarray,
    blank: int,
    frame_seconds: float,
    graph: ContextGraph | None = None,
    beam_size: int = 1,
    *,
    pruning: Pruning = Pruning(),
) -> Hypothesis:
    """`logprobs` is [frames, vocabulary]."""
    if beam_size == 1 and not graph:
        return _best_path(logprobs, blank, frame_seconds)
    walk = graph.walk() if graph else None
    start = _Paths()
    start.add(0.0, True, None)
    beam = {_Prefix(blank, walk.start if walk else None, 0.0): start}
    for frame, choices in enumerate(_choices(logprobs, beam_size, pruning)):
        following = _extend(beam, frame, choices, blank, walk, pruning.margin)
        ranked = sorted(following.items(), key=lambda each: -each[0].bonus - each[1].total)
        floor = ranked[0][0].bonus + ranked[0][1].total - pruning.margin
        beam = {key: paths for key, paths in ranked[:beam_size] if key.bonus + paths.total >= floor}
        if walk and beam_size > 1:
            # Credit may yet be repaid, so the best prefix without it always stays.
            beam.update([max(ranked, key=_without_credit)])

    def repaid(prefix: _Prefix) -> float:
        return prefix.bonus + (walk.finish(prefix.context) if walk and prefix.context else 0.0)

    best = max(beam, key=lambda prefix: beam[prefix].total + repaid(prefix))
    tokens, emission = [], beam[best].emission
    while emission:
        emission, token, logprob, first, last = emission
        tokens.append(Token(token, logprob, first * frame_seconds, (last + 1) * frame_seconds))
    return Hypothesis(tuple(reversed(tokens)), beam[best].total, repaid(best))


def _without_credit(entry: tuple[_Prefix, _Paths]) -> float:
    prefix, paths = entry
    return paths.total + prefix.bonus - (prefix.context.credit if prefix.context else 0.0)


def _choices(
    logprobs: np.ndarray, beam_size: int, pruning: Pruning
) -> list[list[tuple[int, float]]]:
    """Each frame's likely tokens, the best first."""
    most = min(max(pruning.candidates, beam_size), logprobs.shape[1])
    tokens = logprobs.argpartition(-most, axis=1)[:, -most:]
    order = np.take_along_axis(-logprobs, tokens, 1).argsort(axis=1)
    tokens = np.take_along_axis(tokens, order, 1)
    scores = np.take_along_axis(logprobs, tokens, 1)
    counts = (scores >= scores[:, :1] - pruning.margin).sum(axis=1).tolist()
    rows = zip(tokens.tolist(), scores.tolist(), counts, strict=True)
    return [list(zip(ids[:count], row[:count], strict=True)) for ids, row, count in rows]


def _extend(
    beam: dict[_Prefix, _Paths],
    frame: int,
    choices: list[tuple[int, float]],
    blank: int,
    walk: Walk | None,
    margin: float,
) -> dict[_Prefix, _Paths]:
    following: dict[_Prefix, _Paths] = {}

    def paths_of(prefix: _Prefix) -> _Paths:
        return following.get(prefix) or following.setdefault(prefix, _Paths())

    # A new prefix that starts below this would not outlast the frame.
    floor = max(map(_without_credit, beam.items())) + choices[0][1] - margin
    for prefix, paths in beam.items():
        last = paths.emission
        for token, logprob in choices:
            if token == blank:
                paths_of(prefix).add(paths.total + logprob, True, last)
                continue
            score = paths.total + logprob
            if last and token == prefix.token:
                held = _Emission(last.before, token, max(last.logprob, logprob), last.first, frame)
                if paths.in_token > -math.inf:
                    paths_of(prefix).add(paths.in_token + logprob, False, held)
                score = paths.in_blank + logprob
            child = prefix.child(token, walk)
            if score > -math.inf and (score + child.bonus >= floor or child in beam):
                paths_of(child).add(score, False, _Emission(last, token, logprob, frame, frame))
    return following or beam


def _best_path(logprobs: np.ndarray, blank: int, frame_seconds: float) -> Hypothesis:
    ids, scores = logprobs.argmax(axis=1), logprobs.max(axis=1)
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    ends = np.append(starts[1:], len(ids))
    runs = ids[starts], np.maximum.reduceat(scores, starts), starts, ends
    tokens = [
        Token(token, logprob, start * frame_seconds, end * frame_seconds)
        for token, logprob, start, end in zip(*(each.tolist() for each in runs), strict=True)
        if token != blank
    ]
    return Hypothesis(tuple(tokens), float(scores.sum(dtype=np.float64)))


def _log_add(a: float, b: float) -> float:
    return b if a == -math.inf else max(a, b) + math.log1p(math.exp(-abs(a - b)))
