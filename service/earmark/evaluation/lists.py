"""The list that each clip is given in a run."""

import random
from collections.abc import Sequence
from functools import cache

from earmark.biasing.lexicon import words_between
from earmark.biasing.passage import rare_words
from earmark.biasing.text import key_of, keys_of
from earmark.errors import InvalidRequest
from earmark.evaluation.clips import Clip
from earmark.options import Entry, language_code, text_of

DEFAULT_SIZE = 100


@cache
def _rare(language: str) -> list[str]:
    return [word for word in words_between(language, 1.3, 3.3) if len(word) > 3]


class Lists:
    """Seeded per clip, so a clip's list does not depend on the other clips or on their order."""

    def __init__(self, distractors: Sequence[str] = (), seed: int = 0, make: bool = False) -> None:
        self._distractors = list(dict.fromkeys(filter(None, map(str.strip, distractors))))
        self._seed, self._make = seed, make

    def padded(self, clip: Clip, size: int | None) -> list[Entry]:
        """The clip's own list, or else its rare words, with distractors up to `size`."""
        if clip.keyterms is None or self._make:
            terms: list[Entry] = [*rare_words(clip.text, [_language(clip)])]
            size = size or DEFAULT_SIZE
        else:
            terms = list(clip.keyterms)
        missing = (size or 0) - len(terms)
        return [*terms, *self.absent(clip, missing, terms)] if missing > 0 else terms

    def absent(self, clip: Clip, count: int, taken: Sequence[Entry] = ()) -> list[str]:
        """Terms that the clip does not hold."""
        words = clip.text.replace("-", " ").split()
        spoken = [" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words))]
        barred = {*keys_of(spoken), *(key_of(text_of(term)) for term in taken)}
        pool = self._distractors or _rare(_language(clip))
        generator = random.Random(f"{self._seed} {clip.id}")
        drawn = generator.sample(pool, min(len(pool), 2 * (count + len(barred))))
        usable = [
            term for term, key in zip(drawn, keys_of(drawn), strict=True) if key not in barred
        ]
        if len(usable) < count:
            raise InvalidRequest(
                f"Clip {clip.id} needs {count} distractors, but only {len(usable)} are at hand. "
                "Give more with --distractors, or choose a smaller size."
            )
        return usable[:count]


def _language(clip: Clip) -> str:
    return language_code(clip.language or "en")
