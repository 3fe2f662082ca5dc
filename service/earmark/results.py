"""What comes back. Times are seconds from the start of the audio."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from earmark.options import Mode

MatchKind = Literal["spelling", "alias", "sound"]
Source = Literal["keyterms", "vocabulary", "context"]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


def omitted(default: Any) -> Any:
    """A field that is left out of the JSON while it has its default."""
    return Field(default, exclude_if=lambda value: value == default)


class Word(Result):
    text: str
    start: float | None
    """Null if the model cannot time words."""
    end: float | None
    confidence: float
    """The model's own probability of the word's tokens, with no bonus."""


class KeytermHit(Result):
    term: str
    heard: str
    """What the model wrote, before respelling."""
    match: MatchKind
    start: float | None
    end: float | None
    reward: float
    confidence: float


class Segment(Result):
    id: int
    start: float
    end: float
    text: str
    """Empty where there was a voice but the model heard no words."""
    acoustic_score: float
    """The model's natural-log probability of the decoded tokens, with no bonus."""
    completion_reward: float
    """The bonus that the search kept: the sum of the hits' rewards."""
    words: tuple[Word, ...]
    keyterm_hits: tuple[KeytermHit, ...]
    language: str | None = omitted(None)
    """What the model detected or was held to, if it deals in languages."""
    channel: int | None = omitted(None)
    """Present with `split_channels`."""


class SkippedTerm(Result):
    term: str
    reason: str


class KeytermSummary(Result):
    count: int
    boost: float
    """The weight of the terms that gave none."""
    from_context: tuple[str, ...] = ()
    skipped: tuple[SkippedTerm, ...] = omitted(())


class Transcript(Result):
    text: str
    model: str
    duration: float
    language: str | None
    """What the model detected or was held to; never a mere echo of the request."""
    language_applied: bool
    """Whether the language hint had any effect on the model."""
    acoustic_score: float
    completion_reward: float
    keyterms: KeytermSummary
    segments: tuple[Segment, ...]
    warning: str | None = omitted(None)
    """Present if the file is damaged or cut short: says where."""

    @classmethod
    def of(cls, segments: Iterable[Segment], **fields: Any) -> Self:
        ordered = tuple(segments)
        languages = [each.language for each in ordered if each.language and each.text]
        return cls(
            text=" ".join(each.text for each in ordered if each.text),
            language=max(dict.fromkeys(languages), key=languages.count, default=None),
            acoustic_score=sum(each.acoustic_score for each in ordered),
            completion_reward=sum(each.completion_reward for each in ordered),
            segments=ordered,
            **fields,
        )


class FormPreview(Result):
    text: str
    match: MatchKind
    tokens: tuple[str, ...]
    reward: float
    case_sensitive: bool
    """True for an everyday word with a capital, which matches only as it is written."""


class TermPreview(Result):
    text: str
    source: Source
    weight: float | None = None
    tokens: tuple[str, ...] = ()
    forms: tuple[FormPreview, ...] = ()
    """Each also matches in other case, accents, spacing and hyphenation."""
    refused: str | None = None


class Preview(Result):
    model: str
    keyterms: KeytermSummary
    terms: tuple[TermPreview, ...]


class Capabilities(Result):
    keyterms: bool = True
    biasing: tuple[Mode, ...] = ("fusion", "ramp")
    word_times: bool = True
    language_hint: bool = False
    language_detection: bool = False


class ModelCard(Result):
    id: str
    family: str
    precision: str
    languages: tuple[str, ...]
    """Empty if the model does not say."""
    capabilities: Capabilities
    note: str | None = omitted(None)
