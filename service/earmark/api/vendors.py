"""What the other vendors' protocols have in common."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from earmark.api.fields import gather
from earmark.api.service import Service
from earmark.errors import CapabilityNotSupported
from earmark.options import Entry, Options

_VENDOR_MODEL = re.compile(r"whisper-1|gpt-.*|(nova|enhanced|base)(-.*)?")


def split_fields(
    fields: Iterable[tuple[str, str]], lists: Iterable[str]
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The single values, and the vendor's repeatable fields, with or without `[]`."""
    repeated: dict[str, list[str]] = {name: [] for name in lists}
    single = []
    for name, value in fields:
        if (values := repeated.get(name.removesuffix("[]"))) is None:
            single.append((name, value))
        elif value.strip():
            values.append(value)
    return gather(single), repeated


def vendor_options(service: Service, values: dict[str, Any], terms: Sequence[Entry]) -> Options:
    """Our own options, which may stand beside the vendor's, with the vendor's terms added.

    Some clients send nothing but a model name, so that can be `VOCABULARY` or `MODEL:VOCABULARY`.
    """
    model, chosen = values.get("model", ""), ""
    if model not in service.models:
        model, _, chosen = model.partition(":")
    if model and model not in service.models:
        if model in service.vocabularies:
            model, chosen = "", f"{model},{chosen}"
        elif _VENDOR_MODEL.fullmatch(model):
            model = ""
    translated = {
        "model": model or None,
        "vocabulary": [*values["vocabulary"], *filter(None, chosen.split(","))],
        "keyterms": [*values["keyterms"], *terms],
    }
    return Options.parse(values | translated)


def not_offered(what: str, param: str) -> CapabilityNotSupported:
    return CapabilityNotSupported(f"Earmark does not offer {what}. Leave out `{param}`.", param)
