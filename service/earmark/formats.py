"""A transcript as text or subtitles."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from earmark.results import Segment, Transcript, Word

Format = Literal["json", "text", "srt", "vtt"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
}

_LINE = 42
_CUE_SECONDS = 7.0
_READABLE_SECONDS = 0.8


class _Cue(NamedTuple):
    start: float
    end: float
    text: str


def render(transcript: Transcript, format: Format) -> str:
    if format == "json":
        return transcript.model_dump_json()
    if format == "text":
        return transcript.text + "\n"
    cues = sorted(cue for segment in transcript.segments for cue in _cues(segment))
    blocks = ["WEBVTT\n"] if format == "vtt" else []
    for number, (start, end, text) in enumerate(cues, 1):
        lines = "\n".join(_lines(text))
        if format == "vtt":
            times = f"{_clock(start, '.')} --> {_clock(end, '.')}"
            blocks.append(f"{times}\n{html.escape(lines, quote=False)}\n")
        else:
            times = f"{_clock(start, ',')} --> {_clock(end, ',')}"
            blocks.append(f"{number}\n{times}\n{lines.translate(_SRT_INERT)}\n")
    return "\n".join(blocks)


# SRT has no escapes, and players obey <tags>, {\styles}, \N and arrows. Wide forms stay text.
_SRT_INERT = str.maketrans("<>{}\\", "＜＞｛｝＼")


def _lines(text: str) -> list[str]:
    return textwrap.wrap(text, _LINE, break_long_words=False, break_on_hyphens=False)


def _cues(segment: Segment) -> Iterator[_Cue]:
    """Cues of at most two lines, which end with a sentence where they can."""
    if any(word.start is None for word in segment.words):
        yield _Cue(segment.start, segment.end, segment.text)
        return
    words: list[Word] = []
    begin = at = 0
    for word in segment.words:
        found = segment.text.index(word.text, at)
        if words and _is_full(words, word, segment.text[begin : found + len(word.text)]):
            yield _cue(words, segment.text[begin:at], word.start or 0)
            words, begin = [], found
        words.append(word)
        at = found + len(word.text)
    if words:
        yield _cue(words, segment.text[begin:at], segment.end)


def _is_full(words: Sequence[Word], following: Word, text: str) -> bool:
    sentence_ended = words[-1].text.endswith(tuple(".?!。？！")) and len(text) > _LINE
    too_slow = (following.end or 0) - (words[0].start or 0) > _CUE_SECONDS
    return sentence_ended or too_slow or len(text) > 2 * _LINE or len(_lines(text)) > 2


def _cue(words: Sequence[Word], text: str, latest: float) -> _Cue:
    """A short cue stays up for longer, but not past `latest`."""
    start, end = words[0].start or 0, words[-1].end or 0
    return _Cue(start, min(max(end, start + _READABLE_SECONDS), latest), text)


def _clock(seconds: float, decimal: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal}{milliseconds:03}"
