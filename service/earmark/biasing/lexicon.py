"""How common words are, from wordfreq's lists, on the Zipf scale: 3 is once in a million."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import wordfreq

EVERYDAY = 3.25
_COMMONEST = 4.5
_STOCK = 5.7

_WORDFREQ_CODES = {"hr": "sh", "sr": "sh", "bs": "sh", "no": "nb", "nn": "nb", "tl": "fil"}
# wordfreq lacks these two of Parakeet's languages; their function words at least identify them.
_FUNCTION_WORDS = {
    "et": "ja on ei et ta ma sa me te nad see oli ka aga kui siis oma mis kes ning või nii veel "
    "seda selle pole sest ole olen tema meie kas juba ainult väga kõik mida kuid pärast",
    "mt": "il l li ta tal u ma fil fl minn għal biex dan din kien kienet huwa hija jew imma kif "
    "meta ukoll fuq lil bil mill ġie hemm qed se għax aħna kollha iżda wara bħala",
}


def _path(language: str, size: str) -> str | None:
    paths: dict[str, str] = wordfreq.available_languages(size)
    return paths.get(_WORDFREQ_CODES.get(language, language))


def _bands(path: str) -> Iterable[tuple[float, list[str]]]:
    return ((9 - index / 100, band) for index, band in enumerate(wordfreq.read_cBpack(path)))


def normal(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold().replace("’", "'")


class Frequencies:
    """One language's words as sorted hashes: 3 MB, where a dict would hold 40."""

    def __init__(self, language: str) -> None:
        path = _path(language, "best")
        self.known = path is not None
        bands = list(_bands(path)) if path else [(6.0, list(commonest(language)) or [""])]
        hashes = np.fromiter((hash(word) for _, band in bands for word in band), np.int64)
        order = hashes.argsort()
        self._hashes = hashes[order]
        centizipf = np.array([round(zipf * 100) for zipf, _ in bands], np.int16)
        self._zipf = centizipf.repeat([len(band) for _, band in bands])[order]

    def zipf(self, word: str) -> float:
        wanted = hash(normal(word))
        at = int(self._hashes.searchsorted(wanted)) % len(self._hashes)
        return int(self._zipf[at]) / 100 if self._hashes[at] == wanted else 0.0


frequencies = cache(Frequencies)


@cache
def commonest(language: str) -> frozenset[str]:
    """The few thousand words that make up most of any text in the language."""
    if not (path := _path(language, "small")):
        return frozenset(_FUNCTION_WORDS.get(language, "").split())
    return frozenset(word for zipf, band in _bands(path) if zipf >= _COMMONEST for word in band)


def best_language(words: Iterable[str], languages: Sequence[str]) -> str:
    """The language whose commonest words cover most of these; on a tie, English."""
    sample = [normal(word) for word in words]
    return max(
        languages or ["en"],
        key=lambda each: (sum(map(commonest(each).__contains__, sample)), each == "en"),
    )


class Everyday:
    """Tells everyday words, in a known language or else in any that a model may hear.

    A phrase is everyday if it has only the very commonest words, as "no one" and "we work" do.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        self._main = frequencies(languages[0] if len(languages) == 1 else "en")
        self._others = [commonest(each) for each in languages]

    def __contains__(self, word: str) -> bool:
        word = normal(word)
        if " " in word:
            return all(self._main.zipf(each) >= _STOCK for each in word.split())
        return self._main.zipf(word) >= EVERYDAY or any(word in each for each in self._others)


def words_between(language: str, low: float, high: float) -> list[str]:
    path = _path(language, "best")
    bands = _bands(path) if path else ()
    return [word for zipf, band in bands if low <= zipf < high for word in band if word.isalpha()]
