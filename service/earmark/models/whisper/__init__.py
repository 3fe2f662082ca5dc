"""OpenAI's Whisper, in any size."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark.audio import RATE
from earmark.audio.features import whisper_power
from earmark.biasing.alphabet import CONTROL_TOKEN, Alphabet
from earmark.biasing.bias import Tuning
from earmark.errors import InvalidKeyterms
from earmark.graphs.runtime import Network
from earmark.models.base import Family, Query, Setup, read_json
from earmark.models.decoder import Decoder
from earmark.models.generative import Encoded, Generative, Opening
from earmark.models.whisper.graphs import build
from earmark.models.whisper.timing import timed
from earmark.models.whisper.window import window
from earmark.results import Capabilities
from earmark.search import Hypothesis
from earmark.search.autoregressive import Generation, Vocabulary

_LANGUAGE_TOKEN = re.compile(r"<\|([a-z]{2,3})\|>")
_THINNING = {"int8": 8, "fp32": 1}
# Scripts that the tokenizer spells byte by byte take this many.
_TOKENS_PER_SECOND = 40
# The publisher's own test for text that was never spoken.
_NO_SPEECH = math.log(0.6)
_UNSURE = -1.0
# In nats: English is tried if it is this near the detected language, and must then win by this.
_RIVAL, _CLEARLY = 4.0, 3.0


class Whisper(Generative):
    tuning = Tuning(boost=3.0, decay=0.75, beam_size=5)

    def __init__(self, folder: Path, setup: Setup) -> None:
        config = read_json(folder / "config.json")
        generation = read_json(folder / "generation_config.json")
        added = read_json(folder / "tokenizer.json")["added_tokens"]
        special: dict[str, int] = {each["content"]: each["id"] for each in added}
        self._start, self._previous = special["<|startoftranscript|>"], special["<|startofprev|>"]
        self._no_speech = special.get("<|nospeech|>") or special["<|nocaptions|>"]
        self._task = [special["<|notimestamps|>"]]
        self._language_tokens: dict[str, int] = {}
        if multilingual := generation.get("is_multilingual", True):
            self._task.insert(0, special["<|transcribe|>"])
            self._language_tokens = {
                found[1]: token
                for name, token in special.items()
                if (found := _LANGUAGE_TOKEN.fullmatch(name))
            }
        self.languages = tuple(sorted(self._language_tokens)) or ("en",)
        self.alphabet = Alphabet.from_tokenizer(folder / "tokenizer.json", config["vocab_size"])
        self.vocabulary = Vocabulary(
            self.alphabet.pieces,
            [special["<|endoftext|>"]],
            generation.get("suppress_tokens") or (),
            generation.get("begin_suppress_tokens") or (),
        )
        self._positions: int = config["max_target_positions"]
        self._prompt_room = self._positions // 2 - 1
        self._thinning = _THINNING[read_json(folder / "built.json")["precision"]]
        self.encoder = Network(folder / "encoder.onnx", setup.threads)
        self._decoder = Network(folder / "decoder.onnx", setup.threads)
        self.capabilities = Capabilities(
            biasing=("fusion", "ramp", "prompt"),
            word_times="attention" in self._decoder.outputs,
            language_hint=multilingual,
            language_detection=multilingual,
        )

    def encode(self, audio: np.ndarray) -> Encoded:
        padded, sources, positions, log_counts = window(audio, self._thinning)
        _, *memory = self.encoder(whisper_power(padded), sources, positions, log_counts)
        decoder = Decoder.start(self._decoder, [log_counts, *memory])
        return Encoded(audio, decoder.read([self._start]))

    def open(self, encoded: Encoded, query: Query) -> Opening:
        decoder, tokens, language = encoded.decoder, self._task, None
        if known := self._language_tokens:
            language = query.language or self._detect(encoded)
            tokens = [known[language], *tokens]
        if query.prompt:
            decoder = Decoder.start(self._decoder, decoder.memory)
            tokens = [self._previous, *self._prompt(query), self._start, *tokens]
        decoder = decoder.read(tokens)
        plausible = math.ceil(_TOKENS_PER_SECOND * (len(encoded.audio) / RATE + 0.5))
        return Opening(decoder, min(plausible, self._positions - decoder.length), language)

    def _detect(self, encoded: Encoded) -> str:
        """Without the prompt, so that terms cannot sway it."""
        scores = {
            code: float(encoded.decoder.logprobs[0, token])
            for code, token in self._language_tokens.items()
        }
        best = max(scores, key=scores.__getitem__)
        if best == "en" or scores.get("en", -math.inf) < scores[best] - _RIVAL:
            return best

        # Short or accented English is often taken for another language, and then translated.
        def with_its_text(code: str) -> float:
            held = Query(language=code)
            generation = self.search(self.opening(encoded, held), held)
            finished = 0.0 if generation.complete else -math.inf
            return scores[code] + generation.hypothesis.acoustic_score + finished

        return "en" if with_its_text("en") > with_its_text(best) + _CLEARLY else best

    def _prompt(self, query: Query) -> list[int]:
        said = CONTROL_TOKEN.sub("", query.earlier_text).strip()
        terms, earlier = self.alphabet.spell([", ".join(query.prompt), said])
        room = self._prompt_room - len(terms) if said else 0
        return [*terms, *earlier[max(len(earlier) - room, 0) :]]

    def check_prompt(self, terms: Sequence[str]) -> None:
        count = len(self.alphabet.spell([", ".join(terms)])[0])
        if count > self._prompt_room:
            raise InvalidKeyterms(
                f"The terms take {count:,} tokens, and Whisper's prompt holds {self._prompt_room}. "
                "Send fewer, or use the fusion mode.",
                "keyterms",
            )

    def doubts_speech(self, encoded: Encoded) -> bool:
        return bool(encoded.decoder.logprobs[0, self._no_speech] > _NO_SPEECH)

    def is_invented(self, hypothesis: Hypothesis) -> bool:
        return hypothesis.acoustic_score / (len(hypothesis.tokens) + 1) < _UNSURE

    def timed(self, encoded: Encoded, generation: Generation) -> Hypothesis:
        hypothesis, attention, _ = generation
        if not attention:
            return hypothesis
        return hypothesis._replace(tokens=timed(hypothesis.tokens, attention, encoded.audio))


WHISPER = Family("whisper", 2, ("tokenizer.json", "generation_config.json"), build, Whisper)
