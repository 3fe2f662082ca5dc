"""What happens when a model loops, runs out of tokens or recites its prompt."""

import itertools

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.models.base import Query
from earmark.models.generative import Encoded, Generative, Opening
from earmark.search.autoregressive import Vocabulary
from tests.support.scripted import saying
from tests.support.toys import BYTES, bias_of

WORDS = ["alpha", "bravo", "cello", "delta", "echo", "foxtrot", "golf", "hotel"]


def speech(count):
    """A word a second, each a buzz of its own loudness and then a pause."""
    buzz = np.resize([1.0, -1.0], RATE) * (np.arange(RATE) < 0.7 * RATE)
    return np.concatenate([buzz * (number + 1) for number in range(count)])


class Faulty(Generative):
    alphabet, vocabulary = BYTES, Vocabulary(BYTES.pieces, [0])

    def __init__(self, writes, max_tokens=400):
        self.writes, self.max_tokens = writes, max_tokens

    def encode(self, audio):
        return Encoded(audio, None)

    def open(self, encoded, query):
        words = [
            WORDS[int(level) - 1] for level, _ in itertools.groupby(abs(encoded.audio)) if level
        ]
        return Opening(saying((self.writes(words, query), 1.0)), self.max_tokens)

    def hears(self, audio, **query):
        tokens = self.decode(self.encode(audio), Query(**query)).hypothesis.tokens
        return bytes(token.id - 1 for token in tokens).decode().split()


@pytest.mark.parametrize("query", [{}, {"graph": bias_of(["bravo"]).graph, "beam_size": 4}])
def test_after_a_loop_the_rest_of_the_audio_is_still_heard(query):
    model = Faulty(lambda words, _: " ".join(words if len(words) < 4 else words[:2] * 99))
    assert model.hears(speech(8), **query) == WORDS


def test_after_the_token_cap_the_rest_of_the_audio_is_still_heard():
    assert Faulty(lambda words, _: " ".join(words), max_tokens=25).hears(speech(8)) == WORDS


def test_a_loop_that_never_goes_away_is_written_once():
    assert Faulty(lambda words, _: f" {words[0]}" * 99).hears(speech(1)) == ["alpha"]


@pytest.mark.parametrize("cap", [6, 7, 8])
def test_a_cap_inside_a_character_leaves_whole_characters(cap):
    assert Faulty(lambda *_: "你好世界", cap).hears(speech(1)) == ["你好"]


def test_a_recited_prompt_gives_way_to_the_speech():
    model = Faulty(lambda words, query: ", ".join(query.prompt) or " ".join(words))
    assert model.hears(speech(2), prompt=("Ceph", "etcd", "Istio")) == WORDS[:2]


def test_terms_that_were_said_in_the_prompts_order_stay():
    model = Faulty(lambda words, query: ", ".join(query.prompt) or " ".join(words))
    assert model.hears(speech(3), prompt=("Alfa", "Bravo", "Cello")) == ["Alfa,", "Bravo,", "Cello"]
