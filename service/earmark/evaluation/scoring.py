"""Comparing a transcript with its reference, word by word."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from earmark.biasing.text import WORD
from earmark.options import language_code

_ENGLISH, _BASIC = EnglishTextNormalizer(), BasicTextNormalizer()
# The English normaliser reads every 's as "is", which would split a name's possessive in two.
_POSSESSIVE = re.compile(r"\b(?!(?:it|he|she|that|there|here|what|who|let)['’])(\w+)['’]s\b", re.I)


class Counts(NamedTuple):
    """Listed words are those that belong to an occurrence of a term, as in Le et al. 2021."""

    listed_words: int
    listed_errors: int
    other_words: int
    other_errors: int
    occurrences: int
    """Of terms in the reference."""
    recalled: int
    """Occurrences whose every word is right, in its aligned place."""
    spelt_exactly: int
    """Occurrences written as the list has them, case included."""
    false_alarms: int
    """Terms in the transcript where the reference has something else."""


def words_of(text: str, language: str | None) -> tuple[str, ...]:
    if language_code(language or "en") != "en":
        return tuple(WORD.findall(_BASIC(text)))
    return tuple(_ENGLISH(_POSSESSIVE.sub(r"\1ʔs", text)).split())


_term_words = cache(words_of)


class Scorer:
    """For one reference and one list."""

    def __init__(self, reference: str, terms: Sequence[str], language: str | None = None) -> None:
        self._language, self._reference = language, words_of(reference, language)
        self._terms = {_term_words(term, language): term for term in terms}
        self._terms.pop((), None)
        self._lengths = sorted(set(map(len, self._terms)), reverse=True)

    def score(self, transcript: str) -> Counts:
        reference, heard = self._reference, words_of(transcript, self._language)
        said, written = list(self._occurrences(reference)), list(self._occurrences(heard))
        listed = {at for span in said for at in span}
        claimed = {at for span in written for at in span}
        wrong_in_reference, wrong_in_heard, errors = set(), set(), []
        for edit in Levenshtein.editops(reference, heard):
            if edit.tag != "insert":
                wrong_in_reference.add(edit.src_pos)
            if edit.tag != "delete":
                wrong_in_heard.add(edit.dest_pos)
            errors.append(
                edit.dest_pos in claimed if edit.tag == "insert" else edit.src_pos in listed
            )
        recalled = [span for span in said if wrong_in_reference.isdisjoint(span)]
        spellings = [self._terms[reference[span.start : span.stop]] for span in recalled]
        return Counts(
            listed_words=len(listed),
            listed_errors=sum(errors),
            other_words=len(reference) - len(listed),
            other_errors=len(errors) - sum(errors),
            occurrences=len(said),
            recalled=len(recalled),
            spelt_exactly=sum(
                min(spellings.count(term), transcript.count(term)) for term in set(spellings)
            ),
            false_alarms=sum(not wrong_in_heard.isdisjoint(span) for span in written),
        )

    def _occurrences(self, words: tuple[str, ...]) -> Iterator[range]:
        at = 0
        while at < len(words):
            fits = (n for n in self._lengths if at + n <= len(words))
            length = next((n for n in fits if words[at : at + n] in self._terms), 0)
            if length:
                yield range(at, at + length)
            at += length or 1
