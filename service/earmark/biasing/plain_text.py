"""Keyterms as typed in a form field, a query or a flag: `Kubernetes,Ceph:2.5`, or JSON."""

import json
import re
from collections.abc import Iterable
from typing import Any

from earmark.errors import InvalidKeyterms
from earmark.options import Entry, Keyterm, Options

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|[-+]?inf(?:inity)?)"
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
    return [entry for value in values for entry in _parse(value.lstrip("\ufeff"))]


def _parse(value: str) -> list[Entry]:
    if value.lstrip().startswith(("[", "{")):
        return list(Options.parse({"keyterms": _json(value)}).keyterms)
    entries: list[Entry] = []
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
            digits = fraction[0].strip(", \t\r\n")
            raise InvalidKeyterms(
                f"'{text}:{weight},{digits}' is ambiguous. Write {text}:{weight}.{digits} for one "
                f'weight, or {text}:{weight},"{digits}" for two terms.',
                "keyterms",
            )
        entries.append(Keyterm(text=text, weight=float(weight)) if weight else text)
    return entries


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
