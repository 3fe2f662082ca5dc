"""NVIDIA's Parakeet TDT."""

from pathlib import Path

import numpy as np

from earmark.audio import RATE
from earmark.audio.features import HOP, power_spectrum
from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Tuning
from earmark.graphs.runtime import Network
from earmark.models.base import Decoding, Family, Model, Query, Setup, read_json
from earmark.models.parakeet.graphs import FFT_SIZE, build
from earmark.results import Capabilities
from earmark.search.transducer import search_transducer

_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
_WINDOW = np.pad(np.hanning(400), (FFT_SIZE - 400) // 2).astype(np.float32)
_PREEMPHASIS = 0.97


class Parakeet(Model):
    languages = tuple(_LANGUAGES.split())
    capabilities = Capabilities()
    tuning = Tuning(boost=4.0, decay=1.0, beam_size=8)
    runs_on = skips = True

    def __init__(self, folder: Path, setup: Setup) -> None:
        config = read_json(folder / "config.json")
        self.blank: int = config["blank_token_id"]
        self.durations: tuple[int, ...] = tuple(config["durations"])
        self.max_symbols: int = config["max_symbols_per_step"]
        self.frame_seconds: float = config["encoder_config"]["subsampling_factor"] * HOP / RATE
        state_size = 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]
        self.start_state = np.zeros(state_size, np.float32)
        self.alphabet = Alphabet.from_tokenizer(
            folder / "tokenizer.json", config["vocab_size"], silent=[self.blank]
        )
        self._encoder = Network(folder / "encoder.onnx", setup.threads)
        self._predictor = Network(folder / "predictor.onnx")
        self._joint = Network(folder / "joint.onnx")

    def encode(self, audio: np.ndarray) -> np.ndarray:
        padded = np.pad(audio, FFT_SIZE // 2)
        padded[FFT_SIZE // 2 + 1 : -FFT_SIZE // 2] -= _PREEMPHASIS * audio[:-1]
        return self._encoder(power_spectrum(padded, _WINDOW, len(audio) // HOP))[0]

    def decode(self, encoded: np.ndarray, query: Query) -> Decoding:
        return Decoding(
            search_transducer(
                self, encoded, query.graph, query.beam_size, first_token_only=query.first_token_only
            )
        )

    def predict(self, tokens: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
        return self._predictor(tokens, states)

    def join(self, frames: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
        return self._joint(frames, predictions)


PARAKEET = Family("parakeet", 4, ("tokenizer.json",), build, Parakeet)
