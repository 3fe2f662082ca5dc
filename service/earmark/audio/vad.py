"""Silero VAD: the probability of speech in each 32 ms frame."""

from functools import cache
from pathlib import Path

import numpy as np

from earmark.graphs.runtime import Network

FRAME = 512
_CONTEXT = 64


@cache
def network() -> Network:
    return Network(Path(__file__).with_name("silero") / "vad-6.3.onnx")


class VoiceDetector:
    """One stream's state. It gives the same bits however the frames are grouped."""

    def __init__(self) -> None:
        self._context = np.zeros((1, _CONTEXT), np.float32)
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2

    def probabilities(self, frames: np.ndarray) -> list[float]:
        contexts = np.concatenate([self._context, frames[:, -_CONTEXT:]])
        self._context = contexts[-1:]
        speech, *self._state = network()(np.hstack([contexts[:-1], frames]), *self._state)
        return list(speech.tolist())
