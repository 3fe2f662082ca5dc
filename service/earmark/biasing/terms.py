"""Validation: from a caller's entries to terms that a model can spell, or the reason why not."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from earmark.biasing.alphabet import CONTROL_TOKEN, Alphabet
from earmark.biasing.forms import SAID_ALOUD, Form, Forms, said_aloud
from earmark.biasing.lexicon import Everyday
from earmark.biasing.text import key_of, keys_of, spaced, unaccented
from earmark.errors import InvalidKeyterms
from earmark.options import (
    MAX_LIST_CHARACTERS,
    MAX_TERM_CHARACTERS,
    MAX_TERM_TOKENS,
    MAX_TERMS,
    MAX_WEIGHT,
    Entry,
    Keyterm,
)
from earmark.results import MatchKind, SkippedTerm

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")
_NAMED_IN_ERROR = 10


class Terms:
    """A list without its duplicates and its invalid entries, which are in `refused`."""

    def __init__(self, entries: Sequence[Entry], alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.refused: dict[str, str] = {}
        self.weights: dict[str, float] = {}
        self.aliases: dict[str, list[str]] = {}
        plain_entries = [each for each in entries if isinstance(each, str)]
        self._boosted = dict.fromkeys(map(str.strip, plain_entries))
        for entry in entries if len(plain_entries) < len(entries) else ():
            if not isinstance(entry, str):
                self._add(entry)
        texts = list(self._boosted | self.weights if self.weights else self._boosted)
        _check_size(texts, self.aliases.values())

        # Most lists are plain words throughout, which one look at the joined text can tell.
        joined = " ".join(texts)
        suspect = not joined.isprintable() or any(char in joined for char in "<[\ufffd")
        if suspect or not all(texts) or max(map(len, texts), default=0) > MAX_TERM_CHARACTERS:
            self.refused |= {text: fault for text in texts if (fault := _fault(text))}
        texts = [text for text in texts if text not in self.refused] if self.refused else texts

        keys = keys_of(texts)
        lengths = alphabet.count(texts) if texts else []
        self._special: dict[str, list[Form]] = {}
        aloud = any(char in joined for char in "0123456789+&@%#")
        if aloud or self.aliases or not all(keys) or not _all_fit(lengths):
            plain = [
                bool(key and 0 < length <= MAX_TERM_TOKENS)
                and text not in self.aliases
                and not (aloud and SAID_ALOUD.search(text))
                for text, key, length in zip(texts, keys, lengths, strict=True)
            ]
            self._spell_variants([text for text, ok in zip(texts, plain, strict=True) if not ok])
            self._plain = (
                [*compress(keys, plain)],
                [*compress(texts, plain)],
                [*compress(lengths, plain)],
            )
        else:
            self._plain = keys, texts, lengths
        self.texts = [text for text in texts if text not in self.refused] if self.refused else texts

    def _add(self, entry: Keyterm) -> None:
        text, weight = entry.text.strip(), entry.weight
        if weight is None:
            self._boosted[text] = None
        elif math.isfinite(weight) and 0 < weight <= MAX_WEIGHT:
            self.weights[text] = max(weight, self.weights.get(text, 0.0))
        else:
            self._boosted[text] = None
            self.refused[text] = (
                f"its weight, {weight:g}, is not above 0 and at most {MAX_WEIGHT:g}"
            )
        for alias in map(str.strip, entry.sounds_like):
            self.aliases.setdefault(text, []).append(alias)
            if fault := _fault(alias):
                self.refused[text] = f"its alias {_shown(alias)!r} is invalid: {fault}"

    def _spell_variants(self, texts: Sequence[str]) -> None:
        """Find the forms of terms that have aliases, digits or letters that the model lacks."""
        english = Everyday(["en"])
        wanted: list[tuple[str, str, MatchKind]] = []
        for text in texts:
            wanted.append((text, text, "spelling"))
            # "No. 1" is not listened for as "no one".
            if SAID_ALOUD.search(text) and (aloud := said_aloud(text)) not in english:
                wanted.append((text, aloud, "spelling"))
            wanted += [
                (text, alias, "alias") for alias in dict.fromkeys(self.aliases.get(text, ()))
            ]
        spellings = spell_nearest([spelling for _, spelling, _ in wanted], self.alphabet)
        for (text, spelling, match), tokens in zip(wanted, spellings, strict=True):
            if len(tokens) > MAX_TERM_TOKENS:
                self.refused[text] = (
                    f"it takes {len(tokens)} tokens; the limit is {MAX_TERM_TOKENS}"
                )
            elif tokens and (key := key_of(spelling)):
                form = Form(key, spelling, text, len(tokens), 0.0, match)
                self._special.setdefault(text, []).append(form)
            elif match == "alias":
                self.refused[text] = f"the model cannot spell its alias {_shown(spelling)!r}"
        for text in texts:
            if text not in self._special:
                self.refused.setdefault(
                    text, "the model can spell no form of it; give it a `sounds_like` alias"
                )

    def weight(self, text: str, boost: float) -> float:
        return max(self.weights.get(text, 0.0), boost if text in self._boosted else 0.0)

    def add_forms(self, forms: Forms, boost: float) -> None:
        """Every form of every term that is on. A boost of 0 turns off those with no weight."""
        keys, texts, lengths = self._plain
        if self.weights or not boost:
            weights = [self.weight(text, boost) for text in texts]
            columns: Any = keys, texts, lengths, weights
            forms.add_plain(*(list(compress(column, weights)) for column in columns))
        else:
            forms.add_plain(keys, texts, lengths, [boost] * len(texts))
        for text, variants in self._special.items():
            if text not in self.refused and (weight := self.weight(text, boost)):
                for form in variants:
                    forms.add(form._replace(weight=weight))

    @property
    def skipped(self) -> tuple[SkippedTerm, ...]:
        return tuple(
            SkippedTerm(term=_shown(text, None), reason=why) for text, why in self.refused.items()
        )

    def require_valid(self) -> None:
        if not self.refused:
            return
        named = list(self.refused.items())[:_NAMED_IN_ERROR]
        reasons = "; ".join(f"{_shown(text)!r}: {why}" for text, why in named)
        if more := len(self.refused) - len(named):
            reasons += f"; and {more} more, which /v1/keyterms/preview lists"
        raise InvalidKeyterms(
            f"Invalid keyterms: {reasons}. Set skip_invalid_keyterms to install the rest.",
            "keyterms",
        )


def spell_nearest(texts: Sequence[str], alphabet: Alphabet) -> list[Sequence[int]]:
    """Each text's tokens, without its accents and punctuation if the model lacks those."""
    exact = alphabet.spell(texts)
    bare = alphabet.spell([spaced(unaccented(text)) for text in texts])
    return [first or second for first, second in zip(exact, bare, strict=True)]


def _all_fit(lengths: Sequence[int]) -> bool:
    return all(lengths) and max(lengths, default=0) <= MAX_TERM_TOKENS


def _check_size(texts: Sequence[str], aliases: Iterable[Sequence[str]]) -> None:
    if len(texts) > MAX_TERMS:
        raise InvalidKeyterms(f"{len(texts):,} keyterms; the limit is {MAX_TERMS:,}.", "keyterms")
    characters = sum(map(len, texts)) + sum(len(alias) for each in aliases for alias in each)
    if characters > MAX_LIST_CHARACTERS:
        raise InvalidKeyterms(
            f"The keyterms and their aliases have {characters:,} characters in all; "
            f"the limit is {MAX_LIST_CHARACTERS:,}.",
            "keyterms",
        )


def _fault(text: str) -> str | None:
    if not text:
        return "it is blank"
    if len(text) > MAX_TERM_CHARACTERS:
        return f"it has {len(text):,} characters; the limit is {MAX_TERM_CHARACTERS:,}"
    if found := _UNWRITABLE.search(text):
        return f"it holds a control character or invalid Unicode (U+{ord(found[0]):04X})"
    if CONTROL_TOKEN.search(text):
        return "it has the syntax of a control token"
    return None


def _shown(text: str, limit: int | None = 60) -> str:
    """The text, safe to encode and short enough for a message."""
    shortened = text if limit is None or len(text) <= limit else text[:limit] + "…"
    return shortened.encode(errors="backslashreplace").decode()
