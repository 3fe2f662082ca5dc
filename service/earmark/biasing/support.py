"""Terms may mend words, but not invent them: checking hits against what was heard with no list."""

from collections.abc import Callable, Sequence

import regex
from rapidfuzz.distance import Indel

from earmark.biasing.graph import Match
from earmark.biasing.phonetics import likeness
from earmark.biasing.text import WORD, has_unspaced_script, key_of

# Long stretches are half alike by chance, so one with several hits must do better.
_ALIKE, _ALIKE_FOR_SEVERAL = 0.45, 0.7
# So must one that replaces words of which the model was sure: this much, times its confidence.
_MORE_IF_SURE = 0.3


def unsupported(
    text: str, matches: Sequence[Match], unbiased: str, confidence: Callable[[int, int], float]
) -> set[str]:
    """The terms in a stretch of `text` that sounds unlike `unbiased`, whose confidence is given."""
    words, plain = list(WORD.finditer(text)), list(WORD.finditer(unbiased))
    keys = ([key_of(word[0]) for word in each] for each in (words, plain))
    terms: set[str] = set()
    first = plain_first = 0
    for block in Indel.editops(*keys).as_matching_blocks():
        start, end = _span(words[first : block.a])
        inside = [match for match in matches if match.start < end and start < match.end]
        replaced = _span(plain[plain_first : block.b])
        if inside and not _adds_only_symbols(inside, start):
            before = unbiased[slice(*replaced)]
            # An alias is the user's word that the term is heard as something else.
            by_alias = all(match.match == "alias" for match in inside)
            sure = confidence(*replaced) if before and not by_alias else 0.0
            bar = max(_ALIKE + _MORE_IF_SURE * sure, _ALIKE_FOR_SEVERAL * (len(inside) > 1))
            if not _could_be(text[start:end], before, bar):
                terms.update(match.term for match in inside)
        first, plain_first = block.a + block.size, block.b + block.size
    return terms


def _adds_only_symbols(matches: Sequence[Match], start: int) -> bool:
    """A model with no + or # may write "C" for all of "C plus plus"."""
    return all(match.start < start and match.term.endswith(("+", "#")) for match in matches)


def _could_be(biased: str, unbiased: str, bar: float) -> bool:
    length, room = len(key_of(biased)), 1.5 * len(key_of(unbiased))
    if has_unspaced_script(biased):
        return length <= room + 1  # The characters do not tell how they sound.
    return length <= room + 4 and likeness(biased, unbiased) >= bar


def _span(words: Sequence[regex.Match[str]]) -> tuple[int, int]:
    return (words[0].start(), words[-1].end()) if words else (0, 0)
