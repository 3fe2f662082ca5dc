"""Finding terms in text that sounds right and is spelt wrong, which no graph can repair."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from earmark.biasing.forms import Form, Forms
from earmark.biasing.graph import Match
from earmark.biasing.lexicon import EVERYDAY, best_language, frequencies
from earmark.biasing.phonetics import Sounds, likeness, readings, sounds_of
from earmark.biasing.text import key_of

Confidence = Callable[[int, int], float]

_WORD = regex.compile(r"(?P<stem>[\p{Latin}\d]+(?:['’](?!s\b)\p{Latin}+)*)(?:['’]s\b)?")
_BETWEEN = regex.compile(r"-|,? ")
_INFLECTIONS = ("s", "'s", "es", "d", "ed", "ing", "r", "er", "ly")
_LONGEST_SPAN = 6
_ALIKE = Indel.normalized_similarity
_SHORTLIST, _NEARLY_THE_SAME = 0.62, 0.8
_SHORT_LIST = 300
# Everyday words are left alone above the first confidence, and any real word above the second.
_FAIRLY_SURE, _SURE = 0.6, 0.9


class Clues(NamedTuple):
    """What speaks for and against some words being a term."""

    letters: float
    """How alike the spellings are."""
    shared: float
    """The log of the number of sounds in common."""
    differing: float
    """The root of the number of sounds that differ."""
    settled: float
    """How sure the model is of a real word at either end, which a match would eat."""
    words: float
    """The log of the number of words: strange terms come out in pieces."""
    alias: float


# A logistic regression on the tuning sets. The bar rises with the list, as chance matches do.
_WEIGHTS = Clues(letters=5.3, shared=1.6, differing=-2.2, settled=-4.1, words=1.2, alias=0.8)
_BAR, _BAR_PER_LOG_FORMS = 2.65, 0.9


class _Word(NamedTuple):
    start: int
    stem_end: int
    end: int
    confidence: float
    zipf: float
    is_name: bool

    @property
    def settled(self) -> float:
        rare_name = self.is_name and self.zipf < EVERYDAY
        return self.confidence * min(self.zipf / EVERYDAY, 1) / (2 if rare_name else 1)


class _Span(NamedTuple):
    start: int
    end: int
    words: Sequence[_Word]


class SoundIndex:
    def __init__(self, forms: Forms, languages: Sequence[str]) -> None:
        self._forms, self._languages = forms, languages

    @cached_property
    def _key_set(self) -> frozenset[str]:
        return frozenset(self._forms.keys)

    @cached_property
    def _all_readings(self) -> tuple[list[Form], Sounds]:
        return _readings(self._forms)

    def _readings_near(self, spellings: Sequence[str]) -> tuple[list[Form], Sounds]:
        """A long list's bar passes only like spellings, so only those are worth sounding out."""
        if len(self._forms) <= _SHORT_LIST:
            return self._all_readings
        near = process.cdist(spellings, self._forms.keys, scorer=_ALIKE, score_cutoff=_SHORTLIST)
        return _readings([self._forms[at] for at in np.flatnonzero(near.any(axis=0)).tolist()])

    def find(self, text: str, taken: Sequence[Match], confidence: Confidence) -> list[Match]:
        """The likeliest matches that overlap neither each other nor those already taken."""
        bar = _BAR + _BAR_PER_LOG_FORMS * math.log(max(len(self._forms) / 32, 1))
        scored = [
            (odds, Match(form.term, span.start, span.end, "sound", 0.0))
            for span, form, clues in self.candidates(text, taken, confidence)
            if (odds := sum(map(operator.mul, clues, _WEIGHTS))) >= bar
            and not _takes_too_much(text, span, form)
        ]
        matches: list[Match] = []
        for _, match in sorted(scored, reverse=True):
            if not _overlaps(match.start, match.end, matches):
                matches.append(match)
        return matches

    def candidates(
        self, text: str, taken: Sequence[Match], confidence: Confidence
    ) -> Iterator[tuple[_Span, Form, Clues]]:
        said = [
            (span, reading)
            for span in _spans(text, self._words(text, confidence), taken)
            if _is_doubtful(span.words) or self._is_term_in_pieces(text, span)
            for reading in readings(text[span.start : span.end])
        ]
        if not said:
            return
        heard = sounds_of([reading for _, reading in said])
        forms, ours = self._readings_near(heard.letters)
        if not forms:
            return
        fine = process.cdist(heard.fine, ours.fine, scorer=_ALIKE, score_cutoff=_SHORTLIST)
        for row in np.flatnonzero(fine.any(axis=1)):
            (start, end, words), columns = said[row][0], np.flatnonzero(fine[row])
            for column in columns[fine[row, columns].argsort(kind="stable")[-3:]]:
                form, outlines = forms[column], (heard.coarse[row], ours.coarse[column])
                if words[-1].zipf and _is_inflection(text[start:end], form):
                    continue
                is_known = len(words) == 1 and words[0].zipf > 2 and words[0].confidence > 0.5
                if is_known and fine[row, column] < _NEARLY_THE_SAME:
                    continue
                clues = Clues(
                    letters=_ALIKE(heard.letters[row], ours.letters[column]),
                    shared=math.log1p(Indel.similarity(*outlines)),
                    differing=math.sqrt(Indel.distance(*outlines)),
                    settled=max(words[0].settled, words[-1].settled),
                    words=math.log(len(words)),
                    alias=form.match == "alias",
                )
                yield said[row][0], form, clues

    def _is_term_in_pieces(self, text: str, span: _Span) -> bool:
        """Whether these words are a rare term with spaces put in, as "data dog" is."""
        if not 1 < len(span.words) <= 3:
            return False
        key = key_of(text[span.start : span.end])
        return key in self._key_set and len(key) > 5 and frequencies("en").zipf(key) < 2.5

    def _words(self, text: str, confidence: Confidence) -> list[_Word]:
        found = list(_WORD.finditer(text))
        language = best_language((word[0] for word in found), self._languages)
        lexicons = {frequencies(language), frequencies("en")}

        def word(at: regex.Match[str]) -> _Word:
            stem = at["stem"]
            is_initial = len(stem) == 1 and stem.isupper() and stem not in "AI"
            zipf = 2.0 if is_initial else max(lexicon.zipf(stem) for lexicon in lexicons)
            sure = confidence(*at.span())
            return _Word(*at.span("stem"), at.end(), sure, zipf, stem[0].isupper())

        return list(map(word, found))


def _readings(forms: Iterable[Form]) -> tuple[list[Form], Sounds]:
    pairs = [(form, reading) for form in forms for reading in readings(form.text)]
    return [form for form, _ in pairs], sounds_of([reading for _, reading in pairs])


def _spans(text: str, words: Sequence[_Word], taken: Sequence[Match]) -> Iterator[_Span]:
    for first, opening in enumerate(words):
        for last in range(first, min(first + _LONGEST_SPAN, len(words))):
            word = words[last]
            joined = last == first or _BETWEEN.fullmatch(text, words[last - 1].end, word.start)
            if not joined or _overlaps(word.start, word.end, taken):
                break
            run = words[first : last + 1]
            yield from (_Span(opening.start, end, run) for end in {word.stem_end, word.end})


def _is_doubtful(run: Sequence[_Word]) -> bool:
    """Whether the model may have made these words up. One everyday word never counts."""
    length = sum(word.stem_end - word.start for word in run)
    for word in run:
        if word.stem_end - word.start > 0.7 * length:
            sure_of_it = word.zipf > 0 and not word.is_name and word.confidence > _SURE
            if word.zipf >= EVERYDAY or sure_of_it or length == 1:
                return False
    return any(word.zipf < EVERYDAY or word.confidence < _FAIRLY_SURE for word in run)


def _takes_too_much(text: str, span: _Span, form: Form) -> bool:
    """Whether the span sounds no less like the form without its first or its last word."""
    start, end, words = span
    if len(words) == 1:
        return False
    shorter = text[words[1].start : end], text[start : words[-2].end]
    return max(likeness(each, form.text) for each in shorter) >= likeness(
        text[start:end], form.text
    )


def _overlaps(start: int, end: int, matches: Sequence[Match]) -> bool:
    return any(match.start < end and start < match.end for match in matches)


def _is_inflection(heard: str, form: Form) -> bool:
    """A real word and its plural are two words, not two spellings of one."""
    short, long = sorted((key_of(heard), form.key), key=len)
    same_but_apostrophe = short != long and short == long.replace("'", "")
    return same_but_apostrophe or any(long == short + ending for ending in _INFLECTIONS)
