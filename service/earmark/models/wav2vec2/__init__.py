"""wav2vec 2.0 with a CTC head over characters."""

import math
from pathlib import Path

import numpy as np

from earmark.audio import RATE
from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Tuning
from earmark.graphs.runtime import Network
from earmark.models.base import Decoding, Family, Model, Query, Setup, read_json
from earmark.models.wav2vec2.graphs import build
from earmark.results import Capabilities
from earmark.search.ctc import search_ctc


class Wav2Vec2(Model):
    languages: tuple[str, ...] = ()
    capabilities = Capabilities()
    tuning = Tuning(boost=2.0, decay=0.7, beam_size=8, ramp_share=0.4)

    def __init__(self, folder: Path, setup: Setup) -> None:
        config = read_json(folder / "config.json")
        self._blank: int = config["pad_token_id"]
        self._frame_seconds = math.prod(config["conv_stride"]) / RATE
        delimiter = read_json(folder / "tokenizer_config.json").get("word_delimiter_token", "|")
        self.alphabet = Alphabet.from_characters(
            read_json(folder / "vocab.json"), config["vocab_size"], self._blank, delimiter
        )
        self._encoder = Network(folder / "encoder.onnx", setup.threads)

    def encode(self, audio: np.ndarray) -> np.ndarray:
        logprobs: np.ndarray = self._encoder(audio[None])[0][0]
        return logprobs

    def decode(self, encoded: np.ndarray, query: Query) -> Decoding:
        return Decoding(
            search_ctc(encoded, self._blank, self._frame_seconds, query.graph, query.beam_size)
        )


WAV2VEC2 = Family("wav2vec2", 2, ("vocab.json", "tokenizer_config.json"), build, Wav2Vec2)
