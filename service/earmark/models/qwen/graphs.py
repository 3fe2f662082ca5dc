"""Qwen3-ASR's audio encoder and Qwen3 decoder as ONNX graphs."""

from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.features import whisper_log_mel
from earmark.graphs.builder import Graph, Precision, Value, write_graph
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import Affine, activation, embedding, layer_norm, linear, rms_norm
from earmark.graphs.transformer import (
    DecoderGraph,
    Heads,
    Transform,
    feed_forward,
    gated_feed_forward,
    rotary,
    whisper_encoder,
)

# The longest context, 30 s of audio, and its text.
MAX_POSITIONS = 6144
SUBSAMPLING = 8


def build(weights: Checkpoint, config: dict[str, Any], out: Path, precision: Precision) -> None:
    with write_graph(out / "encoder.onnx", precision, "block") as g:
        _encoder(g, weights / "model", config["audio_config"])
    with write_graph(out / "decoder.onnx", precision, "block") as g:
        _decoder(g, weights, config["text_config"])


def _encoder(g: Graph, model: Checkpoint, config: dict[str, Any]) -> None:
    weights, projector = model / "audio_tower", model / "multi_modal_projector"
    x = _subsample(g, whisper_log_mel(g, config["num_mel_bins"]), weights, config)
    # Which block of attention each token is in; tokens past the last are the last chunk's padding.
    blocks = g.input("blocks", ["tokens"], np.int64)
    x = g.Slice(x, [0], g.Shape(blocks), [1])
    together = g.Equal(g.Reshape(blocks, [1, 1, -1, 1]), blocks)
    x = whisper_encoder(g, x, weights, config, g.Where(together, 0.0, -1e30))
    x = layer_norm(g, x, weights / "ln_post")
    layers = projector / "linear_1", projector / "linear_2"
    g.output("states", g.Squeeze(feed_forward(g, x, *layers, config["activation_function"]), [0]))


def _subsample(g: Graph, mel: Value, weights: Checkpoint, config: dict[str, Any]) -> Value:
    """Each chunk of a second is convolved alone, and counts its positions from 0."""
    chunk, width = 2 * config["n_window"], config["d_model"]
    missing = g.Mod(g.Neg(g.Shape(mel, end=1)), [chunk])
    x = g.Pad(mel, g.Concat([0], missing, axis=0), None, [0])
    x = g.Transpose(g.Reshape(x, [-1, 1, chunk, config["num_mel_bins"]]), perm=[0, 1, 3, 2])
    for number in (1, 2, 3):
        layer = weights / f"conv2d{number}"
        x = g.Conv(x, layer["weight"], layer["bias"], strides=[2, 2], pads=[1] * 4)
        x = activation(g, x, "gelu")
    x = linear(g, g.Reshape(g.Transpose(x, perm=[0, 3, 1, 2]), [0, 0, -1]), weights / "conv_out")
    angles = np.arange(-(-chunk // SUBSAMPLING))[:, None] / np.geomspace(1, 10000, width // 2)
    return g.Reshape(g.Add(x, np.hstack([np.sin(angles), np.cos(angles)])), [1, -1, width])


def _decoder(g: Graph, checkpoint: Checkpoint, config: dict[str, Any]) -> None:
    weights, heads = checkpoint / "model" / "language_model", Heads.read(config)
    epsilon = config["rms_norm_eps"]
    decoder = DecoderGraph(g, config["num_hidden_layers"], heads)
    rotate = rotary(g, decoder.positions, MAX_POSITIONS, config, heads.size, interleaved=False)

    def placed(norm: Checkpoint, count: int) -> Transform:
        def place(x: Value) -> Value:
            normed = rms_norm(g, g.Reshape(x, [1, -1, heads.size]), norm, epsilon)
            return rotate(count)(g.Reshape(normed, [1, -1, count * heads.size]))

        return place

    # A negative token stands for a row of the audio's states, counted from their end.
    audio = g.Gather(g.input("audio", ["steps", config["hidden_size"]]), g.Min(decoder.tokens, -1))
    text = embedding(g, g.Max(decoder.tokens, 0), weights["embed_tokens.weight"])
    x = g.Where(g.Unsqueeze(g.Less(decoder.tokens, 0), [2]), audio, text)
    for index in range(config["num_hidden_layers"]):
        block = weights / "layers" / index
        module, mlp = block / "self_attn", block / "mlp"
        places = placed(module / "q_norm", heads.queries), placed(module / "k_norm", heads.keys)
        normed = rms_norm(g, x, block / "input_layernorm", epsilon)
        x = g.Add(x, decoder.self_attention(normed, module, *places))
        normed = rms_norm(g, x, block / "post_attention_layernorm", epsilon)
        both = Affine.stack(Affine.read(mlp / "up_proj"), Affine.read(mlp / "gate_proj"))
        x = g.Add(x, gated_feed_forward(g, normed, both, mlp / "down_proj", config["hidden_act"]))
    x = rms_norm(g, x, weights / "norm", epsilon)
    decoder.finish(x, checkpoint / "lm_head", weights / "embed_tokens")
