"""The context graph: an Aho-Corasick automaton over folded text, built only where it is walked.

Walking characters instead of token ids finds a term in every segmentation and casing, gives
whole-word matches, and serves every tokenizer alike.
"""

import codecs
import copy
import operator
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from earmark.biasing.alphabet import Alphabet
from earmark.biasing.forms import Form, Forms, joints
from earmark.biasing.lexicon import Everyday
from earmark.biasing.text import Kind, key_of, kind_of
from earmark.results import MatchKind


class Match(NamedTuple):
    """A term found at `text[start:end]`."""

    term: str
    start: int
    end: int
    match: MatchKind
    reward: float


class _Partial(NamedTuple):
    """The beginning of some form, heard since a word boundary."""

    prefix: str
    heard: str
    credit: float


class _Completion(NamedTuple):
    form: Form
    heard: str
    reward: float


class _Position(NamedTuple):
    """What matters about the text so far. The partials are its live suffixes, longest first."""

    partials: tuple[_Partial, ...] = ()
    last: Kind = Kind.GAP
    # Completed at an apostrophe, and waiting to see that it is not the one in "don't".
    held: tuple[_Completion, ...] = ()


class ContextGraph:
    """Immutable in meaning, and shared between threads: it only remembers what it worked out."""

    def __init__(
        self, forms: Forms, alphabet: Alphabet, everyday: Everyday, ramp: bool = False
    ) -> None:
        self.forms = forms
        self.alphabet, self.everyday, self.ramp = alphabet, everyday, ramp
        self._by_key = sorted(range(len(forms)), key=forms.keys.__getitem__)
        self._keys = [forms.keys[at] for at in self._by_key]
        worths = map(operator.mul, forms.weights, forms.tokens)
        self._worth_a_letter = list(map(operator.truediv, worths, map(len, forms.keys)))
        self._credits: dict[tuple[str, bool], float] = {}
        self._muted: frozenset[str] = frozenset()
        self.heaviest = max(forms.weights)

    def without(self, terms: frozenset[str]) -> "ContextGraph":
        if not terms:
            return self
        narrowed = copy.copy(self)
        narrowed._muted, narrowed._credits = terms, {}
        return narrowed

    def walk(self) -> "Walk":
        return Walk(self)

    def find(self, text: str) -> list[Match]:
        """Every completed term. The rewards add up to the bonus that a search keeps."""
        position, matches = _Position(), []
        for at, char in enumerate(text + "\n"):
            held = position.held
            position, completed = self._read(position, char)
            for completion in completed:
                form, heard, reward = completion
                end = at - (completion in held)
                matches.append(Match(form.term, end - len(heard), end, form.match, reward))
        return matches

    def _read(self, position: _Position, char: str) -> tuple[_Position, tuple[_Completion, ...]]:
        partials, last, held = position
        kind = kind_of(char)
        boundary = kind is not Kind.LETTER or last is not Kind.LETTER
        letters = key_of(char)
        completed, held = (() if letters == "t" else held), ()
        if boundary and partials and last is not Kind.GAP:
            # An apostrophe with a letter after it is inside a word: "it'" is not in "it's".
            inside = kind is Kind.LETTER and partials[0].prefix.endswith("'")
            ended = () if inside else self._complete(partials)
            if letters == "'" and partials[0].prefix.endswith("n"):
                held = ended
            else:
                completed += ended
        if boundary and letters:
            partials += (_Partial("", "", 0.0),)
        following = tuple(
            _Partial(prefix + letters, heard + char, credit)
            for prefix, heard, _ in partials
            if (credit := self._credit(prefix + letters, kind is Kind.GAP))
        )
        return _Position(following, kind, held), completed

    def _starting(self, prefix: str, upto: str = "\U0010ffff") -> list[int]:
        """The places in `forms` of those whose keys begin so."""
        first = bisect_left(self._keys, prefix)
        places = self._by_key[first : bisect_left(self._keys, prefix + upto, first)]
        muted = self._muted
        return [at for at in places if self.forms[at].term not in muted] if muted else places

    def _credit(self, prefix: str, at_gap: bool) -> float:
        """The most that any form may borrow for this much of its key; 0 if none goes this way."""
        credit = self._credits.get((prefix, at_gap))
        if credit is None:
            forms, places = self.forms, self._starting(prefix)
            if not places:
                return 0.0  # Not remembered: there is no end to what is not a term.
            if at_gap:
                places = [at for at in places if len(prefix) in joints(forms.texts[at])]
            credit = 0.0
            if places:
                best = forms[max(places, key=self._worth_a_letter.__getitem__)]
                credit = best.worth(self.ramp, len(prefix) / len(best.key))
            self._credits[prefix, at_gap] = credit
        return credit

    def _complete(self, partials: Sequence[_Partial]) -> tuple[_Completion, ...]:
        """Of the terms that end here the best earns, and the longest is kept for its spelling."""
        ended = [
            _Completion(form, heard, form.worth(self.ramp))
            for prefix, heard, _ in partials
            for form in map(self.forms.__getitem__, self._starting(prefix, upto="\0"))
            if form.accepts(heard, self.everyday, self.alphabet.cased)
        ]
        if len(ended) < 2:
            return tuple(ended)
        reward = max(each.reward for each in ended)
        longest = max(ended, key=lambda each: (len(each.heard), each.heard == each.form.text))
        earner = max(ended, key=lambda each: each.reward)
        if len(earner.heard) == len(longest.heard):
            # Of Muller and Müller, the one that was heard is written, whichever earns.
            exact = longest.heard == longest.form.text
            return ((longest if exact else earner)._replace(reward=reward),)
        return earner, longest._replace(reward=0.0)


Move = tuple[float, "State"]


class State:
    """Where one hypothesis stands. It moves only on an accepted, non-blank token."""

    __slots__ = ("by_byte", "by_token", "credit", "position", "unfinished")

    def __init__(self, position: _Position, unfinished: bytes) -> None:
        self.position = position
        self.unfinished = unfinished  # The first bytes of a character.
        credits = [each.credit for each in position.partials]
        self.credit = max([0.0, *credits, *(each.reward for each in position.held)])
        self.by_byte: dict[int, Move] = {}
        self.by_token: dict[int, Move] = {}


class Walk:
    """One search's way through a graph. Along any path, the gains sum to the rewards earned."""

    def __init__(self, graph: ContextGraph) -> None:
        self._graph = graph
        self.start = State(_Position(), b"")
        self._states = {(_Position(), b""): self.start}

    def step(self, state: State, token: int) -> Move:
        """The token's gain (rewards, and credit lent or repaid), and the state after it."""
        move = state.by_token.get(token)
        if move is None:
            move = state.by_token[token] = self._follow(state, self._graph.alphabet.pieces[token])
        return move

    def finish(self, state: State) -> float:
        """The last gain: ending completes a whole term and repays all other credit."""
        gain, end = self._follow(state, b"\n")
        return gain - end.credit

    def _follow(self, start: State, piece: bytes) -> Move:
        state, earned = start, 0.0
        for byte in piece:
            reward, state = state.by_byte.get(byte) or self._extend(state, byte)
            earned += reward
        return earned + state.credit - start.credit, state

    def _extend(self, state: State, byte: int) -> Move:
        data = state.unfinished + bytes([byte])
        char, used = codecs.utf_8_decode(data, "ignore", False)
        position, completed = (
            self._graph._read(state.position, char) if char else (state.position, ())
        )
        identity = position, data[used:]
        following = self._states.get(identity) or self._states.setdefault(
            identity, State(*identity)
        )
        move = state.by_byte[byte] = sum([each.reward for each in completed]), following
        return move
