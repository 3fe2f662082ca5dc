"""A model together with one request's options: all that the pipeline needs for a segment."""

from collections.abc import Sequence
from dataclasses import replace

from earmark.audio import RATE
from earmark.biasing.bias import Bias
from earmark.biasing.passage import Passage
from earmark.errors import CapabilityNotSupported
from earmark.events import Final
from earmark.models.base import Model, Query
from earmark.options import Entry, Options, language_code
from earmark.pipeline.segmenter import Cut
from earmark.pipeline.utterance import Utterance
from earmark.pipeline.writing import write_segment


class Borrower:
    """Making one validates the options against the model. It never changes afterwards."""

    def __init__(
        self,
        model: Model,
        options: Options,
        vocabulary: Sequence[Entry] = (),
        passage: Passage | None = None,
    ) -> None:
        self.model, self.options, self.vocabulary = model, options, tuple(vocabulary)
        language = _language(options.language, model)
        languages = (language,) if language else model.languages or ("en",)
        has_terms = options.keyterms or vocabulary or options.context.strip()
        if has_terms and options.biasing not in model.capabilities.biasing:
            offered = ", ".join(model.capabilities.biasing)
            raise CapabilityNotSupported(
                f"This model has no {options.biasing!r} biasing; it has: {offered}."
                if offered
                else "This model has no tokenizer, so it cannot take keyterms.",
                "biasing" if offered else "keyterms",
            )
        self.bias = Bias(options, vocabulary, model.alphabet, languages, model.tuning, passage)
        if self.bias.prompt:
            model.check_prompt(self.bias.prompt)
        graph = None if self.bias.prompt else self.bias.graph
        tuned_beam = model.tuning.beam_size if graph else 1
        self.language_applied = bool(language and model.capabilities.language_hint)
        self._query = Query(
            graph=graph,
            beam_size=options.beam_size or tuned_beam,
            language=language if self.language_applied else None,
            prompt=self.bias.prompt,
        )

    def with_options(self, **changes: object) -> "Borrower":
        options = Options.parse(dict(self.options) | changes)
        return Borrower(self.model, options, self.vocabulary, self.bias.passage)

    def utterance(self, cut: Cut) -> Utterance:
        return Utterance(self.model, cut.audio, cut.speech)

    def recognize(
        self,
        cut: Cut,
        utterance: Utterance,
        id: int,
        *,
        offset: float = 0.0,
        revision: int = 0,
        earlier_text: str = "",
    ) -> Final:
        query = replace(self._query, earlier_text=earlier_text if self.bias.prompt else "")
        result = utterance.decode(query)
        start, end = offset + cut.start / RATE, offset + cut.end / RATE
        segment = write_segment(result, self.bias, self.model.alphabet, id, start, end)
        return Final(**dict(segment), revision=revision, audio_end=end, reason=cut.reason)


def _language(tag: str | None, model: Model) -> str | None:
    if not tag:
        return None
    code = language_code(tag)
    if model.languages and code not in model.languages:
        raise CapabilityNotSupported(
            f"This model lacks the language {tag[:40]!r}; it has: {', '.join(model.languages)}.",
            "language",
        )
    return code
