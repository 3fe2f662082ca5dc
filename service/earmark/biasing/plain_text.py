"""Keyterms as typed in a form field, a query or a flag: `Kubernetes,Ceph:2.5`, or JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from earmark.errors import InvalidKeyterms
from earmark.options import MAX_TERMS, Entry, Keyterm, Options

_MOST_ENTRIES = 10 * MAX_TERMS
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|[-+]?inf(?:inity)?)"
_ENTRY = re.compile(
    rf"""[^\S\r\n]*+(?:
        ["“](?P<quoted>(?:[^"”\r\n]|"")*+)["”] [ \t]*+ (?::[ \t]*(?P<weight>{_NUMBER}))? [ \t]*+
      | (?P<bare>[^,\r\n]*+)
    )(?:[,\r\n]|\Z)""",
    re.VERBOSE,
)
_WEIGHT = re.compile(_NUMBER)
_DECIMAL_COMMA = re.compile(r"\d+[ \t]*(?:[,\r\n]|\Z)")


def parse_keyterms(values: Iterable[str]) -> list[Entry]:
    """The entries of every value of a repeatable field."""
    return at_most_a_list(entry for value in values for entry in _parse(value.lstrip("\ufeff")))


def at_most_a_list(entries: Iterable[Entry]) -> list[Entry]:
    """Stops reading a list that is far too long. The exact limit applies after repeats are gone."""
    taken = list(islice(entries, _MOST_ENTRIES + 1))
    if len(taken) > _MOST_ENTRIES:
        raise InvalidKeyterms(
            f"More than {_MOST_ENTRIES:,} keyterms; the limit is {MAX_TERMS:,}.", "keyterms"
        )
    return taken


def _parse(value: str) -> Iterator[Entry]:
    if value.lstrip().startswith(("[", "{")):
        yield from Options.parse({"keyterms": _json(value)}).keyterms
        return
    for found in _ENTRY.finditer(value):
        if found["quoted"] is not None:
            text, weight = found["quoted"].replace('""', '"'), found["weight"]
        elif bare := found["bare"].strip():
            text, weight = _split_weight(bare)
        else:
            continue
        if (
            weight
            and weight.isdigit()
            and found[0].endswith(",")
            and (fraction := _DECIMAL_COMMA.match(value, found.end()))
        ):
            text, weight, digits = text[:60], weight[:20], fraction[0].strip(", \t\r\n")[:20]
            raise InvalidKeyterms(
                f"'{text}:{weight},{digits}' is ambiguous. Write {text}:{weight}.{digits} for one "
                f'weight, or {text}:{weight},"{digits}" for two terms.',
                "keyterms",
            )
        yield Keyterm(text=text, weight=float(weight)) if weight else text


def _split_weight(entry: str) -> tuple[str, str | None]:
    if entry.startswith(('"', "“")):
        raise InvalidKeyterms(
            f"The quotes in {entry[:60]!r} do not enclose the whole term. "
            'Close them, and write a quote inside a term as "".',
            "keyterms",
        )
    text, colon, weight = (part.strip() for part in entry.rpartition(":"))
    if not colon or not _WEIGHT.fullmatch(weight):
        return entry, None
    if text[-1:].isdigit():
        entry, text, weight = entry[:80], text[:60], weight[:20]
        raise InvalidKeyterms(
            f'{entry!r} is ambiguous. Write "{entry}" in double quotes for the whole term, '
            f'or "{text}":{weight} for a term with a weight.',
            "keyterms",
        )
    return text, weight


def _json(value: str) -> Any:
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise InvalidKeyterms(
            f"The keyterms begin like JSON but are not valid JSON: {error}. "
            "Put a term that begins with a bracket in double quotes.",
            "keyterms",
        ) from None
