"""What stands of a segment's hearings, on a model whose every answer is scripted."""

import math

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.audio.vad import FRAME
from earmark.models.base import Decoding, Model, Query
from earmark.pipeline.heard import Heard
from earmark.pipeline.utterance import Utterance
from earmark.search import Hypothesis, Token
from tests.support.toys import BYTES


class Scripted(Model):
    """`script` gives words, as (text, start, confidence), for each length of audio in seconds."""

    alphabet = BYTES
    skips = True

    def __init__(self, script):
        self.script, self.encoded = script, []

    def encode(self, audio):
        self.encoded.append(len(audio) / RATE)
        return len(audio) / RATE

    def decode(self, seconds, query):
        tokens = tuple(
            Token(byte + 1, math.log(confidence) / len(text), start, start + 0.5)
            for text, start, confidence in self.script.get(seconds, [])
            for byte in f" {text}".encode()
        )
        return Decoding(Hypothesis(tokens, -1.0))


def utterance(model, seconds, speech):
    return Utterance(model, np.ones(seconds * RATE, "f"), [speech] * (seconds * RATE // FRAME))


def text_of(result):
    return Heard(result.hypothesis.tokens, BYTES).text.strip()


def skipping(found, confidence):
    """It hears a word at each end of 4 s, and `found` in the 3 s between them."""
    between = [(text, 0.5 * n, confidence) for n, text in enumerate(found.split())]
    return Scripted({4: [("first", 0, 1), ("last", 3.5, 1)], 3: between})


@pytest.mark.parametrize(
    ("found", "confidence", "speech", "text"),
    [
        ("a b c", 0.9, 0.99, "first a b c last"),
        ("a b c", 0.6, 0.99, "first last"),
        ("a b", 0.9, 0.99, "first last"),
        ("a b c", 0.9, 0.7, "first last"),
    ],
)
def test_a_hole_is_filled_only_with_clear_speech(found, confidence, speech, text):
    assert text_of(utterance(skipping(found, confidence), 4, speech).decode(Query())) == text


def test_words_in_a_hole_are_timed_inside_it():
    result = utterance(skipping("a b c d e f g h", 1), 4, 0.99).decode(Query())
    starts = [token.start for token in result.hypothesis.tokens]
    assert starts == sorted(starts)
    assert {0.5, 1.0, 3.5} < set(starts)


def test_a_hole_is_encoded_once_and_its_own_holes_are_left():
    model = Scripted({4: [("first", 0, 1), ("last", 3.5, 1)], 3: [("late", 3, 1)]})
    heard = utterance(model, 4, 0.99)
    assert text_of(heard.decode(Query())) == text_of(heard.decode(Query(beam_size=4)))
    assert model.encoded == [4, 3]
