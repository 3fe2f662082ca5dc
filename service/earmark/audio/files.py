"""Audio files, recognised by their content and decoded a block at a time."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from earmark.audio import RATE
from earmark.audio.damage import damage_warning
from earmark.audio.resample import checked
from earmark.audio.track import Track
from earmark.errors import InvalidAudio, TooLarge

# An array is float samples at 16 kHz: [samples] or [samples, channels].
AudioSource = str | os.PathLike[str] | bytes | BinaryIO | np.ndarray

# Self-contained formats only: a playlist or concat file would make FFmpeg open what it names.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,"
    "ogg,w64,wav,wv"
)
_BLOCK = 4 * RATE


class _Unnamed:
    """Hides a file's name, from which FFmpeg would take a hint about the format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


class AudioFile:
    """Iterate for [samples, channels] blocks. `duration` and `warning` are whole at the end."""

    def __init__(self, source: AudioSource, max_seconds: float | None = None) -> None:
        self._source, self._max_seconds = source, max_seconds
        self.duration = 0.0
        self.channels = 0
        self.warning: str | None = None

    def __iter__(self) -> Iterator[np.ndarray]:
        gathered: list[np.ndarray] = []
        samples = sent = 0
        for block in self._blocks():
            gathered.append(block)
            samples += len(block)
            self.duration, self.channels = samples / RATE, block.shape[1]
            self._check_duration(self.duration)
            if samples - sent >= _BLOCK:
                yield np.concatenate(gathered)
                gathered, sent = [], samples
        if gathered:
            yield np.concatenate(gathered)

    def _check_duration(self, seconds: float) -> None:
        if self._max_seconds and seconds > self._max_seconds:
            raise TooLarge(
                f"The audio is too long: the limit, max_audio_seconds, is {self._max_seconds:g}.",
                "file",
            )

    def _blocks(self) -> Iterator[np.ndarray]:
        source = self._source
        if isinstance(source, np.ndarray):
            yield from _array_blocks(source)
            return
        try:
            with ExitStack() as stack:
                if isinstance(source, str | os.PathLike):
                    source = stack.enter_context(Path(source).open("rb"))
                file = io.BytesIO(source) if isinstance(source, bytes) else source
                container = stack.enter_context(_open(file))
                if self._may_be_too_long(container):
                    self._count_packets(container)
                    container = stack.enter_context(_open(file))
                track = Track(container, RATE)
                yield from track
                self.warning = damage_warning(track, file)
        except OSError as error:
            name, cause = error.filename or "the file", error.strerror or error
            raise InvalidAudio(f"Cannot read {name}: {cause}.", "file") from None
        if self.warning and not track.seconds:
            raise InvalidAudio("The file is damaged, or its codec is not supported.", "file")

    def _may_be_too_long(self, container: av.container.InputContainer) -> bool:
        """Headers guess, so only a length well under the limit is believed."""
        seconds = (container.duration or math.inf) / 1e6
        return bool(self._max_seconds and seconds >= self._max_seconds / 2)

    def _count_packets(self, container: av.container.InputContainer) -> None:
        """Refuse now, not after hours of work."""
        with suppress(av.FFmpegError):
            stream, ticks = Track(container).stream, 0
            tick = float(stream.time_base or 0)
            for packet in container.demux(stream):
                ticks += packet.duration or 0
                self._check_duration(ticks * tick - 1)  # Less a second, for the codec's padding.


def _open(file: BinaryIO) -> av.container.InputContainer:
    file.seek(0)
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    try:
        return av.open(_Unnamed(file), "r", options=options)
    except av.FFmpegError:
        raise InvalidAudio(
            "The file is empty, damaged or not in a supported audio format.", "file"
        ) from None


def _array_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    if samples.dtype.kind != "f" or samples.ndim not in (1, 2) or samples[:1].size > 8:
        raise InvalidAudio("An array must be floats at 16 kHz: [samples] or [samples, channels].")
    for first in range(0, len(samples), _BLOCK):
        block = samples[first : first + _BLOCK].astype(np.float32, copy=False)
        yield checked(block.reshape(len(block), -1))
