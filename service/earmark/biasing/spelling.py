"""Writing each hit as the user spelt it."""

from collections.abc import Iterable

from earmark.biasing.graph import Match
from earmark.biasing.lexicon import Everyday
from earmark.biasing.text import core_of


def respell(
    text: str, matches: Iterable[Match], keep: Everyday | None = None
) -> tuple[str, list[tuple[int, int]]]:
    """The new text, and for each of its characters the span of the old text that it stands for.

    `keep` is for models that write no case: they cannot tell "Will" from "will", so it stays.
    """
    chosen: list[Match] = []
    for match in sorted(matches, key=lambda each: (each.start - each.end, each.start)):
        if all(match.end <= other.start or other.end <= match.start for other in chosen):
            chosen.append(match)
    chars, spans = list(text), [(at, at + 1) for at in range(len(text))]
    for term, start, end, *_ in sorted(chosen, key=lambda each: -each.start):
        heard = text[start:end]
        if keep is not None and heard == term.lower() and heard in keep:
            continue
        # The punctuation at a term's ends (Inc., .NET) may already be in the text.
        before, core, after = term.partition(core_of(term) or term)
        before = "" if text.endswith(before, 0, start) else before
        written = before + core + ("" if text.startswith(after, end) else after)
        chars[start:end] = written
        spans[start:end] = _stretch(written, heard, start)
    return "".join(chars), spans


def _stretch(written: str, heard: str, start: int) -> list[tuple[int, int]]:
    """Spread the written characters over the heard ones, word for word if they are as many."""
    new, old = written.split(" "), heard.split(" ")
    if len(new) != len(old) or not all(old):
        new, old = [written], [heard]
    spans = []
    for word, source in zip(new, old, strict=True):
        edges = [start + len(source) * at / max(len(word), 1) for at in range(len(word) + 1)]
        spans += [
            (int(edges[at]), max(int(edges[at + 1]), int(edges[at]) + 1)) for at in range(len(word))
        ]
        start += len(source) + 1
        spans.append((start - 1, start))
    return spans[:-1]
