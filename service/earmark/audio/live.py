"""Decoders for a stream's bytes, which may be cut anywhere."""

import queue
import threading
from typing import Protocol

import av
import numpy as np

from earmark.audio.resample import Resampler
from earmark.audio.track import Track
from earmark.errors import InvalidAudio
from earmark.events import StreamOptions

_CODECS = {
    "pcm_s16le": ("pcm_s16le", 2),
    "pcm_f32le": ("pcm_f32le", 4),
    "mulaw": ("pcm_mulaw", 1),
    "alaw": ("pcm_alaw", 1),
}
_CONTAINERS = {b"\x1a\x45\xdf\xa3": "matroska", b"OggS": "ogg"}
# Silence packs so tightly that a few bytes could fill the memory. This is over half an hour.
_MOST_SAMPLES_AT_ONCE = 1 << 25


class LiveDecoder(Protocol):
    def feed(self, data: bytes) -> list[np.ndarray]:
        """All the audio that these bytes complete, as [samples, channels] blocks."""

    def finish(self) -> list[np.ndarray]: ...

    def abandon(self) -> None:
        """Let go of everything, without waiting."""


def live_decoder(options: StreamOptions) -> LiveDecoder:
    return _ContainerDecoder() if options.encoding == "container" else _RawDecoder(options)


class _RawDecoder:
    def __init__(self, options: StreamOptions) -> None:
        codec, width = _CODECS[options.encoding]
        context = av.CodecContext.create(codec, "r")
        assert isinstance(context, av.AudioCodecContext)
        context.sample_rate, context.layout = options.sample_rate, f"{options.channels}c"
        self._codec, self._resampler = context, Resampler()
        self._frame_bytes = width * options.channels
        self._rest = b""

    def feed(self, data: bytes) -> list[np.ndarray]:
        data = self._rest + data
        whole = len(data) - len(data) % self._frame_bytes
        self._rest = data[whole:]
        return self._resampler.convert(self._codec.decode(av.Packet(data[:whole]))) if whole else []

    def finish(self) -> list[np.ndarray]:
        return self._resampler.flush()

    def abandon(self) -> None:
        """Nothing is held but memory."""


class _ContainerDecoder:
    """FFmpeg pulls its input, so it gets a thread, run in lockstep to keep messages in order."""

    def __init__(self) -> None:
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._starved = threading.Semaphore(0)
        self._unread = b""
        self._started = self._ended = self._at_end_of_input = False
        self._blocks: list[np.ndarray] = []
        self._samples = 0
        self._error: InvalidAudio | None = None

    def feed(self, data: bytes) -> list[np.ndarray]:
        if self._started:
            return self._hand_over(data) if data else []
        self._unread += data
        if len(self._unread) < 4:
            return []
        if not (format := _CONTAINERS.get(self._unread[:4])):
            raise InvalidAudio("The stream does not begin with a WebM or Ogg header.", "encoding")
        self._started = True
        threading.Thread(target=self._run, args=[format], name="demuxer", daemon=True).start()
        return self._collect()

    def finish(self) -> list[np.ndarray]:
        if self._error:
            raise self._error
        if self._unread and not self._started:
            raise InvalidAudio("The stream ended inside its header.", "encoding")
        return self._hand_over(b"") if self._started and not self._ended else []

    def abandon(self) -> None:
        self._chunks.put(b"")

    def _hand_over(self, data: bytes) -> list[np.ndarray]:
        if self._ended:
            raise self._error or InvalidAudio("Bytes follow the end of the container.", "encoding")
        self._chunks.put(data)
        return self._collect()

    def _collect(self) -> list[np.ndarray]:
        self._starved.acquire()
        blocks, self._blocks, self._samples = self._blocks, [], 0
        if self._error and not blocks:
            raise self._error
        return blocks

    def read(self, size: int) -> bytes:
        if not self._unread and not self._at_end_of_input:
            self._starved.release()
            self._unread = self._chunks.get()
            self._at_end_of_input = not self._unread
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def _run(self, format: str) -> None:
        options = {"probesize": "32", "analyzeduration": "1"}
        try:
            with av.open(self, "r", format, options) as container:
                self._decode(Track(container))
        except InvalidAudio as error:
            self._error = error
        except Exception as error:
            self._error = InvalidAudio(f"The stream cannot be decoded: {error}.", "encoding")
        finally:
            self._ended = True
            self._starved.release()

    def _decode(self, track: Track) -> None:
        for block in track:
            if track.damaged_at is not None:
                break
            self._blocks.append(block)
            self._samples += block.size
            if self._samples > _MOST_SAMPLES_AT_ONCE:
                raise InvalidAudio("One frame holds too much audio. Send smaller ones.", "encoding")
        if track.damaged_at is not None:
            raise InvalidAudio(f"The stream is damaged at {track.damaged_at:.2f} s.", "encoding")
