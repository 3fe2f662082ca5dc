"""Terms may mend words, but not invent them: checking hits against what was heard with no list."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from earmark.biasing.graph import Match
from earmark.biasing.phonetics import likeness
from earmark.biasing.text import key_of

# Long stretches are half alike by chance, so one with several hits must do better.
_ALIKE, _ALIKE_FOR_SEVERAL = 0.45, 0.7
_WORD = re.compile(r"\S+")


def unsupported(text: str, matches: Sequence[Match], unbiased: str) -> set[str]:
    """The terms that stand in a stretch of `text` which sounds unlike that of `unbiased`."""
    words, plain = list(_WORD.finditer(text)), unbiased.split()
    keys = [key_of(word[0]) for word in words]
    terms = set()
    first = plain_first = 0
    for block in Indel.editops(keys, [key_of(word) for word in plain]).as_matching_blocks():
        if changed := words[first : block.a]:
            start, end = changed[0].start(), changed[-1].end()
            inside = [match for match in matches if match.start < end and start < match.end]
            before = " ".join(plain[plain_first : block.b])
            if inside and not _could_be(text[start:end], before, len(inside)):
                terms |= {match.term for match in inside}
        first, plain_first = block.a + block.size, block.b + block.size
    return terms


def _could_be(biased: str, unbiased: str, hits: int) -> bool:
    no_longer = len(key_of(biased)) <= 1.5 * len(key_of(unbiased)) + 4
    return no_longer and likeness(biased, unbiased) >= (_ALIKE if hits == 1 else _ALIKE_FOR_SEVERAL)
