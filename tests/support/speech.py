"""Test speech, made with the Piper voices. The same text always gives the same samples."""

import io
from functools import cache

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from earmark.audio import RATE
from earmark.audio.files import AudioFile

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


@cache
def _voice(name, accent):
    model, config = (
        hf_hub_download("rhasspy/piper-voices", VOICES[name] + ending) for ending in ("", ".json")
    )
    voice = PiperVoice.load(model, config)
    voice.config.espeak_voice = accent or voice.config.espeak_voice
    return voice


@cache
def say(text, voice="ljspeech", accent=None):
    """Float samples at 16 kHz, on the 16-bit grid, so that PCM and WAV hold them exactly.

    `accent` is the language by whose rules the text is read, such as "fr".
    """
    steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)
    chunks = list(_voice(voice, accent).synthesize(text, steady))
    spoken = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = np.concatenate(list(AudioFile(encode(spoken, rate=chunks[0].sample_rate))))[:, 0]
    samples = np.round(samples * 32768) / 32768
    samples.flags.writeable = False
    return samples


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def spaced(*clips, pause=1.0):
    """The clips with a pause after each, long enough to end a segment."""
    return np.concatenate([part for clip in clips for part in (clip, silence(pause))])


def pcm(samples):
    return np.clip(np.round(samples * 32768), -32768, 32767).astype("<i2").tobytes()


def encode(samples, format="wav", codec="pcm_s16le", rate=RATE, to_rate=None, options=None):
    """A file's bytes. `samples` is [samples] or [samples, channels], at `rate`."""
    layout = f"{1 if samples.ndim == 1 else samples.shape[1]}c"
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm(samples), "<i2")[None], "s16", layout)
    frame.sample_rate, frame.pts = rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format, options) as container:
        stream = container.add_stream(codec, rate=to_rate or rate, layout=layout)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
