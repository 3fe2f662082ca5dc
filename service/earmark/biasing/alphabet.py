"""A model's tokens as text: what each one writes, and how the model would spell a term."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, TypeVar

from tokenizers import Tokenizer

from earmark.errors import CapabilityNotSupported, InvalidKeyterms

T = TypeVar("T")

# Takes terms, and gives the token ids of each as it would stand in the middle of a sentence.
Encoder = Callable[[Sequence[str]], Iterable[Sequence[int]]]

CONTROL_TOKEN = re.compile(r"<\|[^<>\n]*\|>|</?\w+>|\[(?:UNK|PAD|CLS|SEP|MASK)\]")

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level tokenizers write visible Latin-1 bytes as themselves, and the others from U+0100 up.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_TO_LATIN1 = dict(enumerate((byte for byte in range(256) if byte not in _VISIBLE), 0x100))


class Alphabet:
    """`pieces[id]` is the UTF-8 that a token writes: empty for blank, unknown and control tokens.

    `cased` is false for a model that writes one case only; give its pieces in lower case.
    `measure` gives the lengths of what `encode` would, where that is quicker.
    """

    def __init__(
        self,
        pieces: Sequence[bytes],
        encode: Encoder | None,
        cased: bool = True,
        measure: Callable[[Sequence[str]], Iterable[int]] | None = None,
    ) -> None:
        self.pieces = pieces
        self.cased = cased
        self._encode, self._measure = encode, measure
        self._writing = frozenset(token for token, piece in enumerate(pieces) if piece)

    @classmethod
    def from_tokenizer(cls, path: Path, size: int, silent: Collection[int] = ()) -> Self:
        """Read a SentencePiece-style or byte-level `tokenizer.json` for `size` model outputs."""
        editable = Tokenizer.from_file(path)
        description = json.loads(editable.to_str())
        byte_level = '"ByteLevel"' in json.dumps(description["decoder"])
        silent = {*silent, *(each["id"] for each in description["added_tokens"] if each["special"])}
        tokenizer = editable.compile()
        pieces = _pieces(tokenizer.get_vocab(), size, silent, byte_level)
        fold = _only_case(pieces)

        def encodings(terms: Sequence[str]) -> Sequence[Any]:
            texts = list(map(fold, terms) if fold else terms)
            texts = [" " + text for text in texts] if byte_level else texts
            return tokenizer.encode_batch(
                texts, add_special_tokens=False, padding=None, truncation=None
            )

        return cls(
            _lowered(pieces) if fold else pieces,
            lambda terms: map(attrgetter("ids"), encodings(terms)),
            cased=not fold,
            measure=lambda terms: map(len, encodings(terms)),
        )

    @classmethod
    def from_tokens(cls, ids: Mapping[str, int], size: int, blank: int) -> Self:
        """Tokens in which `▁` is a space. They can be read, but say nothing of how to spell."""
        pieces = _pieces(ids, size, [blank], byte_level=False)
        fold = _only_case(pieces)
        return cls(_lowered(pieces) if fold else pieces, None, cased=not fold)

    @classmethod
    def from_characters(cls, ids: Mapping[str, int], size: int, blank: int, space: str) -> Self:
        """A CTC vocabulary of single characters, in which `space` parts the words."""
        tokens = {" " if token == space else token: number for token, number in ids.items()}
        read = cls.from_tokens(tokens, size, blank)
        numbers = {piece.decode(): number for number, piece in enumerate(read.pieces)}

        def encode(terms: Sequence[str]) -> list[list[int]]:
            texts = terms if read.cased else map(str.lower, terms)
            return [[numbers.get(char, blank) for char in text] for text in texts]

        return read.spelling_with(encode)

    def spelling_with(self, encode: Encoder) -> Self:
        return type(self)(self.pieces, encode, self.cased)

    @property
    def can_spell(self) -> bool:
        return self._encode is not None

    def spell(self, terms: Sequence[str]) -> list[Sequence[int]]:
        """Each term's tokens, or none if it needs one that is unknown, blank or out of range."""
        return self._spell(terms, tuple)

    def count(self, terms: Sequence[str]) -> list[int]:
        """The length of each spelling, without the cost of keeping 10,000 of them."""
        # If the model can write each character, no term's tokens need a look.
        if self._measure and all(self.spell(list(set("".join(terms)) - {" "}))):
            return list(self._measure(terms))
        return self._spell(terms, len)

    def _spell(self, terms: Sequence[str], keep: Callable[[Sequence[int]], T]) -> list[T]:
        if self._encode is None:
            raise CapabilityNotSupported(
                "This model has no tokenizer, so it cannot take keyterms.", "keyterms"
            )
        writable = self._writing.issuperset
        kept = [keep(tokens if writable(tokens) else ()) for tokens in self._encode(terms)]
        if len(kept) != len(terms):
            raise InvalidKeyterms(
                f"encode_terms gave {len(kept)} spellings for {len(terms)} terms.", "keyterms"
            )
        return kept

    def show(self, tokens: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.pieces[token].decode(errors="backslashreplace") for token in tokens)


def _pieces(
    ids: Mapping[str, int], size: int, silent: Collection[int], byte_level: bool
) -> list[bytes]:
    pieces = [b""] * size
    for token, number in ids.items():
        if number >= size or number in silent:
            continue
        if byte := _BYTE_TOKEN.fullmatch(token):
            pieces[number] = bytes.fromhex(byte[1])
        elif CONTROL_TOKEN.fullmatch(token):
            continue
        elif byte_level:
            pieces[number] = token.translate(_TO_LATIN1).encode("latin-1", "ignore")
        else:
            pieces[number] = token.replace("▁", " ").encode()
    return pieces


def _only_case(pieces: Sequence[bytes]) -> Callable[[str], str] | None:
    """What puts text in the model's case, if it has only one."""
    text = b" ".join(pieces).decode(errors="ignore")
    return str.upper if text.isupper() else str.lower if text.islower() else None


def _lowered(pieces: Sequence[bytes]) -> list[bytes]:
    keep = "surrogateescape"
    return [piece.decode(errors=keep).lower().encode(errors=keep) for piece in pieces]
