import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from earmark.search.ctc import Pruning, search_ctc
from tests.support.toys import bias_of, brute_force_reward, toy_alphabet

ALPHABET = toy_alphabet([" ", "ж", "ш"])
BLANK, SPACE, ZH, SH = range(4)
NO_PRUNING = Pruning(margin=1e6)


def random_frames(seed, count, sharpness=0.7):
    return np.log(np.random.default_rng(seed).dirichlet([sharpness] * 4, count) + 1e-30)


def sure_of(*tokens, doubt=1e-3):
    return np.log(np.eye(4)[list(tokens)] * (1 - 4 * doubt) + doubt)


def ids(hypothesis):
    return tuple(token.id for token in hypothesis.tokens)


def every_text(frames):
    totals = defaultdict(float)
    for path in itertools.product(range(4), repeat=len(frames)):
        tokens = tuple(token for token, _ in itertools.groupby(path) if token != BLANK)
        totals[tokens] += math.exp(frames[range(len(frames)), path].sum())
    return {tokens: math.log(total) for tokens, total in totals.items()}


def plain_prefix_search(frames, beam_size):
    """The textbook algorithm, in probabilities, with no margins."""
    beam = {(): (1.0, 0.0)}
    for frame in np.exp(frames):
        following = defaultdict(lambda: np.zeros(2))
        for prefix, (in_blank, in_token) in beam.items():
            following[prefix][0] += (in_blank + in_token) * frame[BLANK]
            for token in range(1, 4):
                again = prefix[-1:] == (token,)
                following[prefix][1] += again * in_token * frame[token]
                following[*prefix, token][1] += (in_blank + (not again) * in_token) * frame[token]
        beam = dict(sorted(following.items(), key=lambda each: -each[1].sum())[:beam_size])
    tokens, totals = next(iter(beam.items()))
    return tokens, math.log(totals.sum())


@pytest.mark.parametrize("beam_size", [2, 8])
@pytest.mark.parametrize("sharpness", [0.05, 0.7])
@pytest.mark.parametrize("seed", range(8))
def test_with_no_list_it_is_plain_prefix_search(seed, sharpness, beam_size):
    frames = random_frames(seed, 40, sharpness)
    found = search_ctc(frames, BLANK, 0.02, None, beam_size)
    tokens, score = plain_prefix_search(frames, beam_size)
    assert (ids(found), found.acoustic_score) == (tokens, pytest.approx(score, abs=1e-4))


@pytest.mark.parametrize("mode", ["fusion", "ramp"])
@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_equals_exhaustive_search(seed, mode):
    frames, terms = random_frames(seed, 5), [("жш", 0.9), ("шш", 1.2), ("ш ж", 0.4)]
    listed = [{"text": text, "weight": weight} for text, weight in terms]
    graph = bias_of(listed, ALPHABET, biasing=mode).graph
    scores = every_text(frames)

    def reward(tokens):
        text = b"".join(ALPHABET.pieces[token] for token in tokens).decode()
        return brute_force_reward(text, terms, ALPHABET, mode == "ramp")

    best = max(scores, key=lambda tokens: scores[tokens] + reward(tokens))
    found = search_ctc(frames, BLANK, 0.02, graph, 1000, pruning=NO_PRUNING)
    assert ids(found) == best
    assert (found.acoustic_score, found.reward) == pytest.approx((scores[best], reward(best)))


@pytest.mark.parametrize("beam_size", [1, 8])
def test_blanks_and_repeats_neither_move_nor_pay_a_term(beam_size):
    frames = sure_of(BLANK, ZH, ZH, ZH, BLANK, SH, BLANK, BLANK, SH, SH)
    graph = bias_of([{"text": "жшш", "weight": 0.5}], ALPHABET).graph
    found = search_ctc(frames, BLANK, 0.5, graph, beam_size)
    assert (ids(found), found.reward) == ((ZH, SH, SH), pytest.approx(2.0))
    assert [(token.start, token.end) for token in found.tokens] == [(0.5, 2), (2.5, 3), (4, 5)]


def test_best_path_decoding_times_each_run():
    found = search_ctc(sure_of(ZH, ZH, BLANK, ZH, SH, BLANK), BLANK, 1.0)
    assert [(each.id, each.start, each.end) for each in found.tokens] == [
        (ZH, 0, 2),
        (ZH, 3, 4),
        (SH, 4, 5),
    ]


def test_a_heavy_term_that_is_never_finished_costs_no_speech():
    spoken = (ZH, SH, SPACE, SH, ZH, SPACE, SH, ZH, SH)
    graph = bias_of([{"text": "жш" * 20, "weight": 20}], ALPHABET).graph
    found = search_ctc(sure_of(*spoken), BLANK, 0.02, graph, 2)
    assert (ids(found), found.reward) == (spoken, pytest.approx(0))
