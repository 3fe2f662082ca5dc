"""The spellings under which a term is listened for, and which heard text counts as one."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from earmark.biasing.lexicon import Everyday
from earmark.biasing.text import Kind, core_of, key_of, kind_of, spaced, unaccented
from earmark.results import MatchKind

_PLAIN_WORD = re.compile(r"[A-Za-z][a-z']*")


class Form(NamedTuple):
    key: str
    text: str
    term: str
    tokens: int
    weight: float
    match: MatchKind = "spelling"

    def worth(self, ramp: bool, progress: float = 1.0) -> float:
        """The reward, or the credit for part of it. A ramp's d-th token is worth 1 + ln d."""
        tokens = self.tokens * progress
        return self.weight * (tokens + max(math.lgamma(tokens + 1), 0) if ramp else tokens)

    def accepts(self, heard: str, everyday: Everyday, cased: bool) -> bool:
        """Whether text with this form's key is this form, and not some other word or words."""
        core = core_of(self.text)
        if heard == core:
            return True
        folded = unaccented(heard).casefold()
        unbroken = folded == self.key and not any(char.isdigit() for char in folded)
        if not unbroken and not re.fullmatch(_shape(self.text).pattern, folded):
            return False
        if heard not in everyday or heard.lower() == (core if cased else core.lower()):
            return True
        # An everyday word is the term only with the term's own capitals: José for Jose.
        letters = [spaced(unaccented(text)).replace(" ", "") for text in (heard, core)]
        return (letters[0] == letters[1] and not core.islower()) or _is_brand(core, heard)


class Forms:
    """A list's forms, kept in columns: 10,000 objects take longer to make than to tokenize."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self.texts: list[str] = []
        self.tokens: list[int] = []
        self.weights: list[float] = []
        self._whole: dict[int, Form] = {}

    def add_plain(
        self, keys: list[str], texts: list[str], tokens: list[int], weights: list[float]
    ) -> None:
        """Add terms as their own forms."""
        self.keys += keys
        self.texts += texts
        self.tokens += tokens
        self.weights += weights

    def add(self, form: Form) -> None:
        self._whole[len(self)] = form
        self.add_plain([form.key], [form.text], [form.tokens], [form.weight])

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: int) -> Form:
        text = self.texts[at]
        return self._whole.get(at) or Form(
            self.keys[at], text, text, self.tokens[at], self.weights[at]
        )

    def __iter__(self) -> Iterator[Form]:
        return map(self.__getitem__, range(len(self)))


def joints(text: str) -> frozenset[int]:
    """The places in a form's key at which a gap may fall."""
    return frozenset() if _PLAIN_WORD.fullmatch(text) else _shape(text).joints


def _is_brand(core: str, heard: str) -> bool:
    """Capitals inside a word (YouTube, iPhone) make a name that frequency lists cannot see."""
    return len(core) > 4 and bool(regex.search(r"\p{Ll}\p{Lu}", core)) and heard.isalpha()


class _Shape(NamedTuple):
    pattern: str
    joints: frozenset[int]


_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}']+|\p{N}+|.", regex.DOTALL)
_LONGEST_ACRONYM = 5


def _shape(text: str) -> _Shape:
    """A gap may fall between the parts of FireRedVAD or Phi-4, or after every letter of VAD."""
    pattern, lengths, gaps, previous = "", [], "", ""
    for part in _PART.findall(unaccented(core_of(text))):
        if kind_of(part[0]) is Kind.GAP:
            gaps += part
            continue
        if previous:
            # 3.5 is not 35.
            repeat = "+" if previous.isdigit() and part.isdigit() else "*"
            pattern += rf"[\s\-‐‑–{re.escape(gaps)}]{repeat}"
        key = key_of(part)
        if part.isupper() and 1 < len(key) <= _LONGEST_ACRONYM:
            pattern += f"(?:{key}|{'[ .-]'.join(key)})"
            lengths += [1] * len(key)
        else:
            pattern += re.escape(key)
            lengths.append(len(key))
        gaps, previous = "", part
    return _Shape(pattern, frozenset(itertools.accumulate(lengths[:-1])))


_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SYMBOLS = {"+": "plus", "#": "sharp", "&": "and", "@": "at", "%": "percent", ".": "point"}
SAID_ALOUD = re.compile(r"[0-9]+|[+&@%]|(?<=\w)#|(?<=[0-9])\.(?=[0-9])")


def said_aloud(text: str) -> str:
    """The term with its digits and symbols in English words, as a model may write them."""

    def words(found: re.Match[str]) -> str:
        written, ones = found[0], _ONES.split()
        if written in _SYMBOLS:
            return _SYMBOLS[written]
        if len(written) == 3 and written.endswith("00"):
            return f"{ones[int(written[0])]} hundred"
        if len(written) > 2 or written[0] == "0":
            return " ".join(ones[int(digit)] for digit in written)
        tens, unit = divmod(int(written), 10)
        if tens < 2:
            return ones[int(written)]
        return _TENS.split()[tens - 2] + (f" {ones[unit]}" if unit else "")

    return spaced(SAID_ALOUD.sub(lambda found: f" {words(found)} ", text))
