"""A request's terms, from all their sources, compiled for one model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.biasing.alphabet import Alphabet
from earmark.biasing.forms import Form, Forms
from earmark.biasing.graph import ContextGraph
from earmark.biasing.lexicon import Everyday
from earmark.biasing.passage import Passage
from earmark.biasing.sound import SoundIndex
from earmark.biasing.terms import Terms, spell_nearest
from earmark.biasing.text import key_of, keys_of
from earmark.errors import InvalidKeyterms
from earmark.options import DEFAULT_CONTEXT_TERMS, Entry, Options, text_of
from earmark.results import FormPreview, KeytermSummary, Source, TermPreview


@dataclass(frozen=True)
class Tuning:
    """A model's defaults for a request with terms."""

    boost: float
    """The weight for 100 terms."""
    decay: float
    """What each tenfold takes off, from 30 terms up: each is a chance of a false alarm."""
    beam_size: int
    ramp_share: float = 0.55
    """A ramp pays nearly twice as much for a typical term, so its weight is this share."""

    def default_boost(self, count: int, ramp: bool) -> float:
        boost = self.boost - self.decay * math.log10(max(count, 30) / 100)
        return round(boost * (self.ramp_share if ramp else 1), 2)


class Bias:
    """Validated once, then shared by every search of the request. `graph` is None with no term."""

    def __init__(
        self,
        options: Options,
        vocabulary: Sequence[Entry],
        alphabet: Alphabet,
        languages: Sequence[str],
        tuning: Tuning,
        known: Passage | None = None,
    ) -> None:
        """`known` is an earlier list's passage: a swap need not read the same book again."""
        passage = Passage(options.context, tuple(languages))
        self.passage = known if known and known == passage else passage
        self.mode = options.biasing
        self._options = options
        named = self._named = Terms((*options.keyterms, *vocabulary), alphabet)
        if self.mode == "prompt" and named.weights:
            raise InvalidKeyterms(
                f"The prompt mode takes no weights, but {next(iter(named.weights))!r} has one.",
                "keyterms",
            )
        if not options.skip_invalid_keyterms:
            named.require_valid()
        found = self._found = Terms(_passage_terms(options, named, self.passage), alphabet)

        count, ramp = len(named.texts) + len(found.texts), self.mode == "ramp"
        boost = options.keyterm_boost
        boost = tuning.default_boost(count, ramp) if boost is None else boost
        self.summary = KeytermSummary(
            count=count, boost=boost, from_context=tuple(found.texts), skipped=named.skipped
        )
        forms = Forms()
        named.add_forms(forms, boost)
        found.add_forms(forms, boost)
        self.graph = ContextGraph(forms, alphabet, Everyday(languages), ramp) if forms else None
        self.sounds = SoundIndex(forms, languages) if forms else None
        prompted = self.mode == "prompt" and forms
        self.prompt: tuple[str, ...] = (*named.texts, *found.texts) if prompted else ()

    def preview(self) -> tuple[TermPreview, ...]:
        own = set(map(text_of, self._options.keyterms))
        forms = self._preview_forms()

        def source(text: str) -> Source:
            return "keyterms" if text in own else "vocabulary"

        installed = [
            TermPreview(
                text=text,
                source="context" if terms is self._found else source(text),
                weight=terms.weight(text, self.summary.boost),
                tokens=forms[text][0].tokens if text in forms else (),
                forms=tuple(forms.get(text, ())),
            )
            for terms in (self._named, self._found)
            for text in terms.texts
        ]
        refused = [
            TermPreview(text=skipped.term, source=source(text), refused=skipped.reason)
            for text, skipped in zip(self._named.refused, self._named.skipped, strict=True)
        ]
        return (*installed, *refused)

    def _preview_forms(self) -> dict[str, list[FormPreview]]:
        if not (graph := self.graph):
            return {}

        def own_spelling_first(form: Form) -> bool:
            return form.text != form.term

        forms = sorted(graph.forms, key=own_spelling_first)
        spellings = spell_nearest([form.text for form in forms], graph.alphabet)
        previews: dict[str, list[FormPreview]] = {}
        for form, tokens in zip(forms, spellings, strict=True):
            any_case = form.accepts(form.text.lower(), graph.everyday, graph.alphabet.cased)
            preview = FormPreview(
                text=form.text,
                match=form.match,
                tokens=graph.alphabet.show(tokens),
                reward=0.0 if self.prompt else form.worth(graph.ramp),
                case_sensitive=form.text.lower() in graph.everyday and not any_case,
            )
            previews.setdefault(form.term, []).append(preview)
        return previews


def _passage_terms(options: Options, named: Terms, passage: Passage) -> list[str]:
    if not options.context.strip():
        return []
    taken = set(keys_of(named.texts))
    words = [word for word in passage.rare_words if key_of(word) not in taken]
    cap = options.context_max_terms or DEFAULT_CONTEXT_TERMS
    chosen: list[str] = []
    # Words that the model cannot spell leave their places to the next, a batch at a time.
    for first in range(0, len(words), 200):
        chosen += Terms(
            [word for word in words[first : first + 200] if len(word) <= 64], named.alphabet
        ).texts
        if len(chosen) >= cap:
            break
    return chosen[:cap]
