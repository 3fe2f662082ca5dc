"""Keyterm files: plain text, JSON, or a table with the columns term, weight and sounds_like."""

import csv
import io

from earmark.biasing.plain_text import parse_keyterms
from earmark.errors import InvalidKeyterms
from earmark.options import Entry, Keyterm

_PARAM = "keyterms_file"


def read_keyterms_file(data: bytes, name: str = "") -> list[Entry]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidKeyterms(
            f"The keyterms file is not UTF-8 (byte {error.start}). Save it as UTF-8.", _PARAM
        ) from None
    if not name.lower().endswith((".csv", ".tsv")):
        return parse_keyterms([text])
    rows = csv.reader(io.StringIO(text), delimiter="\t" if "\t" in text else ",")
    return [_entry(*row[:3]) for row in rows if any(row) and row[0] != "term"]


def _entry(term: str, weight: str = "", sounds_like: str = "") -> Keyterm:
    try:
        number = float(weight) if weight.strip() else None
    except ValueError:
        raise InvalidKeyterms(f"The weight of {term!r} is not a number.", _PARAM) from None
    return Keyterm(
        text=term, weight=number, sounds_like=tuple(filter(None, sounds_like.split("|")))
    )
