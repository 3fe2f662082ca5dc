"""When two spellings count as the same, and where words begin and end."""

import unicodedata
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import lru_cache

import regex


class Kind(Enum):
    LETTER = auto()
    """Joins its like into a word."""
    MARK = auto()
    """Part of a spelling, with a word boundary on each side: ' + # or a Chinese character."""
    GAP = auto()
    """Space or punctuation: a boundary, and no part of a key."""


UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
APOSTROPHES = "'’ʼ"
# In scripts without spaces, each character is a word of its own.
WORD = regex.compile(rf"[{UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{UNSPACED}]+")

_GAP = regex.compile(rf"[[\s\p{{P}}\p{{C}}]--[#&@%*{APOSTROPHES}]]", regex.V1)
_LETTER = regex.compile(r"[[\p{L}\p{N}\u0300-\u036f\p{M}]--[ʼ]]", regex.V1)
_UNSPACED = regex.compile(rf"(?![\u0300-\u036f])[{UNSPACED}]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
# Letters that Unicode does not decompose into a base and an accent.
_BASES = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_BASES |= {letter.upper(): base.upper() for letter, base in _BASES.items() if letter != "ı"}
_BASES |= dict.fromkeys(APOSTROPHES, "'")


@lru_cache(maxsize=8192)
def kind_of(char: str) -> Kind:
    if _GAP.match(char):
        return Kind.GAP
    return Kind.LETTER if _LETTER.match(char) and not _UNSPACED.match(char) else Kind.MARK


class _Translation(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str | None:
        # None, unlike "", keeps `translate` on its fast path for ASCII.
        converted = self._convert(chr(code)) or None
        if code < 0x10000:
            self[code] = converted  # type: ignore[assignment]
        return converted


def _unaccent(char: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", char))
    return "".join(_BASES.get(each, each) for each in bare)


def _key(char: str) -> str:
    if kind_of(char) is Kind.GAP:
        return char if char == "\n" else ""
    return _GAP.sub("", _unaccent(char).casefold())


_UNACCENTED, _KEYS = _Translation(_unaccent), _Translation(_key)


def unaccented(text: str) -> str:
    return text.translate(_UNACCENTED)


def key_of(text: str) -> str:
    """The spelling without case, accents, spaces or punctuation."""
    return text.translate(_KEYS).replace("\n", "")


def keys_of(lines: Sequence[str]) -> list[str]:
    """`key_of` each line, in one pass."""
    return "\n".join(lines).translate(_KEYS).split("\n") if lines else []


def core_of(text: str) -> str:
    """The text without the gaps at its ends."""
    return text.strip("".join(char for char in text if kind_of(char) is Kind.GAP))


def spaced(text: str) -> str:
    """The text with a single space for each run of gaps."""
    return " ".join(_GAP.sub(" ", text).split())


def has_unspaced_script(text: str) -> bool:
    return bool(_UNSPACED.search(text))
