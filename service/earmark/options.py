"""What a caller may ask for. The names are the same on every interface."""

import re
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    WrapValidator,
    model_validator,
)

from earmark.errors import EarmarkError, InvalidKeyterms, InvalidRequest

MAX_WEIGHT = 20.0
MAX_TERMS = 10_000
MAX_TERM_CHARACTERS = 1_024
MAX_TERM_TOKENS = 256
MAX_LIST_CHARACTERS = 262_144
MAX_BEAM_SIZE = 32
DEFAULT_CONTEXT_TERMS = 200

Mode = Literal["fusion", "ramp", "prompt"]
Boost = Annotated[float, Field(ge=0, le=MAX_WEIGHT, allow_inf_nan=False)]
TermCap = Annotated[int, Field(ge=0, le=MAX_TERMS)]


class Input(BaseModel):
    """Something that a caller wrote: unknown names are refused, so a slip cannot go unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _one_unknown_name_is_enough(cls, values: Any) -> Any:
        """pydantic would build an error for each of any number of them."""
        many = isinstance(values, dict) and len(values) > 100
        return dict(islice(values.items(), 100)) if many else values

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise refusal(error.errors()[0]) from None


def refusal(problem: Mapping[str, Any], skip: int = 0) -> EarmarkError:
    """Our error for a problem that pydantic found, less `skip` levels of its path."""
    path = [str(part)[:80] for part in problem["loc"][skip:] if part not in ("<text>", "<object>")]
    param, where = (path[0] if path else None), ".".join(path) or "The input"
    kind = InvalidKeyterms if param == "keyterms" else InvalidRequest
    if problem["type"] == "extra_forbidden":
        return kind(f"Unknown option {where!r}.", param)
    return kind(f"{where}: {problem['msg'][:300]}.", param)


class Keyterm(Input):
    text: str
    """The term, spelt as it should be written."""
    weight: Annotated[float, Field(strict=True)] | None = None
    """Nats added per token: above 0, at most 20. Default: `keyterm_boost`."""
    sounds_like: Annotated[tuple[str, ...], Field(fail_fast=True)] = ()
    """How the term is said, in ordinary spelling."""


Entry = str | Keyterm
_TaggedEntry = Annotated[
    Annotated[str, Tag("<text>")] | Annotated[Keyterm, Tag("<object>")],
    Discriminator(lambda entry: "<text>" if isinstance(entry, str) else "<object>"),
]


def _plain_at_once(entries: Any, validate: Callable[[Any], Any]) -> Any:
    """Most lists are all strings, and need no look at each."""
    plain = isinstance(entries, list | tuple) and set(map(type, entries)) <= {str}
    return tuple(entries) if plain else validate(entries)


Entries = Annotated[tuple[_TaggedEntry, ...], Field(fail_fast=True), WrapValidator(_plain_at_once)]


class Options(Input):
    model: str | None = None
    """A loaded model. Default: the first."""
    language: str | None = None
    """The language spoken, such as `en` or `en-US`."""
    keyterms: Entries = ()
    """The names and jargon to expect."""
    keyterm_boost: Boost | None = None
    """The weight of terms that give none. Default: tuned per model and list size."""
    context: str = ""
    """A passage whose rare words become terms."""
    context_max_terms: TermCap = DEFAULT_CONTEXT_TERMS
    """The most terms to take from the passage; 0 means 200."""
    vocabulary: Annotated[tuple[str, ...], Field(fail_fast=True)] = ()
    """Names of lists in the server's vocabulary folder."""
    biasing: Mode = "fusion"
    """How terms reach the model."""
    skip_invalid_keyterms: bool = False
    """Install the valid terms and report the others, instead of refusing the list."""
    beam_size: Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)] | None = None
    """1 is greedy, the default with no terms. With terms the default is tuned per model."""
    endpointing_ms: Annotated[int, Field(ge=100, le=10_000)] = 500
    """The silence that ends a segment."""


def text_of(entry: Entry) -> str:
    return (entry if isinstance(entry, str) else entry.text).strip()


def language_code(tag: str) -> str:
    """`en` for en, en-US or EN_gb."""
    if not (parsed := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z0-9]{1,8})*", tag.lower())):
        raise InvalidRequest(f"{tag[:40]!r} is not a language tag such as en or en-US.", "language")
    return parsed[1]
