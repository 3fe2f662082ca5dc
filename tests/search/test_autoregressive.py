import itertools

import numpy as np
import pytest

from earmark.search.autoregressive import Pruning, Vocabulary, search_autoregressive
from tests.support.scripted import Scripted, saying
from tests.support.toys import BYTES, bias_of, brute_force_reward, toy_alphabet

ALPHABET = toy_alphabet([" ж", "ш", " ш"])
END, LENGTH = 0, 4
NO_PRUNING = Pruning(margin=1e6, reach=1e6, past_the_end=0)
BYTE_VOCABULARY = Vocabulary(BYTES.pieces, [END])


def random_model(seed):
    """Ends after exactly LENGTH tokens."""

    def scores(history):
        shares = np.random.default_rng([seed, *history]).dirichlet([0.7] * 3)
        return np.log([1e-9, *shares] if len(history) < LENGTH else [0.7, *(0.3 * shares)])

    return scores


def ids(generation):
    return tuple(token.id for token in generation.hypothesis.tokens)


def text(generation):
    return bytes(token - 1 for token in ids(generation)).decode()


@pytest.mark.parametrize("mode", ["fusion", "ramp"])
@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_equals_exhaustive_search(seed, mode):
    scores, terms = random_model(seed), [("жш", 0.9), ("шш", 1.2), ("ш ж", 0.4)]
    listed = [{"text": text, "weight": weight} for text, weight in terms]
    graph = bias_of(listed, ALPHABET, biasing=mode).graph

    def parts(tokens):
        written = b"".join(ALPHABET.pieces[token] for token in tokens).decode()
        score = sum(scores(tokens[:at])[token] for at, token in enumerate((*tokens, END)))
        return score, brute_force_reward(written, terms, ALPHABET, mode == "ramp")

    best = max(itertools.product([1, 2, 3], repeat=LENGTH), key=lambda each: sum(parts(each)))
    vocabulary = Vocabulary(ALPHABET.pieces, [END])
    found = search_autoregressive(Scripted(scores), vocabulary, 9, graph, 999, pruning=NO_PRUNING)
    assert ids(found) == best
    assert found.hypothesis[1:] == pytest.approx(parts(best))


@pytest.mark.parametrize("seed", range(4))
def test_a_beam_of_one_is_greedy(seed):
    scores, tokens = random_model(seed), ()
    while (token := int(scores(tokens).argmax())) != END:
        tokens += (token,)
    found = search_autoregressive(Scripted(scores), Vocabulary(ALPHABET.pieces, [END]), 9)
    assert (ids(found), found.complete) == (tokens, True)


@pytest.mark.parametrize("beam_size", [1, 4])
def test_a_term_wins_a_close_call_and_keeps_the_models_own_score(beam_size):
    model = saying((" use seph", 0.8), (" use ceph", 0.2))
    graph = bias_of(["ceph"], keyterm_boost=2).graph
    found = search_autoregressive(model, BYTE_VOCABULARY, 99, graph, beam_size)
    assert text(found) == " use ceph"
    assert found.hypothesis[1:] == pytest.approx((np.log(0.2), 10.0))


def test_a_heavy_term_is_not_added_after_the_model_has_finished():
    model = saying((" done", 0.99), (" done ceph", 0.01))
    graph = bias_of([{"text": "ceph", "weight": 20}]).graph
    assert text(search_autoregressive(model, BYTE_VOCABULARY, 99, graph, 4)) == " done"


def test_a_heavy_term_that_is_never_finished_does_not_push_out_the_speech():
    model = saying((" a zoo", 0.9), (" a cephx", 0.05), (" a cephy", 0.05))
    graph = bias_of([{"text": "cephalix", "weight": 20}]).graph
    assert text(search_autoregressive(model, BYTE_VOCABULARY, 99, graph, 2)) == " a zoo"


def test_a_beam_does_not_stop_early_because_less_text_costs_less():
    endings = [(f" so {a}{b}", 0.8 / 9) for a, b in itertools.product("abc", repeat=2)]
    found = search_autoregressive(saying((" so", 0.2), *endings), BYTE_VOCABULARY, 99, None, 8)
    assert len(text(found)) == len(" so ab")


def test_a_suppressed_token_is_written_only_inside_a_term():
    model = saying((" in c++", 0.9), (" in c", 0.1))
    vocabulary = Vocabulary(BYTES.pieces, [END], suppressed=[ord("+") + 1])
    assert text(search_autoregressive(model, vocabulary, 99)) == " in c"
    assert text(search_autoregressive(model, vocabulary, 99, bias_of(["C++"]).graph)) == " in c++"


@pytest.mark.parametrize("beam_size", [1, 4])
def test_a_loop_is_stopped_and_written_once(beam_size):
    model = saying((" well" + " go on" * 99, 1.0))
    found = search_autoregressive(model, BYTE_VOCABULARY, 999, None, beam_size)
    assert (text(found), found.complete) == (" well go on", False)


def test_a_few_repeats_are_speech():
    found = search_autoregressive(saying((" no no no no no", 1.0)), BYTE_VOCABULARY, 99)
    assert (text(found), found.complete) == (" no no no no no", True)
