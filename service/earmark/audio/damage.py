"""Whether a file gave all the audio that it was meant to hold. FFmpeg ends quietly at a cut."""

import os
from typing import BinaryIO

from earmark.audio.track import Track

# For other formats FFmpeg estimates the length from the size of the file.
_STATE_THEIR_LENGTH = ("aiff", "ape", "au", "flac", "mov", "ogg", "wv")
# Recorders that cannot go back to the header write 0, or a length near 2 or 4 GiB.
_UNKNOWN_RIFF_SIZE = 0x7FFF0000
_LONGEST_OGG_PAGE = 65_307


def damage_warning(track: Track, file: BinaryIO) -> str | None:
    """Call it when the track has been decoded."""
    if track.damaged_at is not None and track.damaged_at < track.seconds - 0.25:
        return (
            f"The file is damaged: audio is missing at {track.damaged_at:.2f} s, "
            f"and decoding stopped at {track.seconds:.2f} s."
        )
    if track.damaged_at is not None or _ends_early(track, file):
        return f"The file is damaged or cut short: decoding stopped at {track.seconds:.2f} s."
    return None


def _ends_early(track: Track, file: BinaryIO) -> bool:
    if track.format == "wav":
        return _riff_size_is_wrong(file, track.next_byte)
    if track.format == "ogg" and _ends_inside_a_page(file):
        return True
    if track.format in ("matroska", "flv"):
        # One length for all tracks, which some recorders take from the wall clock.
        return track.latest_timestamp < (track.container.duration or 0) / 1e6 - 1
    return track.seconds < _stated_seconds(track) - 0.25


def _stated_seconds(track: Track) -> float:
    """The length that the file's header gives, or 0."""
    stream = track.stream
    # An MP3 file has a start time only if it has the header that counts its frames.
    stated = track.format in _STATE_THEIR_LENGTH or (track.format == "mp3" and stream.start_time)
    return float((stream.duration or 0) * (stream.time_base or 0)) if stated else 0.0


def _riff_size_is_wrong(file: BinaryIO, stopped: int) -> bool:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    stated = int.from_bytes(head[4:], "little") + 8
    if head[:4] != b"RIFF" or stated >= _UNKNOWN_RIFF_SIZE:
        return False
    # A recorder that died, or `cat`, leaves audio past the stated end.
    file.seek(stated)
    unread = size - max(stated, stopped) > 4096 and file.read(3).upper() != b"ID3"
    # Many writers miscount the header.
    return size < stated - 64 or unread


def _ends_inside_a_page(file: BinaryIO) -> bool:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
