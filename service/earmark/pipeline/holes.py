"""Speech that a model passes over inside a segment: in noise, it can be whole sentences."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from earmark.audio import RATE
from earmark.audio.vad import FRAME
from earmark.biasing.text import WORD
from earmark.pipeline.heard import Heard
from earmark.search import Hypothesis

SHORTEST_SECONDS, FEWEST_WORDS = 0.8, 3
# A hole is worth hearing alone if the detector gives this much to this many of its frames.
_VOICE, _VOICE_FRAMES = 0.9, 20
# What the model makes of distant voices is less likely than this, on average.
_CONVINCING = 0.8


class Hole(NamedTuple):
    tokens_before: int
    start: int
    end: int

    def fit(self, found: Hypothesis) -> Hypothesis:
        """With no token timed past the hole, where it would overlap the next word."""
        last = self.end / RATE
        tokens = (
            token._replace(start=min(token.start or 0, last), end=min(token.end or 0, last))
            for token in found.tokens
        )
        return found._replace(tokens=tuple(tokens))


def find(heard: Heard, speech: Sequence[float], samples: int) -> list[Hole]:
    """The stretches with voice and no word. `speech` is the detector's verdict on each frame."""
    gaps, tokens, start = [], 0, 0
    for word in heard.words:
        begins, ends, _ = heard.evidence(*word.span())
        gaps.append(Hole(tokens, start, min(round((begins or 0) * RATE), samples)))
        tokens, start = heard.tokens_up_to(word.end()), round((ends or 0) * RATE)
    return [
        gap
        for gap in [*gaps, Hole(tokens, start, samples)]
        if gap.end - gap.start >= SHORTEST_SECONDS * RATE
        and sum(p >= _VOICE for p in speech[gap.start // FRAME : gap.end // FRAME]) >= _VOICE_FRAMES
    ]


def convinces(alone: Heard) -> bool:
    confidences = [alone.confidence(*word.span()) for word in WORD.finditer(alone.text)]
    return len(confidences) >= FEWEST_WORDS and fmean(confidences) >= _CONVINCING
