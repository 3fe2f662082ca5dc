"""Finding the terms in a passage: its words that are rare in its language."""

import itertools
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex

from earmark.biasing.lexicon import best_language, frequencies, normal
from earmark.biasing.text import UNSPACED

_RARE = 3.0
_LANGUAGE_SAMPLE = 2_000

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
# A word, or the end of a sentence. Links, addresses and markup are not words.
_WORD = regex.compile(
    rf"(?:https?://|www\.)\S+|<\|?/?\w+\|?>|({_LETTER}+(?:['’]{_LETTER}+)*)(@\S+)?|([.!?…]+|\n\r?\n)",
    regex.V1,
)
# The full stop after a title or an initial ends no sentence.
_ABBREVIATION = regex.compile(r"\p{Lu}|Dr|Dra|Mr|Mrs|Ms|Mx|Mme|Prof|Rev|Sr|Sra|St|Hr|Fr|Mt|vs")
# Normalising a run of marks takes quadratic time, and no word has so many.
_PILED_MARKS = regex.compile(r"\p{M}{30,}")
_CLITIC = regex.compile(
    r"^(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|un|[adns]?[aeu]ll|quest)['’](?=.)"
    r"|['’](?:s|d|ll|re|ve|m)$"
)
_ELISION = regex.compile(r"^(?:[CDJLMNST]|Qu|Un)['’](?=\p{Ll})|^L['’]")


class _Seen(NamedTuple):
    """How often a word stood in each spelling, inside a sentence and at the start of one."""

    inside: Counter[str]
    opening: Counter[str]


@dataclass(frozen=True)
class Passage:
    text: str
    languages: tuple[str, ...]

    @cached_property
    def rare_words(self) -> list[str]:
        return rare_words(self.text, self.languages)


def rare_words(passage: str, languages: Sequence[str]) -> list[str]:
    """The passage's rare words, the most often used first, and of those the strangest."""
    uses = Counter(_words(unicodedata.normalize("NFC", _PILED_MARKS.sub("", passage))))
    sample = (word for (word, _), count in uses.most_common() for _ in range(min(count, 20)))
    language = best_language(itertools.islice(sample, _LANGUAGE_SAMPLE), languages)
    lexicon = frequencies(language)

    seen: defaultdict[str, _Seen] = defaultdict(lambda: _Seen(Counter(), Counter()))
    for (written, opens), count in uses.items():
        word = _CLITIC.sub("", written)
        if language in ("fr", "it", "ca"):
            word = _ELISION.sub("", word)
        if len(word) > 2 and not any(char.isnumeric() for char in word):
            seen[normal(word)][opens and word[0] == written[0]][word] += count

    ranked = []
    for word, (inside, opening) in seen.items():
        zipf = lexicon.zipf(word)
        spelling = _spelling(inside, opening)
        # With no frequencies to go by, only capitals mark a word out.
        if zipf < _RARE and (lexicon.known or not spelling.islower()):
            ranked.append((-inside.total() - opening.total(), zipf, spelling))
    return [spelling for *_, spelling in sorted(ranked, key=lambda each: each[:2])]


def _words(passage: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it opens a sentence."""
    opens, previous = True, ""
    for word, address, stop in _WORD.findall(passage):
        if word and not address:
            yield word, opens
        opens = bool(stop) and not (stop == "." and _ABBREVIATION.fullmatch(previous))
        previous = word


def _spelling(inside: Counter[str], opening: Counter[str]) -> str:
    if inside:
        return inside.most_common(1)[0][0]
    word = opening.most_common(1)[0][0]
    return word.lower() if word[1:].islower() else word
