"""Words made up at a segment's end, where the speaker paused in the middle of a sentence."""

import numpy as np

from earmark.audio import RATE
from earmark.biasing.alphabet import Alphabet
from earmark.pipeline.heard import Evidence, Heard
from earmark.search import Hypothesis

_ROOM_TONE = np.random.RandomState(0).normal(0, 2e-3, RATE).astype(np.float32)
# A real last word is drawn out, or else certain. These are seconds and confidence.
_SUSPECT, _MADE_UP = (0.35, 0.85), (0.12, 0.5)
_MOST_MADE_UP = 3


def is_suspect(heard: Heard) -> bool:
    words = heard.words
    return bool(words) and _is_under(heard.evidence(*words[-1].span()), *_SUSPECT)


def with_room_tone(audio: np.ndarray) -> np.ndarray:
    """A second of quiet shows the model that nothing follows. It is too dear for every segment."""
    return np.concatenate([audio, _ROOM_TONE])


def settles(again: Heard, first: Heard) -> bool:
    """Whether the hearing with room tone may stand: the tone can also make a model skip speech."""
    dropped = len(first.text.split()) - len(again.text.split())
    return again.has_words and 0 <= dropped <= _MOST_MADE_UP


def trimmed(hypothesis: Hypothesis, alphabet: Alphabet, seconds: float) -> Hypothesis:
    """Without doubtful last words that are too short to have been said, or lie past the audio."""
    tokens, heard = hypothesis.tokens, Heard(hypothesis.tokens, alphabet)
    words, end = heard.words, len(tokens)
    while len(words) > 1:
        last = heard.evidence(*words.pop().span())
        if not _is_under(last, *(_SUSPECT if (last.start or 0) >= seconds else _MADE_UP)):
            break
        end = heard.tokens_up_to(words[-1].end())
    score = hypothesis.acoustic_score - sum(token.logprob for token in tokens[end:])
    return hypothesis._replace(tokens=tokens[:end], acoustic_score=score)


def _is_under(word: Evidence, seconds: float, confidence: float) -> bool:
    return (word.end or 0) - (word.start or 0) < seconds and word.confidence < confidence
