"""One segment, heard whole, and again in parts where the model passed over its voice."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from earmark.audio import RATE
from earmark.models.base import Model, Query
from earmark.models.halves import joined, quiet_middle
from earmark.pipeline import holes
from earmark.pipeline.heard import Heard
from earmark.pipeline.hearing import Hearing, Recognition
from earmark.search import Hypothesis

# A segment is worth a second hearing if this many of its frames are likelier voice than not.
_VOICED_FRAMES = 5


class Utterance:
    def __init__(self, model: Model, audio: np.ndarray, speech: Sequence[float] = ()) -> None:
        """Without `speech`, the detector's verdict on each frame, nothing is heard twice."""
        self._model, self._audio, self._speech = model, audio, speech
        self._voiced = sum(each >= 0.5 for each in speech) >= _VOICED_FRAMES
        self._whole = Hearing(model, audio, 0, len(audio), check_ending=self._voiced)
        self._part = cache(partial(Hearing, model, audio))

    def decode(self, query: Query) -> Recognition:
        result = self._whole.decode(query)
        heard = self._heard(result)
        if self._voiced and not heard.has_words:
            result = self._with_other_bounds(query) or result
            heard = self._heard(result)
        if self._model.skips and heard.has_words:
            result = self._with_holes_filled(result, heard, query)
        return result

    def _with_other_bounds(self, query: Query) -> Recognition | None:
        """Without most of the margins, then in two parts that meet at a quiet point."""
        start, end = self._whole.start, self._whole.end
        margin = min(RATE // 5, (end - start) // 5)
        attempts = [[(start + margin, end - margin)]]
        if end - start > 2 * RATE:
            middle = start + quiet_middle(self._audio[start:end])
            attempts.append([(start, middle), (middle, end)])
        for parts in attempts:
            result = self._joined([self._part(*bounds).decode(query) for bounds in parts])
            if self._heard(result).has_words:
                return result
        return None

    def _with_holes_filled(self, result: Recognition, heard: Heard, query: Query) -> Recognition:
        """Each hole is heard alone. Whether it holds speech is judged with no terms."""
        for hole in reversed(holes.find(heard, self._speech, len(self._audio))):
            alone = self._part(hole.start, hole.end, check_ending=True)
            if holes.convinces(self._heard(alone.decode(Query(language=query.language)))):
                whole, at = result.hypothesis, hole.tokens_before
                before = result._replace(hypothesis=whole._replace(tokens=whole.tokens[:at]))
                found = alone.decode(query)
                found = found._replace(hypothesis=hole.fit(found.hypothesis))
                after = Recognition(Hypothesis(whole.tokens[at:], 0.0), None)
                result = self._joined([before, found, after])
        return result

    def _heard(self, result: Recognition) -> Heard:
        return Heard(result.hypothesis.tokens, self._model.alphabet)

    def _joined(self, parts: list[Recognition]) -> Recognition:
        hypothesis = joined([(0, part.hypothesis) for part in parts], self._model.alphabet)
        language = next((part.language for part in parts if part.language), None)
        muted = frozenset(term for part in parts for term in part.muted)
        return Recognition(hypothesis, language, muted)
