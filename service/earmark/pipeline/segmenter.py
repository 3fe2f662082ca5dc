"""Cuts audio into segments at its silences. The cuts depend on the samples alone."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.audio import RATE
from earmark.audio.downmix import Downmix
from earmark.audio.vad import FRAME, VoiceDetector
from earmark.events import Reason
from earmark.models.base import MAX_SEGMENT_SECONDS
from earmark.pipeline.pauses import Endpoint, Frame, lull

_ENTER, _LEAVE = 0.5, 0.35
# A click or the start of a note fools the detector for a frame or two; the shortest word, for more.
_SHORTEST_VOICE = 3
_FRAMES_A_CALL = 32
# Kept around the speech, for the soft sounds that the detector misses.
_LEAD, _TAIL = 12 * FRAME, 8 * FRAME
_LONGEST = MAX_SEGMENT_SECONDS * RATE - 2 * FRAME
# A forced cut looks this many frames back for a lull.
_CUT_SEARCH = 312


class Onset(NamedTuple):
    start: int


@dataclass(frozen=True, eq=False)
class Cut:
    """A stretch of audio. Positions count samples from the start."""

    start: int
    audio: np.ndarray
    speech: tuple[float, ...]
    """The detector's probability for each frame."""
    reason: Reason

    @property
    def end(self) -> int:
        return self.start + len(self.audio)


class Segmenter:
    def __init__(self, endpointing_ms: int) -> None:
        self._endpoint = Endpoint(endpointing_ms)
        self._tail = min(_TAIL, self._endpoint.samples)
        self._detector = VoiceDetector()
        self._downmix: Downmix | None = None
        self._rest = np.zeros((0, 1), np.float32)  # Less than a frame, waiting for more.
        self._frames: deque[Frame] = deque()
        self._position = 0  # The end of the last whole frame.
        self._voice_end = self._voiced_frames = 0
        self.dealt_with = 0
        """No later segment can start before this sample."""
        self.is_open = False

    @property
    def received(self) -> int:
        return self._position + len(self._rest)

    def feed(self, block: np.ndarray) -> list[Onset | Cut]:
        """Take [samples, channels]. Every onset is followed, sooner or later, by one cut."""
        channels = block.shape[1]
        self._downmix = self._downmix or Downmix(channels)
        block = np.concatenate([self._rest, block]) if len(self._rest) else block
        whole = len(block) - len(block) % FRAME
        self._rest = block[whole:]
        if not whole:
            return []
        frames = self._downmix.mix(block[:whole].reshape(-1, FRAME, channels))
        loudness = np.sqrt(np.mean(frames**2, axis=1)).tolist()
        events: list[Onset | Cut] = []
        at = 0
        while at < len(frames):
            detector = self._detector
            for speech in detector.probabilities(frames[at : at + _FRAMES_A_CALL]):
                events += self._step(Frame(self._position, frames[at], speech, loudness[at]))
                at += 1
                if self._detector is not detector:
                    break
        return events

    def finalize(self) -> list[Onset | Cut]:
        """End the open segment with all that has been received."""
        if not self.is_open:
            return []
        return [self._close(min(self.received, self._voice_end + self._tail), "finalize")]

    @property
    def is_pausing(self) -> bool:
        """Whether the open segment is as it will be cut, unless speech resumes."""
        return self.is_open and self._position >= self._voice_end + self._tail

    @property
    def open_end(self) -> int:
        return min(self._position, self._voice_end + self._tail)

    def so_far(self) -> Cut:
        return self._cut(self.open_end, "silence")

    def _step(self, frame: Frame) -> list[Onset | Cut]:
        self._frames.append(frame)
        self._position += FRAME
        self._voiced_frames = self._voiced_frames + 1 if frame.speech >= _LEAVE else 0
        enters = frame.speech >= _ENTER and self._voiced_frames >= _SHORTEST_VOICE
        if enters or (self.is_open and self._voiced_frames):
            self._voice_end = self._position
            if not self.is_open:
                self.is_open = True
                return [Onset(self.dealt_with)]
        if not self.is_open:
            self._forget(self._position - _LEAD)
        elif self._endpoint.is_reached(self._position - self._voice_end, frame):
            return [self._close(self._voice_end + self._tail, "silence")]
        elif end := self._endpoint.lull_in_murmur(self._frames):
            voiced = any(each.speech >= _ENTER for each in self._frames if each.start >= end)
            return self._split(end, "silence") if voiced else [self._close(end, "silence")]
        elif self._position - self.dealt_with >= _LONGEST:
            return self._split(lull(list(self._frames)[-_CUT_SEARCH:]), "length")
        return []

    def _cut(self, end: int, reason: Reason) -> Cut:
        assert self._downmix
        first = self._frames[0].start
        parts = [frame.samples for frame in self._frames]
        audio = np.concatenate([*parts, self._downmix.mix_rest(self._rest)])
        speech = tuple(frame.speech for frame in self._frames if frame.start < end)
        stretch = audio[self.dealt_with - first : end - first]
        return Cut(self.dealt_with, stretch, speech, reason)

    def _close(self, end: int, reason: Reason) -> Cut:
        cut = self._cut(end, reason)
        self._forget(end)
        self.is_open = False
        # A detector that remembers loud speech misses quiet speech, and glows on in silence.
        self._detector, self._voiced_frames = VoiceDetector(), 0
        return cut

    def _split(self, end: int, reason: Reason) -> list[Onset | Cut]:
        """Cut while the detector still hears voice, which goes on in the next segment."""
        cut = self._cut(end, reason)
        self._forget(end)
        self.is_open = self._voice_end > end
        return [cut, Onset(end)] if self.is_open else [cut]

    def _forget(self, before: int) -> None:
        self.dealt_with = max(self.dealt_with, before)
        while self._frames and self._frames[0].start + FRAME <= self.dealt_with:
            self._frames.popleft()
