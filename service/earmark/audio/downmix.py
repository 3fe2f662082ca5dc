"""Several channels to one, deciding only from audio that has already been heard."""

import numpy as np


class Downmix:
    """The mean, but with channels in opposite phase turned over and silent ones left out."""

    def __init__(self, channels: int) -> None:
        # Each channel's energy, and its product with the first channel, so far.
        self._sums = np.zeros((1, 2, channels))
        self._weights = np.full(channels, 1 / channels, np.float32)

    def mix(self, frames: np.ndarray) -> np.ndarray:
        """[frames, samples, channels] to [frames, samples]."""
        if frames.shape[2] == 1 or not len(frames):
            return frames[..., 0]
        products = np.stack([frames * frames, frames * frames[..., :1]], axis=1)
        sums = np.concatenate([self._sums, products.sum(axis=2, dtype=np.float64)]).cumsum(axis=0)
        self._sums = sums[-1:]
        energy, agreement = sums[1:, 0], sums[1:, 1]
        audible = energy >= 1e-6 * energy.max(axis=1, keepdims=True)
        signs = np.where(agreement < -0.5 * np.sqrt(energy * energy[:, :1]), -1, 1)
        weights = (signs * audible / audible.sum(axis=1, keepdims=True)).astype(np.float32)
        self._weights = weights[-1]
        mixed: np.ndarray = (frames * weights[:, None]).sum(axis=2)
        return mixed

    def mix_rest(self, samples: np.ndarray) -> np.ndarray:
        """Less than a frame, mixed as the last frame was."""
        mixed: np.ndarray = (samples * self._weights).sum(axis=1)
        return mixed
