"""The user's own ONNX graphs for CTC, RNN-T or TDT, described by a manifest."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from earmark.audio import RATE
from earmark.biasing.alphabet import Alphabet
from earmark.biasing.bias import Tuning
from earmark.errors import EarmarkError, ModelLoadError
from earmark.graphs.runtime import Network
from earmark.models.base import Decoding, Family, Model, Query, Setup, read_json
from earmark.options import MAX_WEIGHT, Input
from earmark.results import Capabilities
from earmark.search.ctc import search_ctc
from earmark.search.transducer import search_transducer

MANIFEST = "earmark.json"

_DECAY_SHARE = 1 / 6


class Manifest(Input):
    type: Literal["ctc", "rnnt", "tdt"]
    blank: NonNegativeInt
    frame_seconds: PositiveFloat
    tokens: tuple[str, ...] = ()
    """What each id writes. Needed only where the folder has no tokenizer."""
    durations: tuple[NonNegativeInt, ...] = ()
    max_symbols: PositiveInt = 10
    languages: tuple[str, ...] = ()
    boost: Annotated[float, Field(gt=0, le=MAX_WEIGHT / 2)] = 1.5


class Exported(Model):
    def __init__(self, folder: Path, manifest: Manifest, setup: Setup) -> None:
        self.manifest, self.languages = manifest, manifest.languages
        self.blank, self.frame_seconds = manifest.blank, manifest.frame_seconds
        self.tuning = Tuning(manifest.boost, manifest.boost * _DECAY_SHARE, beam_size=8)
        self._encoder = _open(folder / "encoder.onnx", setup.threads)
        # A first run finds the vocabulary's size, and any graph that breaks the contract.
        size = self.count_tokens(self.encode(np.zeros(RATE, np.float32)))
        if self.blank >= size:
            raise ModelLoadError(f"The blank is {self.blank}, but the graphs score {size} tokens.")
        alphabet = self._alphabet(folder, size)
        self.alphabet = alphabet.spelling_with(own) if (own := setup.encode_terms) else alphabet
        spells = self.alphabet.can_spell
        self.capabilities = Capabilities() if spells else Capabilities(keyterms=False, biasing=())

    def _alphabet(self, folder: Path, size: int) -> Alphabet:
        if (path := folder / "tokenizer.json").exists():
            return Alphabet.from_tokenizer(path, size, [self.blank])
        if (path := folder / "vocab.json").exists():
            return Alphabet.from_characters(read_json(path), size, self.blank, "|")
        if len(tokens := self.manifest.tokens) != size:
            raise ModelLoadError(
                f"The graphs score {size} tokens, but {MANIFEST} lists {len(tokens)}, "
                "and the folder has no tokenizer.json or vocab.json."
            )
        return Alphabet.from_tokens(
            {token: id for id, token in enumerate(tokens)}, size, self.blank
        )

    def count_tokens(self, encoded: np.ndarray) -> int:
        return int(encoded.shape[1])

    def encode(self, audio: np.ndarray) -> np.ndarray:
        [frames] = self._encoder(audio[None])[0]
        return np.asarray(frames)


class ExportedCtc(Exported):
    def decode(self, encoded: np.ndarray, query: Query) -> Decoding:
        logprobs = _log_softmax(encoded)
        return Decoding(
            search_ctc(logprobs, self.blank, self.frame_seconds, query.graph, query.beam_size)
        )


class ExportedTransducer(Exported):
    skips = True

    def __init__(self, folder: Path, manifest: Manifest, setup: Setup) -> None:
        self.durations, self.max_symbols = manifest.durations, manifest.max_symbols
        self._predictor, self._joint = (
            _open(folder / "predictor.onnx"),
            _open(folder / "joint.onnx"),
        )
        self.start_state = np.zeros(self._predictor.session.get_inputs()[1].shape[1:], np.float32)
        super().__init__(folder, manifest, setup)

    def count_tokens(self, encoded: np.ndarray) -> int:
        # Two at once, as a beam asks.
        blanks, states = np.full(2, self.blank, np.int64), np.array([self.start_state] * 2)
        predictions, _ = self.predict(blanks, states)
        return int(self.join(encoded[[0, 0]], predictions)[0].shape[1])

    def decode(self, encoded: np.ndarray, query: Query) -> Decoding:
        glance = query.first_token_only
        return Decoding(
            search_transducer(self, encoded, query.graph, query.beam_size, first_token_only=glance)
        )

    def predict(self, tokens: np.ndarray, states: np.ndarray) -> list[np.ndarray]:
        return self._predictor(tokens, states)

    def join(self, frames: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
        logits = self._joint(frames, predictions)[0]
        parts = np.split(logits, [-len(self.durations)], axis=1) if self.durations else [logits]
        return [_log_softmax(part) for part in parts]


def _load(folder: Path, setup: Setup) -> Exported:
    try:
        manifest = Manifest.parse(read_json(folder / MANIFEST))
    except EarmarkError as error:
        raise ModelLoadError(f"{folder / MANIFEST}: {error.message}") from error
    if bool(manifest.durations) != (manifest.type == "tdt"):
        raise ModelLoadError(f"{folder / MANIFEST}: a tdt needs durations; no other type has them.")
    kind = ExportedCtc if manifest.type == "ctc" else ExportedTransducer
    return kind(folder, manifest, setup)


def _open(path: Path, threads: int = 1) -> Network:
    if not path.exists():
        raise ModelLoadError(f"{path.parent} lacks {path.name}.")
    return Network(path, threads)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


EXPORTED = Family("onnx", 0, (MANIFEST,), None, _load)
