"""Alibaba's Qwen3-ASR: a language model that reads audio in a chat, and answers with its text."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from earmark.audio import RATE
from earmark.audio.features import whisper_power
from earmark.biasing.alphabet import CONTROL_TOKEN, Alphabet
from earmark.biasing.bias import Tuning
from earmark.errors import InvalidKeyterms, ModelLoadError
from earmark.graphs.runtime import Network
from earmark.models.base import NOT_RUN, Family, Query, Setup, read_json
from earmark.models.decoder import Decoder
from earmark.models.generative import Encoded, Generative, Opening
from earmark.models.qwen.graphs import SUBSAMPLING, build
from earmark.results import Capabilities
from earmark.search.autoregressive import Vocabulary

MAX_CONTEXT_TOKENS = 4096

_NAMES = (
    "ar:Arabic cs:Czech da:Danish de:German el:Greek en:English es:Spanish fa:Persian fi:Finnish "
    "fil:Filipino fr:French hi:Hindi hu:Hungarian id:Indonesian it:Italian ja:Japanese ko:Korean "
    "mk:Macedonian ms:Malay nl:Dutch pl:Polish pt:Portuguese ro:Romanian ru:Russian sv:Swedish "
    "th:Thai tr:Turkish vi:Vietnamese yue:Cantonese zh:Chinese"
)
_LANGUAGES = dict(pair.split(":") for pair in _NAMES.split())
_SHORTEST = RATE // 2
_TOKENS_PER_SECOND = 25


class Qwen(Generative):
    languages = tuple(_LANGUAGES)
    capabilities = Capabilities(
        biasing=("fusion", "ramp", "prompt"),
        word_times=False,
        language_hint=True,
        language_detection=True,
    )
    tuning = Tuning(boost=2.0, decay=0.5, beam_size=5)

    def __init__(self, folder: Path, setup: Setup) -> None:
        config = read_json(folder / "config.json")
        self._chunk: int = 2 * config["audio_config"]["n_window"]
        self._chunks_in_block: int = config["audio_config"]["n_window_infer"] // self._chunk
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self.alphabet = Alphabet.from_tokenizer(
            folder / "tokenizer.json", config["text_config"]["vocab_size"]
        )
        self.vocabulary = Vocabulary(self.alphabet.pieces, self._tokens("<|im_end|><|endoftext|>"))
        # The answer is "language English<asr_text>...", or "language None<asr_text>" for no speech.
        self._answers = {
            code: self._tokens(f" {name}<asr_text>")
            for code, name in [*_LANGUAGES.items(), (None, "None")]
        }
        self._context = setup.system_context
        if CONTROL_TOKEN.search(self._context):
            raise ModelLoadError("The system context must not hold control tokens.")
        if len(self._tokens(self._context)) > MAX_CONTEXT_TOKENS:
            raise ModelLoadError(f"The system context is over {MAX_CONTEXT_TOKENS:,} tokens long.")
        self.encoder = Network(folder / "encoder.onnx", setup.threads)
        self._decoder = Network(folder / "decoder.onnx", setup.threads)
        no_audio = np.zeros((1, config["text_config"]["hidden_size"]), np.float32)
        self._system_turn = self._read_system_turn(self._context, no_audio)

    def encode(self, audio: np.ndarray) -> Encoded:
        power = whisper_power(np.pad(audio, (0, max(_SHORTEST - len(audio), 0))))
        chunks, rest = divmod(len(power), self._chunk)
        per_chunk = math.ceil(self._chunk / SUBSAMPLING)
        count = chunks * per_chunk + math.ceil(rest / SUBSAMPLING)
        [states] = self.encoder(power, np.arange(count) // (per_chunk * self._chunks_in_block))
        return Encoded(audio, self._read_audio(self._system_turn.with_memory([states])))

    def open(self, encoded: Encoded, query: Query) -> Opening:
        # Detected without the terms, so they cannot sway it.
        language = query.language or self._detect(encoded.decoder)
        decoder = encoded.decoder
        if query.prompt:
            context = self._context_with(query.prompt)
            decoder = self._read_audio(self._read_system_turn(context, *decoder.memory))
        plausible = math.ceil(_TOKENS_PER_SECOND * (len(encoded.audio) / RATE + 0.5))
        return Opening(decoder.read(self._answers[language]), plausible, language)

    def doubts_speech(self, encoded: Encoded) -> bool:
        return self.opening(encoded, Query()).language is None

    def check_prompt(self, terms: Sequence[str]) -> None:
        count = len(self._tokens(self._context_with(terms)))
        if count > MAX_CONTEXT_TOKENS:
            raise InvalidKeyterms(
                f"The terms and the system context take {count:,} tokens, and the prompt holds "
                f"{MAX_CONTEXT_TOKENS:,}. Send fewer, or use the fusion mode.",
                "keyterms",
            )

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _context_with(self, terms: Sequence[str]) -> str:
        return "\n".join(filter(None, [self._context, ", ".join(terms)]))

    def _read_system_turn(self, context: str, states: np.ndarray) -> Decoder:
        turn = f"<|im_start|>system\n{context}<|im_end|>\n<|im_start|>user\n<|audio_start|>"
        return Decoder.start(self._decoder, [states]).read(self._tokens(turn))

    def _read_audio(self, decoder: Decoder) -> Decoder:
        after = self._tokens("<|audio_end|><|im_end|>\n<|im_start|>assistant\nlanguage")
        return decoder.read([*range(-len(decoder.memory[0]), 0), *after])

    def _detect(self, decoder: Decoder) -> str | None:
        """Greedy search among the answers that name a language."""
        left, depth = list(self._answers), 0
        while True:
            scores = decoder.logprobs[0]
            token = max((self._answers[code][depth] for code in left), key=scores.__getitem__)
            left = [code for code in left if self._answers[code][depth] == token]
            if len(left) == 1:
                return left[0]
            decoder, depth = decoder.read([token]), depth + 1


QWEN3_ASR = Family("qwen3-asr", 1, ("tokenizer.json",), build, Qwen, NOT_RUN)
