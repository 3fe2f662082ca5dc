"""Mel spectrograms, as the model families' own front ends compute them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio import RATE
from earmark.graphs.builder import Graph, Value

HOP = 160

_WHISPER_WINDOW = np.hanning(401)[:-1].astype(np.float32)


def mel_filters(bins: int, fft_size: int) -> np.ndarray:
    """Slaney's filters, [frequencies, bins]: linear below 1 kHz, each of unit area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(fft_size, 1 / RATE)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters: np.ndarray = np.maximum(triangles, 0) * 2 / (high - low)
    return filters.astype(np.float32)


def power_spectrum(padded: np.ndarray, window: np.ndarray, frames: int) -> np.ndarray:
    """[frames, frequencies]. The mel product is left to a graph: numpy's BLAS ignores quotas."""
    spectrum = np.fft.rfft(sliding_window_view(padded, len(window))[::HOP][:frames] * window)
    power: np.ndarray = spectrum.real**2 + spectrum.imag**2
    return power


def whisper_power(audio: np.ndarray) -> np.ndarray:
    padded = np.pad(audio, len(_WHISPER_WINDOW) // 2, "reflect")
    return power_spectrum(padded, _WHISPER_WINDOW, len(audio) // HOP)


def whisper_log_mel(g: Graph, bins: int) -> Value:
    """[frames, bins] from a graph input that takes `whisper_power`: the top 80 dB, around 0."""
    power = g.input("power", ["frames", len(_WHISPER_WINDOW) // 2 + 1])
    mel = g.MatMul(power, mel_filters(bins, len(_WHISPER_WINDOW)))
    bels = g.Div(g.Log(g.Max(mel, 1e-10)), np.log(10))
    return g.Div(g.Add(g.Max(bels, g.Sub(g.ReduceMax(bels), 8.0)), 4.0), 4.0)
