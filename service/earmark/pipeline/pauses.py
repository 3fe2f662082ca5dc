"""Where a segment should end, judged from the detector's verdict on each frame and its loudness."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from earmark.audio import RATE
from earmark.audio.vad import FRAME

# A breath or a word's first sound stirs the detector before it is sure. A pause that ends in such
# doubt gets this much longer, but at most a fifth, since a needless cut robs both sides of context.
_STIRRED, _GRACE = 0.05, 3 * FRAME
# Distant voices keep the detector from ever hearing silence. They are a murmur if it is never sure
# of them, and they stay 20 dB under the speaker's peak, for this much longer than a pause.
_SURE, _FAINT, _MURMUR = 0.95, 0.1, RATE // 2
# The cut is then made in these frames of the murmur, past the speaker's last soft sound.
_JUST_AFTER = slice(4, 20)
_LULL_FRAMES = 7


class Frame(NamedTuple):
    start: int
    samples: np.ndarray
    speech: float
    loudness: float


class Endpoint:
    def __init__(self, endpointing_ms: int) -> None:
        self.samples = endpointing_ms * RATE // 1000
        self._grace = min(_GRACE, self.samples // 5)
        self._murmur_frames = (self.samples + _MURMUR) // FRAME

    def is_reached(self, pause: int, latest: Frame) -> bool:
        return pause >= self.samples + (self._grace if latest.speech >= _STIRRED else 0)

    def lull_in_murmur(self, frames: Sequence[Frame]) -> int | None:
        """Where to cut, if the speaker has stopped and only a murmur goes on."""
        if any(frame.speech >= _SURE for frame in islice(reversed(frames), self._murmur_frames)):
            return None
        recent = list(frames)[-self._murmur_frames :]
        return lull(recent[_JUST_AFTER]) if _peak(recent) < _FAINT * _peak(frames) else None


def lull(frames: Sequence[Frame]) -> int:
    """The sample in the middle of the quietest run of frames."""
    # The detector's doubt tells a pause between words from the hush inside a stop.
    cost = [frame.loudness * (0.5 + frame.speech) for frame in frames]
    runs = np.convolve(cost, np.hanning(_LULL_FRAMES + 2)[1:-1], "valid")
    return frames[int(runs.argmin()) + _LULL_FRAMES // 2].start + FRAME // 2


def _peak(frames: Sequence[Frame]) -> float:
    return max(frame.loudness for frame in frames)
