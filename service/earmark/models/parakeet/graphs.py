"""Parakeet's FastConformer encoder, LSTM predictor and joint network as ONNX graphs."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.features import mel_filters
from earmark.graphs.builder import Graph, Precision, Value, write_graph
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import Affine, activation, attention, embedding, layer_norm, linear

FFT_SIZE = 512
# A segment and its room tone are at most 388 frames; position keys are precomputed up to here.
MAX_FRAMES = 392


def build(weights: Checkpoint, config: dict[str, Any], out: Path, precision: Precision) -> None:
    with write_graph(out / "encoder.onnx", precision) as g:
        encoded = _encoder(g, weights / "encoder", config["encoder_config"])
        # The joint's view of a frame is the same for every hypothesis, so it is computed here.
        g.output("frames", g.Squeeze(linear(g, encoded, weights / "encoder_projector"), [0]))
    with write_graph(out / "predictor.onnx", precision) as g:
        _predictor(g, weights / "decoder", config)
    with write_graph(out / "joint.onnx", precision) as g:
        _joint(g, weights / "joint", config)


def _encoder(g: Graph, weights: Checkpoint, config: dict[str, Any]) -> Value:
    x = _subsample(g, _log_mel(g, config["num_mel_bins"]), weights / "subsampling", config)
    positions = _Positions(g, x, config)
    act = config["hidden_act"]
    for index in range(config["num_hidden_layers"]):
        block = weights / "layers" / index
        x = g.Add(x, _half_feed_forward(g, x, block, 1, act))
        normed = layer_norm(g, x, block / "norm_self_att")
        x = g.Add(x, _self_attention(g, normed, block / "self_attn", positions))
        x = g.Add(x, _convolution(g, layer_norm(g, x, block / "norm_conv"), block / "conv", act))
        x = g.Add(x, _half_feed_forward(g, x, block, 2, act))
        x = layer_norm(g, x, block / "norm_out")
    return x


def _log_mel(g: Graph, bins: int) -> Value:
    """Log mel energies, each bin normalised over the segment."""
    power = g.input("power", ["steps", FFT_SIZE // 2 + 1])
    mel = g.Log(g.Add(g.MatMul(power, mel_filters(bins, FFT_SIZE)), 2.0**-24))
    centred = g.Sub(mel, g.ReduceMean(mel, [0]))
    degrees = g.Cast(g.Sub(g.Shape(power, end=1), [1]), to=1)
    deviation = g.Sqrt(g.Div(g.ReduceSum(g.Mul(centred, centred), [0]), degrees))
    return g.Div(centred, g.Add(deviation, 1e-5))


def _subsample(g: Graph, mel: Value, weights: Checkpoint, config: dict[str, Any]) -> Value:
    channels, factor = config["subsampling_conv_channels"], config["subsampling_factor"]
    pad = (config["subsampling_conv_kernel_size"] - 1) // 2
    strided = {"strides": [config["subsampling_conv_stride"]] * 2, "pads": [pad] * 4}

    def conv(x: Value, index: int, **attributes: Any) -> Value:
        layer = weights / "layers" / index
        return g.Conv(x, layer["weight"], layer["bias"], **attributes)

    x = g.Relu(conv(g.Reshape(mel, [1, 1, -1, config["num_mel_bins"]]), 0, **strided))
    for stage in range(int(math.log2(factor)) - 1):
        x = conv(x, 2 + 3 * stage, group=channels, **strided)
        x = g.Relu(conv(x, 3 + 3 * stage))
    # Channels last is the layout that onnxruntime's blocked convolutions leave most cheaply.
    x = g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [0, 0, -1])
    layer = Affine.read(weights / "linear")
    width = config["hidden_size"]
    weight = layer.weight.reshape(width, channels, -1).transpose(0, 2, 1).reshape(width, -1)
    scale = math.sqrt(width) if config["scale_input"] else 1.0
    return linear(g, x, Affine(weight, layer.bias).scaled(scale))


class _Positions:
    """Scores of each query against its distance to each key: Transformer-XL's position term."""

    def __init__(self, g: Graph, x: Value, config: dict[str, Any]) -> None:
        self.g, self.heads, width = g, config["num_attention_heads"], config["hidden_size"]
        distances = np.arange(MAX_FRAMES, -MAX_FRAMES, -1, dtype=np.float32)[:, None]
        angles = distances / 10000 ** (np.arange(0, width, 2, dtype=np.float32) / width)
        self.table = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, width)
        self.length = g.Shape(x, start=1, end=2)
        self.window = g.Sub([MAX_FRAMES], self.length), g.Add([MAX_FRAMES], self.length)
        self.skewed = g.Concat([1, self.heads], self.length, [-1], axis=0)

    def scores(self, query: Value, weights: Checkpoint) -> Value:
        g, heads = self.g, self.heads
        keys = self.table @ weights["relative_k_proj.weight"].T
        keys = keys.reshape(len(keys), heads, -1).transpose(1, 0, 2)
        keys = g.Slice(keys / math.sqrt(keys.shape[-1]), *self.window, [1])
        query = g.Transpose(g.Reshape(query, [0, 0, heads, -1]), perm=[0, 2, 1, 3])
        query = g.Add(query, (weights["bias_v"] - weights["bias_u"])[:, None])
        by_distance = g.fused("FusedMatMul", query, keys, transB=1)
        # Rows of 2T distances, reread as rows of 2T - 1, each slip by one: distance becomes key.
        flat = g.Slice(g.Reshape(by_distance, [1, heads, -1]), self.length, [2**62], [2])
        return g.Slice(g.Reshape(flat, self.skewed), [0], self.length, [3])


def _self_attention(g: Graph, x: Value, weights: Checkpoint, positions: _Positions) -> Value:
    q, k, v = (Affine.read(weights / f"{name}_proj") for name in "qkv")
    query, key, value = g.split(linear(g, x, Affine.stack(q.shifted(weights["bias_u"]), k, v)), 3)
    bias = positions.scores(query, weights)
    return linear(
        g, attention(g, query, key, value, positions.heads, bias=bias), weights / "o_proj"
    )


def _half_feed_forward(g: Graph, x: Value, block: Checkpoint, number: int, act: str) -> Value:
    weights, norm = block / f"feed_forward{number}", block / f"norm_feed_forward{number}"
    up, down = Affine.read(weights / "linear1"), Affine.read(weights / "linear2")
    if g.precision == "int8":
        alive = living_units(norm["weight"], norm["bias"], up, down)
        up, down = (
            Affine(up.weight[alive], up.bias[alive]),
            Affine(down.weight[:, alive], down.bias),
        )
    x = activation(g, linear(g, layer_norm(g, x, norm), up), act)
    return linear(g, x, down.scaled(0.5))


def living_units(gain: np.ndarray, shift: np.ndarray, up: Affine, down: Affine) -> np.ndarray:
    """Which hidden units can fire, given the norm before them.

    Training left an eighth of Parakeet's dead: their input rests far below zero, and their output
    weights have decayed. What they add is much less than int8 rounds away.
    """
    spread = np.maximum(np.linalg.norm(up.weight * gain, axis=1), 1e-12)
    rest = (up.weight @ shift + up.bias) / spread
    voice = np.linalg.norm(down.weight, axis=0)
    alive: np.ndarray = (rest > min(np.percentile(rest, 75), 0) - 4) | (voice >= np.median(voice))
    return alive


def _convolution(g: Graph, x: Value, weights: Checkpoint, act: str) -> Value:
    signal, gate = g.split(linear(g, x, weights / "pointwise_conv1"), 2)
    x = g.Mul(signal, g.Sigmoid(gate))
    norm = weights / "norm"
    gain = norm["weight"] / np.sqrt(norm["running_var"] + 1e-5)
    depthwise = Affine.read(weights / "depthwise_conv").shifted(-norm["running_mean"])
    depthwise = depthwise.scaled(gain).shifted(norm["bias"])
    channels, size = depthwise.weight.shape
    # As a 2-D convolution this runs on the blocked depthwise kernel; 1-D has no such kernel.
    x = g.Conv(
        g.Transpose(g.Reshape(x, [1, 1, -1, channels]), perm=[0, 3, 1, 2]),
        depthwise.weight.reshape(channels, 1, 1, size),
        depthwise.bias,
        group=channels,
        pads=[0, size // 2, 0, size // 2],
    )
    x = g.Reshape(g.Transpose(x, perm=[0, 2, 3, 1]), [1, -1, channels])
    return linear(g, activation(g, x, act), weights / "pointwise_conv2")


def _predictor(g: Graph, weights: Checkpoint, config: dict[str, Any]) -> None:
    """One LSTM step for a batch of hypotheses. A state is every layer's h and c, side by side."""
    width, layers = config["decoder_hidden_size"], config["num_decoder_layers"]
    tokens = g.input("tokens", ["batch"], np.int64)
    state = g.split(g.input("state", ["batch", 2 * layers * width]), 2 * layers)

    def gates(source: str, layer: int) -> Affine:
        return Affine(*(weights[f"lstm.{part}_{source}_l{layer}"] for part in ("weight", "bias")))

    # The first layer's input depends on the token alone, so its product is looked up.
    first = gates("ih", 0)
    x = embedding(g, tokens, weights["embedding.weight"] @ first.weight.T + first.bias)
    for layer in range(layers):
        from_input = linear(g, x, gates("ih", layer)) if layer else x
        from_state = linear(g, state[2 * layer], gates("hh", layer))
        admit, forget, candidate, emit = g.split(g.Add(from_input, from_state), 4)
        kept = g.Mul(g.Sigmoid(forget), state[2 * layer + 1])
        cell = g.Add(kept, g.Mul(g.Sigmoid(admit), g.Tanh(candidate)))
        x = g.Mul(g.Sigmoid(emit), g.Tanh(cell))
        state[2 * layer : 2 * layer + 2] = x, cell
    g.output("prediction", linear(g, x, weights / "decoder_projector"))
    g.output("next_state", g.Concat(*state, axis=1))


def _joint(g: Graph, weights: Checkpoint, config: dict[str, Any]) -> None:
    width = config["decoder_hidden_size"]
    hidden = g.Add(g.input("frames", ["batch", width]), g.input("predictions", ["batch", width]))
    logits = linear(g, activation(g, hidden, config["hidden_act"]), weights / "head")
    sizes = [config["vocab_size"], len(config["durations"])]
    tokens, durations = g.node("Split", logits, sizes, outputs=2, axis=1)
    g.output("tokens", g.LogSoftmax(tokens))
    g.output("durations", g.LogSoftmax(durations))
