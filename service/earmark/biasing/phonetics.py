"""A rough pronunciation from a spelling, by English habits: enough to tell what sounds alike."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from earmark.biasing.forms import SAID_ALOUD, said_aloud
from earmark.biasing.text import spaced, unaccented

# Applied in order to lower-case words. S is "sh", C is "ch" and J is "j".
_RULES = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"'", ""),
        (r"\b(?:[kgp](?=n)|w(?=r)|p(?=s))|(?<=[aeiou])gh(?![aeiou])|(?<=m)b\b", ""),
        (r"ph", "f"),
        (r"s?ch(?=[rlnt])|(?<=s)ch|ck|que\b", "k"),
        (r"sh|s?[tsc]i(?=[ao][nul])|sz|zh", "S"),
        (r"t?ch|cz", "C"),
        (r"d?j|d?g(?=[ey]|i[ao])", "J"),
        (r"\bx|s?c(?=[eiy])|z", "s"),
        (r"x", "ks"),
        (r"qu", "kw"),
        (r"[cq]", "k"),
        (r"(?<=[aeiouy][^aeiouy\s])e\b|(?<=\w)h", ""),
        (r"ee|ea|ie|ey\b|y", "i"),
        (r"oo|ou|ew", "u"),
        (r"(?<=[aeiou])w(?![aeiou])", ""),
        (r"[ae]r(?![aeiour])", "a"),
        (r"(?<=[iou])r(?![aeiour])| ", ""),
        (r"(.)\1+", r"\1"),
    ]
]
# Sounds that a recognizer confuses most: all vowels, and each voiced consonant with its twin.
_COARSE = str.maketrans("eioubdgvSJmw", "aaaaptkfsCna")
_VOWELS = re.compile("aa+")
_NAMES = (
    "ay bee see dee ee ef jee aych ai jay kay el em en "
    "o pee kyu ar es tee yu vee dabelyu ex wai zee"
)
_LETTER_NAMES = {chr(ord("a") + at): f" {name} " for at, name in enumerate(_NAMES.split())}
_INITIALS = re.compile(r"(?<![A-Z'])(?:[A-Z]{2,5}(?![a-z])|[B-HJ-Z]\b)(?![A-Z'])")
# Consonants that cannot end an English word are said one by one, as in httpd.
_UNSAYABLE_END = re.compile(
    r"(?<=[aeiouy][b-df-hj-np-tv-xz])(?:(?<=[bfgkmptv])[bcdgjqvx]|(?<=[b-df-hj-np-tv-xz])[cq]t?l)"
    r"[b-df-hj-np-tv-xz]{0,3}\b|(?<=[aeiou]n)x\b"
)


class Sounds(NamedTuple):
    """Three views of each of some texts, from the spelling itself to the bare outline."""

    letters: list[str]
    fine: list[str]
    coarse: list[str]


def readings(text: str) -> list[str]:
    """The text as words and, if that differs, with its initials said letter by letter."""
    if text.isalpha() and text.isascii() and text[1:].islower():
        whole = text
    else:
        whole = unaccented(said_aloud(text) if SAID_ALOUD.search(text) else spaced(text))
    spelt = _UNSAYABLE_END.sub(_by_letter, _INITIALS.sub(_by_letter, whole))
    return [whole] if spelt == whole else [whole, spelt]


def _by_letter(found: re.Match[str]) -> str:
    return "".join(_LETTER_NAMES[letter] for letter in found[0].lower())


def sounds_of(texts: Sequence[str]) -> Sounds:
    """All in one pass, since a list may hold 10,000 terms."""
    letters = fine = "\n".join(texts).lower()
    for pattern, sound in _RULES:
        fine = pattern.sub(sound, fine)
    coarse = _VOWELS.sub("a", fine.translate(_COARSE))
    return Sounds(letters.replace(" ", "").split("\n"), fine.split("\n"), coarse.split("\n"))


def likeness(first: str, second: str) -> float:
    """From 0 to 1: how alike two texts sound, in their closest readings."""
    ours, theirs = sounds_of(readings(first)), sounds_of(readings(second))
    views = [
        max(Indel.normalized_similarity(a, b) for a in one for b in other)
        for one, other in zip(ours[1:], theirs[1:], strict=True)
    ]
    return float(np.mean(views))
