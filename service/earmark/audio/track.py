"""Decoding a container's audio track, keeping its times right and noticing what is lost."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from earmark.audio import RATE
from earmark.audio.resample import Resampler
from earmark.errors import InvalidAudio

# A jump in the timestamps below the first is jitter, and above the second a clock that was reset.
_SHORTEST_GAP, _LONGEST_GAP = 0.2, 600
# More bytes than this between two packets are not just their headers.
_FRAMING_BYTES = 256
# Joined MP3 files have tags between their frames.
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
# Here a short packet means a cut; in a WAV file of unknown length it is just the last.
_SIZED_PACKETS = ("avi", "caf", "flv", "mov", "w64")


class Track:
    """Iterate for [samples, channels] blocks. Decoding goes on past damage, where it can."""

    def __init__(self, container: av.container.InputContainer, block: int | None = None) -> None:
        if not container.streams.audio:
            raise InvalidAudio("There is no audio track.")
        self.container, self._resampler = container, Resampler(block)
        self.stream = container.streams.audio[0]
        self.format = container.format.name.partition(",")[0]
        self.seconds = 0.0
        """The audio so far."""
        self.latest_timestamp = 0.0
        """How far the packets of any track have come, in seconds."""
        self.damaged_at: float | None = None
        self._next_time = None if container.start_time is None else container.start_time / 1e6
        self.next_byte = 0
        self._skipped_bytes = False

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            for packet in self.container.demux():
                self._follow(packet)
                if packet.stream and packet.stream.index == self.stream.index:
                    for frame in self._decode(packet):
                        yield from self._place(frame)
        except av.FFmpegError:
            self._note_damage()
        yield from self._resampler.flush()

    def _follow(self, packet: "av.Packet[Any]") -> None:
        if packet.pts is not None and packet.time_base:
            end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self.latest_timestamp = max(self.latest_timestamp, end)
        if packet.pos is not None:
            self._skipped_bytes |= packet.pos - self.next_byte > _FRAMING_BYTES
            self.next_byte = packet.pos + packet.size

    def _decode(self, packet: "av.Packet[Any]") -> list[av.AudioFrame]:
        if packet.is_corrupt and self.format in _SIZED_PACKETS:
            self._note_damage()
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:
            if not bytes(packet).startswith(_TAGS):
                self._note_damage()
            return []

    def _place(self, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        """The frame, after silence for any gap before it: a muted recorder writes nothing."""
        time = self._next_time if frame.time is None else frame.time
        gap = 0.0 if time is None or self._next_time is None else time - self._next_time
        if gap > _SHORTEST_GAP and self.seconds and (self._skipped_bytes or self.format == "ogg"):
            self._note_damage()
        gap = gap if _SHORTEST_GAP < gap <= _LONGEST_GAP else 0.0
        if gap:
            yield from self._resampler.flush()
        blocks, missing = self._resampler.convert([frame]), round(gap * RATE)
        for done in range(0, missing, RATE):
            yield np.zeros((min(RATE, missing - done), self._resampler.channels), np.float32)
        length = frame.samples / frame.sample_rate
        self.seconds += gap + length
        self._next_time, self._skipped_bytes = None if time is None else time + length, False
        yield from blocks

    def _note_damage(self) -> None:
        if self.damaged_at is None:
            self.damaged_at = self.seconds
