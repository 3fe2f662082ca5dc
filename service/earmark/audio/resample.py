"""Decoded frames of any format to float32 at 16 kHz, the same however the frames were cut."""

from collections.abc import Iterable

import av
import numpy as np

from earmark.audio import RATE
from earmark.errors import InvalidAudio
from earmark.events import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE


class Resampler:
    """Blocks are [samples, channels], with the channels of the first frame."""

    def __init__(self, block: int | None = None) -> None:
        """`block` holds audio back until there are that many samples, which is cheaper."""
        self._block = block
        self._resampler: av.AudioResampler | None = None
        self._layout: av.AudioLayout | None = None
        self._source: tuple[str, str, int] | None = None

    @property
    def channels(self) -> int:
        return self._layout.nb_channels if self._layout else 0

    def convert(self, frames: Iterable[av.AudioFrame]) -> list[np.ndarray]:
        blocks = []
        for frame in frames:
            source = frame.format.name, frame.layout.name, frame.sample_rate
            if source != self._source or self._resampler is None:
                # Joined recordings can change format on the way.
                _check(frame)
                blocks += self.flush()
                self._source, self._layout = source, self._layout or frame.layout
                self._resampler = av.AudioResampler("flt", self._layout, RATE, self._block)
            frame.pts = None
            blocks += map(_samples, self._resampler.resample(frame))
        return blocks

    def flush(self) -> list[np.ndarray]:
        resampler, self._resampler = self._resampler, None
        return [_samples(frame) for frame in resampler.resample(None)] if resampler else []


def _check(frame: av.AudioFrame) -> None:
    if (channels := frame.layout.nb_channels) > MAX_CHANNELS:
        raise InvalidAudio(f"The audio has {channels} channels; the limit is {MAX_CHANNELS}.")
    if not MIN_SAMPLE_RATE <= frame.sample_rate <= MAX_SAMPLE_RATE:
        raise InvalidAudio(
            f"The sample rate is {frame.sample_rate} Hz; "
            f"it must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}."
        )


def _samples(frame: av.AudioFrame) -> np.ndarray:
    return checked(frame.to_ndarray().reshape(frame.samples, -1))


def checked(samples: np.ndarray) -> np.ndarray:
    # Written so that NaN fails too. Float files may go past 1, some as far as 32768.
    if not (np.abs(samples) <= 1e6).all():
        raise InvalidAudio("The audio has samples that are not finite. Is its encoding right?")
    return samples
