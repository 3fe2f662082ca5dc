"""Small alphabets, and a scorer of whole texts that shares no logic with the context graph."""

import math

from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Bias, Tuning
from earmark.options import Options


def toy_alphabet(pieces, cased=True):
    """Token 0 is the unknown token. Terms are spelt by the longest piece that fits."""
    pieces = [b"", *(piece if isinstance(piece, bytes) else piece.encode() for piece in pieces)]
    longest_first = sorted(range(1, len(pieces)), key=lambda token: -len(pieces[token]))

    def spell(term):
        rest, tokens = (" " + (term if cased else term.lower())).encode(), []
        while rest:
            tokens.append(next((t for t in longest_first if rest.startswith(pieces[t])), 0))
            rest = rest[len(pieces[tokens[-1]]) or 1 :]
        return tokens

    return Alphabet(pieces, lambda terms: [spell(term) for term in terms], cased)


BYTES = toy_alphabet([bytes([byte]) for byte in range(256)])


def bias_of(keyterms=(), alphabet=BYTES, languages=("en",), **options):
    options = Options.parse({"keyterms": keyterms, **options})
    return Bias(options, (), alphabet, languages, Tuning(boost=2.0, decay=0.5, beam_size=4))


def brute_force_reward(text, terms, alphabet, ramp=False):
    """For lower-case terms of letters and single spaces, as (term, weight) pairs."""
    words, total = text.split(), 0.0
    for end in range(1, len(words) + 1):
        rewards = [0.0]
        for term, weight in terms:
            if any(_is_term(words[start:end], term.split()) for start in range(end)):
                depths = range(1, len(alphabet.spell([term])[0]) + 1)
                rewards.append(sum(weight * (1 + ramp * math.log(depth)) for depth in depths))
        total += max(rewards)
    return total


def _is_term(heard, parts):
    """A term's own spaces may be left out, but no others may be put in."""

    def ends(words):
        return {len("".join(words[:count])) for count in range(1, len(words) + 1)}

    return "".join(heard) == "".join(parts) and ends(heard) <= ends(parts)
