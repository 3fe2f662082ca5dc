"""What the pipeline needs from a model, and what the catalogue needs from a family."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from earmark.biasing.alphabet import Alphabet, Encoder
from earmark.biasing.bias import Tuning
from earmark.biasing.graph import ContextGraph
from earmark.errors import ModelLoadError
from earmark.graphs.builder import Precision
from earmark.graphs.checkpoint import Checkpoint
from earmark.results import Capabilities
from earmark.search import Hypothesis

MAX_SEGMENT_SECONDS = 30

NOT_RUN = "Checked on random weights only: it has not been run on the real weights."


@dataclass(frozen=True)
class Query:
    """How to search one encoded segment. The defaults are unbiased greedy decoding."""

    graph: ContextGraph | None = None
    beam_size: int = 1
    language: str | None = None
    prompt: tuple[str, ...] = ()
    """The terms of the `prompt` mode."""
    earlier_text: str = ""
    """What the same audio said before this segment; given in the `prompt` mode only."""
    first_token_only: bool = False
    """The caller asks only whether there is any text, so the search may stop at its first token."""


@dataclass(frozen=True)
class Decoding:
    hypothesis: Hypothesis
    language: str | None = None
    """What the model detected or was held to."""


class Model(Protocol):
    """Loaded once, holds no request's state, and is called from many threads."""

    alphabet: Alphabet
    languages: tuple[str, ...]
    capabilities: Capabilities
    tuning: Tuning
    runs_on: bool = False
    """Whether it tends to add words to a sentence that the segment leaves unfinished."""
    skips: bool = False
    """Whether it can pass over a stretch of speech that it would hear alone."""

    def encode(self, audio: np.ndarray) -> Any:
        """The part of the work that no term affects, for 0.1 to 30 s of 16 kHz float32 audio.

        A model that `runs_on` may be given a second more.
        """

    def decode(self, encoded: Any, query: Query) -> Decoding:
        """May be called many times for one encoding."""

    def check_prompt(self, terms: Sequence[str]) -> None:
        """Raise InvalidKeyterms if these do not fit. Asked only in the `prompt` mode."""
        return


@dataclass(frozen=True)
class Setup:
    """The operator's choices for a model that is being loaded."""

    threads: int = 1
    encode_terms: Encoder | None = None
    """Spells terms for a folder of ONNX graphs, in place of its tokenizer."""
    system_context: str = ""
    """Qwen3-ASR's system turn."""


@dataclass(frozen=True)
class Family:
    name: str
    version: int
    """Raised whenever the graphs that `build` writes change: it is part of the cache key."""
    files: tuple[str, ...]
    """The small files that a checkpoint must have. Every JSON file is kept beside the graphs."""
    build: Callable[[Checkpoint, dict[str, Any], Path, Precision], None] | None
    """Takes the weights and `config.json`, and writes graphs into a folder. None if it has them."""
    load: Callable[[Path, Setup], Model]
    note: str | None = None


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelLoadError(f"Cannot read {path}: {error}") from error
