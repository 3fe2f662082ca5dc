"""Files as they come from the field: odd, cut short, damaged, or not audio at all."""

import io
import os
import socket
import struct
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audio import RATE
from earmark.audio.files import AudioFile
from earmark.errors import InvalidAudio, TooLarge
from tests.support.speech import encode

SECONDS = 8
TIME = np.arange(SECONDS * RATE) / RATE
SWEEP = (0.4 * np.sin(2 * np.pi * (200 + 100 * TIME) * TIME)).astype(np.float32)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov", "frag_duration": "1000000"}
KINDS = {
    "wav": ("wav", "pcm_s16le", RATE, None),
    "mu-law wav": ("wav", "pcm_mulaw", 8000, None),
    "aiff": ("aiff", "pcm_s16be", RATE, None),
    "caf": ("caf", "pcm_s16le", RATE, None),
    "flac": ("flac", "flac", 44100, None),
    "mp3": ("mp3", "libmp3lame", 44100, None),
    "aac": ("adts", "aac", 44100, None),
    "ogg": ("ogg", "libopus", 48000, None),
    "webm": ("webm", "libopus", 48000, None),
    "fragmented mp4": ("mp4", "aac", 44100, FRAGMENTED),
    "webm with no duration": ("webm", "libopus", 48000, {"live": "1"}),
}


@cache
def made(kind):
    format, codec, rate, options = KINDS[kind]
    return encode(SWEEP, format, codec, to_rate=rate, options=options)


def read(source, max_seconds=None):
    audio = AudioFile(source, max_seconds)
    blocks = list(audio)
    return (np.concatenate(blocks) if blocks else np.zeros((0, 1))), audio


def with_lengths(riff, data):
    wav = bytearray(made("wav"))
    struct.pack_into("<I", wav, 4, riff)
    struct.pack_into("<I", wav, wav.index(b"data") + 4, data)
    return bytes(wav)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_decoded_in_full_whatever_its_name(kind, tmp_path):
    (path := tmp_path / "recording.webm").write_bytes(made(kind))
    samples, audio = read(path)
    assert (audio.duration, audio.warning) == (pytest.approx(SECONDS, abs=0.1), None)
    assert samples.std() == pytest.approx(SWEEP.std(), rel=0.05)


@pytest.mark.parametrize(
    ("riff", "data"), [(0, 0), (36, 0), (2**32 - 1, 2**32 - 1), (0x7FFFF024, 0x7FFFF000)]
)
def test_a_wav_of_unknown_length_is_decoded_in_full(riff, data):
    samples, audio = read(with_lengths(riff, data))
    assert audio.warning is None
    np.testing.assert_allclose(samples[:, 0], SWEEP, atol=1e-4)


def test_audio_past_a_wavs_stated_end_is_reported():
    _, audio = read(made("wav") * 2)
    assert "decoding stopped at 8.00 s" in audio.warning


def test_a_title_that_is_not_utf_8_does_no_harm():
    title = b"INFOINAM" + struct.pack("<I", 6) + "Café!\0".encode("latin-1")
    wav = made("wav").replace(b"data", b"LIST" + struct.pack("<I", len(title)) + title + b"data", 1)
    _, audio = read(wav)
    assert (audio.duration, audio.warning) == (SECONDS, None)


def test_a_tag_after_a_wav_is_not_damage():
    assert read(made("wav") + b"ID3" + bytes(50_000))[1].warning is None


@pytest.mark.parametrize("kind", ["mp3", "ogg"])
def test_joined_recordings_are_decoded_in_full(kind):
    _, audio = read(made(kind) * 2)
    assert (audio.duration, audio.warning) == (pytest.approx(2 * SECONDS, abs=0.2), None)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "no duration" not in kind])
@pytest.mark.parametrize("share", [0.3, 0.55, 0.8])
def test_a_cut_file_says_where_decoding_stopped(kind, share):
    _, audio = read(made(kind)[: int(len(made(kind)) * share)])
    assert audio.duration == pytest.approx(SECONDS * share, abs=1.5)
    stopped = float(audio.warning.partition("stopped at ")[2].split()[0])
    assert stopped == pytest.approx(audio.duration, abs=0.02)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "pcm" not in KINDS[kind][1]])
def test_a_hole_in_a_file_is_reported(kind):
    data = bytearray(made(kind))
    middle, size = len(data) // 2, len(data) // 8
    data[middle : middle + size] = bytes(size)
    assert "damaged" in read(bytes(data))[1].warning


def test_a_gap_in_the_timestamps_is_silence_and_not_damage():
    file = io.BytesIO()
    with av.open(io.BytesIO(made("webm"))) as whole, av.open(file, "w", "webm") as muted:
        track = muted.add_stream_from_template(whole.streams.audio[0])
        for packet in whole.demux():
            if packet.size and not 3 <= packet.pts * packet.time_base < 5:
                packet.stream = track
                muted.mux(packet)
    samples, audio = read(file.getvalue())
    assert (audio.duration, audio.warning) == (pytest.approx(SECONDS, abs=0.05), None)
    assert not samples[int(3.1 * RATE) : int(4.9 * RATE)].any()


@settings(max_examples=150)
@given(
    st.sampled_from(list(KINDS)),
    st.lists(st.tuples(st.integers(0, 600) | st.integers(0, 9000), st.binary(max_size=4))),
)
def test_changed_bytes_give_audio_or_a_refusal(kind, changes):
    data = bytearray(made(kind)[:10_000])
    for at, new in changes:
        data[at : at + len(new)] = new
    try:
        samples, _ = read(bytes(data), max_seconds=60)
    except (InvalidAudio, TooLarge):
        return
    assert np.isfinite(samples).all()


@pytest.mark.parametrize("data", [b"", b"not audio" * 100, b"RIFF", b"%PDF-1.7" + bytes(5000)])
def test_what_is_not_audio_is_refused(data):
    with pytest.raises(InvalidAudio, match="not in a supported audio format"):
        read(data)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile {}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:8,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_refused_and_nothing_else_is_opened(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (named := tmp_path / "other.wav").write_bytes(made("wav"))
    os.utime(named, (0, 0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for target in (named.name, named, f"http://127.0.0.1:{listener.getsockname()[1]}/a.wav"):
            (path := tmp_path / "list.m3u8").write_text(playlist.format(target))
            with pytest.raises(InvalidAudio):
                read(path)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert named.stat().st_atime == 0


@pytest.mark.parametrize("kind", KINDS)
def test_audio_past_the_longest_is_refused_before_any_decoding(kind):
    audio = AudioFile(made(kind), max_seconds=5)
    with pytest.raises(TooLarge, match="max_audio_seconds, is 5"):
        next(iter(audio))
    assert audio.duration == 0


def test_the_longest_is_exact():
    assert read(made("wav"), max_seconds=SECONDS)[1].duration == SECONDS
    with pytest.raises(TooLarge):
        read(made("wav"), max_seconds=SECONDS - 0.01)


@pytest.mark.parametrize(
    ("channels", "rate", "cause"), [(16, RATE, "16 channels"), (1, 10, "10 Hz"), (1, 10**6, "Hz")]
)
def test_channels_and_rate_have_limits(channels, rate, cause):
    with pytest.raises(InvalidAudio, match=cause):
        read(encode(np.zeros((100, channels)), rate=rate))
