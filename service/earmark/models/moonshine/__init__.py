"""Moonshine and Moonshine Streaming. Both are encoded a segment at a time."""

import math
from pathlib import Path

import numpy as np

from earmark.audio import RATE
from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Tuning
from earmark.graphs.runtime import Network
from earmark.models.base import NOT_RUN, Family, Query, Setup, read_json
from earmark.models.decoder import Decoder
from earmark.models.generative import Encoded, Generative, Opening
from earmark.models.moonshine.graphs import build, frame_length
from earmark.results import Capabilities
from earmark.search.autoregressive import Vocabulary

# The makers' limit for scripts other than Latin, which a user's own checkpoint may write.
_TOKENS_PER_SECOND = 13


class Moonshine(Generative):
    languages: tuple[str, ...] = ()
    capabilities = Capabilities(word_times=False)
    tuning = Tuning(boost=2.0, decay=0.5, beam_size=5)

    def __init__(self, folder: Path, setup: Setup) -> None:
        config = read_json(folder / "config.json")
        self._frame = frame_length(config["encoder_config"]) if "encoder_config" in config else 1
        self._start: int = config.get("decoder_start_token_id") or config["bos_token_id"]
        self.alphabet = Alphabet.from_tokenizer(folder / "tokenizer.json", config["vocab_size"])
        ends = np.ravel(config["eos_token_id"]).tolist()
        self.vocabulary = Vocabulary(self.alphabet.pieces, ends)
        self.encoder = Network(folder / "encoder.onnx", setup.threads)
        self._decoder = Network(folder / "decoder.onnx", setup.threads)

    def encode(self, audio: np.ndarray) -> Encoded:
        # transformers hears a last, partial frame as a silent one.
        rest = len(audio) % self._frame
        frames = np.pad(audio[:-rest], (0, self._frame)) if rest else audio
        _, *memory = self.encoder(frames)
        return Encoded(audio, Decoder.start(self._decoder, memory).read([self._start]))

    def open(self, encoded: Encoded, query: Query) -> Opening:
        seconds = len(encoded.audio) / RATE + 0.5
        return Opening(encoded.decoder, math.ceil(_TOKENS_PER_SECOND * seconds))


MOONSHINE = Family("moonshine", 1, ("tokenizer.json",), build, Moonshine, NOT_RUN)
MOONSHINE_STREAMING = Family(
    "moonshine-streaming", 1, ("tokenizer.json",), build, Moonshine, NOT_RUN
)
