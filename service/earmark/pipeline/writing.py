"""From decoded tokens to a segment's text, timed words and hits."""

from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Bias
from earmark.biasing.graph import Match
from earmark.biasing.spelling import respell
from earmark.biasing.text import WORD
from earmark.pipeline.heard import Heard
from earmark.pipeline.hearing import Recognition
from earmark.results import KeytermHit, Segment, Word


def write_segment(
    result: Recognition, bias: Bias, alphabet: Alphabet, id: int, start: float, end: float
) -> Segment:
    heard = Heard(result.hypothesis.tokens, alphabet, start, end)
    matches = _matches(heard, bias, result.muted)
    keep = bias.graph.everyday if bias.graph and not alphabet.cased else None
    text, spans = respell(heard.text, matches, keep)
    words = [
        Word(
            text=word[0],
            **heard.evidence(spans[word.start()][0], spans[word.end() - 1][1])._asdict(),
        )
        for word in WORD.finditer(text)
    ]
    hits = [
        KeytermHit(
            term=term,
            heard=heard.text[first:last],
            match=match,
            reward=0.0 if bias.prompt else reward,
            **heard.evidence(first, last)._asdict(),
        )
        for term, first, last, match, reward in matches
    ]
    return Segment(
        id=id,
        start=round(start, 3),
        end=round(end, 3),
        text=" ".join(text.split()),
        acoustic_score=result.hypothesis.acoustic_score,
        completion_reward=sum(hit.reward for hit in hits),
        words=tuple(words),
        keyterm_hits=tuple(hits),
        language=result.language,
    )


def _matches(heard: Heard, bias: Bias, muted: frozenset[str]) -> list[Match]:
    if not bias.graph or not bias.sounds:
        return []
    spelt = bias.graph.without(muted).find(heard.text)
    if muted:
        spelt += [m._replace(reward=0.0) for m in bias.graph.find(heard.text) if m.term in muted]
    sounded = bias.sounds.find(heard.text, spelt, heard.confidence)
    return sorted(spelt + sounded, key=lambda match: (match.start, match.end))
