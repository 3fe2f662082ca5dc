"""A stream's bytes give the audio of the whole file, however they are cut."""

import numpy as np
import pytest

from earmark.audio import live
from earmark.errors import InvalidAudio
from earmark.events import StreamOptions
from tests.audio.test_files import SWEEP, made, read
from tests.support.speech import encode

CONTAINER = StreamOptions(encoding="container")


def streamed(data, options, frame_bytes):
    decoder = live.live_decoder(options)
    try:
        frames = (data[at : at + frame_bytes] for at in range(0, len(data), frame_bytes))
        blocks = [block for frame in frames for block in decoder.feed(frame)]
        return np.concatenate(blocks + decoder.finish())
    finally:
        decoder.abandon()


@pytest.mark.parametrize(
    ("encoding", "codec", "rate", "channels", "frame_bytes"),
    [
        ("mulaw", "pcm_mulaw", 8000, 1, 160),
        ("alaw", "pcm_alaw", 8000, 1, 160),
        ("pcm_s16le", "pcm_s16le", 16000, 1, 333),
        ("pcm_s16le", "pcm_s16le", 44100, 2, 1001),
        ("pcm_f32le", "pcm_f32le", 48000, 1, 4097),
    ],
)
def test_raw_frames_equal_the_file(encoding, codec, rate, channels, frame_bytes):
    wav = encode(np.tile(SWEEP[:32000, None], channels), codec=codec, to_rate=rate)
    options = StreamOptions(encoding=encoding, sample_rate=rate, channels=channels)
    heard = streamed(wav[wav.index(b"data") + 8 :], options, frame_bytes)
    np.testing.assert_array_equal(heard, read(wav)[0])


@pytest.mark.parametrize("kind", ["webm with no duration", "ogg"])
@pytest.mark.parametrize("frame_bytes", [97, 1 << 16])
def test_a_container_equals_the_file(kind, frame_bytes):
    heard = streamed(made(kind), CONTAINER, frame_bytes)
    np.testing.assert_array_equal(heard, read(made(kind))[0])


@pytest.mark.parametrize("kind", ["webm with no duration", "ogg"])
def test_a_hole_in_a_container_ends_the_stream(kind):
    data = made(kind)
    with pytest.raises(InvalidAudio, match="damaged at"):
        streamed(data[: len(data) // 3] + bytes(9000) + data[len(data) // 2 :], CONTAINER, 4000)


@pytest.mark.parametrize("data", [b"RIFF" + bytes(99), b"Og", b"OggS" + bytes(999)])
def test_what_is_not_a_container_is_refused(data):
    with pytest.raises(InvalidAudio):
        streamed(data, CONTAINER, 50)


def test_one_frame_cannot_swell_without_bound(monkeypatch):
    monkeypatch.setattr(live, "_MOST_SAMPLES_AT_ONCE", 40_000)
    assert len(streamed(made("ogg"), CONTAINER, 1000)) == len(SWEEP)
    with pytest.raises(InvalidAudio, match="Send smaller"):
        streamed(made("ogg"), CONTAINER, 1 << 16)


def test_samples_that_are_not_finite_are_refused():
    with pytest.raises(InvalidAudio, match="not finite"):
        streamed(b"\xff" * 4000, StreamOptions(encoding="pcm_f32le"), 4000)
