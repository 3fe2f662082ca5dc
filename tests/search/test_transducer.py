import math
import random
from collections import defaultdict

import numpy as np
import pytest

from earmark.search.transducer import Pruning, search_transducer
from tests.support.toys import bias_of, brute_force_reward, toy_alphabet

ALPHABET = toy_alphabet([" ж", "ш", " ш"])
NO_PRUNING = Pruning(margin=1e6, alignments=1e6, reach=1e6, memory=100, sure_blank=1)


class Toy:
    """Random scores for each frame and each history of tokens."""

    blank, max_symbols, frame_seconds = 0, 2, 0.08
    start_state = np.zeros(1)

    def __init__(self, seed, durations):
        self.seed, self.durations = seed, durations

    def predict(self, tokens, states):
        history = states * 4 + tokens[:, None]
        return [history, history]

    def scores(self, frame, history):
        rng = np.random.default_rng([self.seed, int(frame), int(history)])
        return [np.log(rng.dirichlet([0.7] * n)) for n in (4, len(self.durations)) if n]

    def join(self, frames, predictions):
        rows = [self.scores(*pair) for pair in zip(frames, predictions[:, 0], strict=True)]
        return [np.array(column) for column in zip(*rows, strict=True)]

    def moves(self, frame, tokens, symbols):
        history = sum(token * 4**place for place, token in enumerate(reversed(tokens)))
        scores, *skips = self.scores(frame, history)
        for token, score in enumerate(scores):
            for skip, extra in zip(self.durations, *skips, strict=True) if skips else [(0, 0)]:
                if skip == 0 and (token == self.blank or symbols + 1 == self.max_symbols):
                    skip = 1
                emitted = tokens if token == self.blank else (*tokens, token)
                yield score + extra, (frame + skip, emitted, 0 if skip else symbols + 1)

    def every_text(self, frames):
        totals, paths = defaultdict(float), [(0.0, (0, (), 0))]
        while paths:
            score, place = paths.pop()
            if place[0] >= frames:
                totals[place[1]] += math.exp(score)
            else:
                paths += [(score + more, to) for more, to in self.moves(*place)]
        return {tokens: math.log(total) for tokens, total in totals.items()}


@pytest.mark.parametrize(("durations", "frames"), [((), 3), ((0, 1, 2), 3)], ids=["rnnt", "tdt"])
@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_equals_exhaustive_search(seed, durations, frames):
    model, rng = Toy(seed, durations), random.Random(seed)
    pool = ["ж", "жш", "шш", "ж ш", "жшш", "ш жш"]
    terms = [(term, rng.uniform(0.2, 1.5)) for term in rng.sample(pool, 3)]
    graph = bias_of([{"text": t, "weight": w} for t, w in terms], ALPHABET).graph

    def reward(tokens):
        text = b"".join(ALPHABET.pieces[token] for token in tokens).decode()
        return brute_force_reward(text, terms, ALPHABET)

    scores = model.every_text(frames)
    for given, bonus in ((graph, reward), (None, lambda _: 0)):
        best = max(scores, key=lambda tokens, bonus=bonus: scores[tokens] + bonus(tokens))
        found = search_transducer(model, np.arange(frames), given, 10_000, pruning=NO_PRUNING)
        assert tuple(token.id for token in found.tokens) == best
        assert found.acoustic_score == pytest.approx(scores[best])
        assert found.reward == pytest.approx(bonus(best), abs=1e-9)


@pytest.mark.parametrize("durations", [(), (0, 1, 2)])
@pytest.mark.parametrize("seed", range(8))
def test_a_beam_of_one_is_greedy(seed, durations):
    model, total, place = Toy(seed, durations), 0.0, (0, (), 0)
    while place[0] < 8:
        score, place = max(model.moves(*place))
        total += score
    found = search_transducer(model, np.arange(8))
    assert tuple(token.id for token in found.tokens) == place[1]
    assert found.acoustic_score == pytest.approx(total)


class Script:
    """An RNN-T that writes one token a frame, from that frame's probabilities."""

    blank, max_symbols, frame_seconds, durations = 0, 1, 0.08, ()
    start_state = np.zeros(1)

    def predict(self, tokens, states):
        return [states, states]

    def join(self, frames, predictions):
        return [np.log(frames)]


def heard(frames, keyterm, beam_size, alphabet):
    graph = bias_of([keyterm], alphabet).graph
    found = search_transducer(Script(), np.array(frames) + 1e-30, graph, beam_size)
    return b"".join(alphabet.pieces[token.id] for token in found.tokens).decode()


@pytest.mark.parametrize("beam_size", [1, 8])
@pytest.mark.parametrize("weight", [1, 4, 15, 20])
def test_a_token_that_its_weight_puts_in_the_lead_wins(weight, beam_size):
    frames = [[0, 1, 0, math.exp(0.2 - weight)]]
    assert heard(frames, {"text": "ш", "weight": weight}, beam_size, ALPHABET) == " ш"


def test_old_choices_do_not_crowd_a_term_out_of_the_beam():
    alphabet = toy_alphabet([",", ".", " да", " ж", "ш"])
    either_mark, word = [0, 0.5, 0.5, 0, 0, 0], [0, 0, 0, 1, 0, 0]
    frames = [either_mark, word] * 3 + [[0, 0, 0, 0.9, 0.1, 0], [0, 0, 0, 0, 0, 1]]
    assert heard(frames, {"text": "жш", "weight": 1.5}, 4, alphabet).endswith(" жш")
