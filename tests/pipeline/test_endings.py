import math

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.models.base import MAX_SEGMENT_SECONDS
from earmark.pipeline import endings
from earmark.pipeline.heard import Heard
from earmark.search import Hypothesis, Token
from tests.support.toys import BYTES


def hypothesis(*words):
    """Each word is its text, its seconds and its confidence."""
    tokens = [
        Token(byte, math.log(confidence) / len(text), at, at + seconds)
        for at, (text, seconds, confidence) in enumerate(words)
        for byte in text.encode()
    ]
    return Hypothesis(tuple(tokens), sum(token.logprob for token in tokens))


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ([("Well,", 0.3, 1), (" I", 0.08, 0.2), (" think.", 0.08, 0.2)], 1),
        ([("Do", 0.2, 1), (" it.", 0.08, 0.99)], 2),
        ([("Ask", 0.2, 1), (" Siobhan.", 0.4, 0.01)], 2),
        ([("Get", 0.2, 1), (" a", 0.08, 0.2), (" coat.", 0.4, 1)], 3),
        ([("Go", 0.2, 1), (" on", 0.2, 1), (" then", 0.2, 0.7), (" and", 0.2, 0.7)], 3),
        ([("No.", 0.08, 0.2)], 1),
        ([], 0),
    ],
)
def test_only_last_words_that_are_short_and_unlikely_go(words, kept):
    result, expected = endings.trimmed(hypothesis(*words), BYTES, 3), hypothesis(*words[:kept])
    assert result.tokens == expected.tokens
    assert result.acoustic_score == pytest.approx(expected.acoustic_score)


@pytest.mark.parametrize(("count", "stands"), [(0, False), (2, False), (5, True), (7, False)])
def test_a_second_hearing_neither_skips_speech_nor_adds_to_it(count, stands):
    first, again = (Heard(hypothesis(*[(" so", 0.2, 1)] * n).tokens, BYTES) for n in (6, count))
    assert endings.settles(again, first) == stands


def test_the_longest_segment_has_space_for_room_tone(parakeet):
    audio = endings.with_room_tone(np.zeros(MAX_SEGMENT_SECONDS * RATE, np.float32))
    assert len(parakeet.borrower.model.encode(audio)) == 388
