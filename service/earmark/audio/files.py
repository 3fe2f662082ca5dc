"""Audio files, recognised by their content and decoded a block at a time."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from earmark.audio import RATE
from earmark.audio.resample import Resampler, checked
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
        self.warning: str | None = None

    def __iter__(self) -> Iterator[np.ndarray]:
        gathered: list[np.ndarray] = []
        samples = sent = 0
        for block in self._blocks():
            gathered.append(block)
            samples += len(block)
            self.duration = samples / RATE
            self._check_duration(self.duration)
            if samples - sent >= _BLOCK:
                yield np.concatenate(gathered)
                gathered, sent = [], samples
        if gathered:
            yield np.concatenate(gathered)

    def _check_duration(self, seconds: float) -> None:
        if self._max_seconds and seconds > self._max_seconds:
            raise TooLarge(
                f"The audio is longer than the limit of {self._max_seconds:g} s.", "file"
            )

    def _blocks(self) -> Iterator[np.ndarray]:
        source = self._source
        if isinstance(source, np.ndarray):
            yield from _array_blocks(source)
            return
        with ExitStack() as stack:
            try:
                if isinstance(source, str | os.PathLike):
                    source = stack.enter_context(Path(source).open("rb"))
                file = _Unnamed(io.BytesIO(source) if isinstance(source, bytes) else source)
                options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
                container = av.open(file, "r", options=options, metadata_errors="ignore")
            except av.FFmpegError:
                raise InvalidAudio(
                    "The file is empty, damaged or not in a supported audio format.", "file"
                ) from None
            except OSError as error:
                raise InvalidAudio(
                    f"Cannot read {error.filename}: {error.strerror}.", "file"
                ) from None
            with container:
                yield from self._decode(container)

    def _decode(self, container: av.container.InputContainer) -> Iterator[np.ndarray]:
        if not container.streams.audio:
            raise InvalidAudio("The file has no audio track.", "file")
        resampler = Resampler()
        try:
            for frame in container.decode(container.streams.audio[0]):
                yield from resampler.convert([frame])
        except av.FFmpegError as error:
            self.warning = f"The file is damaged: decoding stopped at {self.duration:.2f} s."
            if not self.duration:
                raise InvalidAudio(
                    f"The audio cannot be decoded: {error.strerror}.", "file"
                ) from None
        yield from resampler.flush()


def _array_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    if samples.dtype.kind != "f" or samples.ndim not in (1, 2) or samples[:1].size > 8:
        raise InvalidAudio("An array must be floats at 16 kHz: [samples] or [samples, channels].")
    for first in range(0, len(samples), _BLOCK):
        block = samples[first : first + _BLOCK].astype(np.float32, copy=False)
        yield checked(block.reshape(len(block), -1))
