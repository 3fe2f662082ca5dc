"""Whisper's 30 s window, without paying for all of its padding.

The model needs the padding: cut off, it repeats itself. But the padding's frames differ only in
position, so a sample of them is encoded, and attention counts each for as many as it stands for.
"""

from typing import NamedTuple

import numpy as np

from earmark.audio.features import HOP

FRAME = 2 * HOP
FRAMES = 1500

# The convolutions' output has settled this many frames after the audio.
_SETTLED = 6
# The frames next to the speech and at the window's end matter singly.
_AFTER_SPEECH = 32
_AT_THE_END = 8


class Window(NamedTuple):
    audio: np.ndarray
    sources: np.ndarray
    """For each kept frame, the frame of `audio` that has the same content."""
    positions: np.ndarray
    log_counts: np.ndarray


def window(audio: np.ndarray, thinning: int) -> Window:
    """Keeps one padding frame in `thinning`. At 1 the result is exactly the full window's."""
    heard = -(-len(audio) // FRAME)
    length = min(heard + _SETTLED, FRAMES)
    thin_to = FRAMES - _AT_THE_END
    thin_from = min(heard + _AFTER_SPEECH, thin_to)
    starts = np.r_[0:thin_from, thin_from:thin_to:thinning, thin_to:FRAMES]
    counts = np.diff(starts, append=FRAMES)
    positions = starts + counts // 2
    sources = np.minimum(positions, length - 2)
    sources[-1] = length - 1
    padded = np.pad(audio, (0, max(length * FRAME - len(audio), 0)))[: length * FRAME]
    return Window(padded, sources, positions, np.log(counts, dtype=np.float32))
