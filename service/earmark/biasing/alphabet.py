"""A model's tokens as text: what each one writes, and how the model would spell a term."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from earmark.errors import CapabilityNotSupported

# Takes terms, and gives the token ids of each as it would stand in the middle of a sentence.
Encoder = Callable[[Sequence[str]], Sequence[Sequence[int]]]

CONTROL_TOKEN = re.compile(r"<\|[^<>\n]*\|>|</?\w+>|\[(?:UNK|PAD|CLS|SEP|MASK)\]")

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level tokenizers write visible Latin-1 bytes as themselves, and the others from U+0100 up.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_TO_LATIN1 = dict(enumerate((byte for byte in range(256) if byte not in _VISIBLE), 0x100))


class Alphabet:
    """`pieces[id]` is the UTF-8 that a token writes: empty for blank, unknown and control tokens.

    `cased` is false for a model that writes one case only; give its pieces in lower case.
    """

    def __init__(self, pieces: Sequence[bytes], encode: Encoder | None, cased: bool = True) -> None:
        self.pieces = pieces
        self.cased = cased
        self._encode = encode
        self._writing = frozenset(token for token, piece in enumerate(pieces) if piece)

    @classmethod
    def from_tokenizer(cls, path: Path, size: int, silent: Collection[int] = ()) -> Self:
        """Read a SentencePiece-style or byte-level `tokenizer.json` for `size` model outputs."""
        editable = Tokenizer.from_file(path)
        byte_level = '"ByteLevel"' in json.dumps(json.loads(editable.to_str())["decoder"])
        tokenizer = editable.compile()
        pieces = [b""] * size
        for token, number in tokenizer.get_vocab().items():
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

        def encode(terms: Sequence[str]) -> list[list[int]]:
            texts = [" " + term for term in terms] if byte_level else list(terms)
            batch = tokenizer.encode_batch(
                texts, add_special_tokens=False, padding=None, truncation=None
            )
            return [encoding.ids for encoding in batch]

        return cls(pieces, encode)

    def spell(self, terms: Sequence[str]) -> list[Sequence[int]]:
        """Each term's tokens, or none if it needs one that is unknown, blank or out of range."""
        if self._encode is None:
            raise CapabilityNotSupported(
                "This model has no tokenizer, so it cannot take keyterms.", "keyterms"
            )
        writable = self._writing.issuperset
        return [tokens if writable(tokens) else () for tokens in self._encode(terms)]

    def show(self, tokens: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.pieces[token].decode(errors="backslashreplace") for token in tokens)
