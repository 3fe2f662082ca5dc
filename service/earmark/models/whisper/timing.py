"""Token times, from where the alignment heads listened while each token was chosen."""

import itertools
from collections.abc import Sequence

import numpy as np

from earmark.audio import RATE
from earmark.models.whisper.window import FRAME
from earmark.search import Token

_QUIET = 0.02
# Longer than the silence inside a stop consonant.
_PAUSE_FRAMES = 8


def timed(
    tokens: Sequence[Token], attention: Sequence[np.ndarray], audio: np.ndarray
) -> tuple[Token, ...]:
    """`attention` is [heads, frames] for each token, and then for the end."""
    frames = len(audio) // FRAME
    edges = _first_frames(_affinity(np.array(attention)[:, :, :frames]))
    level = audio[: frames * FRAME].reshape(frames, FRAME).std(axis=1)
    loud = level > _QUIET * level.max()
    spans: list[list[int]] = []
    for start, end in itertools.pairwise(edges):
        # The path gives every frame to some token, but a pause belongs to none. It also turns a
        # little early, so a sound that a pause cuts off from the token is the last one's tail.
        runs = _runs(start + np.flatnonzero(loud[start:end])) or [[start, end]]
        longest = max(stop - first for first, stop in runs)
        own = [run for run in runs if 2 * (run[1] - run[0]) >= longest][-1]
        if spans and own is not runs[0] and runs[0][0] == spans[-1][1]:
            spans[-1][1] = runs[0][1]
        spans.append(own)
    return tuple(
        token._replace(start=start * FRAME / RATE, end=end * FRAME / RATE)
        for token, (start, end) in zip(tokens, spans, strict=True)
    )


def _runs(frames: np.ndarray) -> list[list[int]]:
    """The [start, end) of each stretch that pauses part these frames into."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > _PAUSE_FRAMES) + 1)
    return [[int(run[0]), int(run[-1]) + 1] for run in runs if len(run)]


def _affinity(attention: np.ndarray) -> np.ndarray:
    """[tokens, frames]: how much more each token listened to a frame than the others did."""
    attention = attention / (attention.sum(axis=2, keepdims=True) + 1e-20)
    standard = (attention - attention.mean(axis=0)) / (attention.std(axis=0) + 1e-20)
    affinity: np.ndarray = standard.mean(axis=1, dtype=np.float64)
    return affinity


def _first_frames(affinity: np.ndarray) -> list[int]:
    """Where each row begins on the best path that gives the frames to the rows in order."""
    sums = np.pad(affinity.cumsum(axis=1), [(0, 0), (1, 0)])
    best, entries = sums[0], []
    # A row gets a frame at least, where there are enough.
    least = int(affinity.shape[1] >= len(affinity))
    for row in sums[1:]:
        entries.append(best - row)
        reachable = np.maximum.accumulate(entries[-1])[: len(row) - least]
        best = row + np.concatenate([[-np.inf] * least, reachable])
    edges = [affinity.shape[1]]
    for entry in reversed(entries):
        edges.append(int(entry[: edges[-1] + 1 - least].argmax()))
    return [0, *edges[:0:-1]]
