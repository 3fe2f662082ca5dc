"""The encoders of Moonshine and Moonshine Streaming, and the decoder that they share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from earmark.graphs.builder import Graph, Precision, Value, write_graph
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import (
    activation,
    convolution,
    embedding,
    layer_norm,
    linear,
    standardize,
)
from earmark.graphs.transformer import (
    DecoderGraph,
    Heads,
    feed_forward,
    gated_feed_forward,
    output_memory,
    rotary,
    self_attention,
)

# More than the frames of 30 s, and than their tokens.
_MAX_POSITIONS = 1536


def build(weights: Checkpoint, config: dict[str, Any], out: Path, precision: Precision) -> None:
    streaming = "encoder_config" in config
    prefix = "" if streaming else "decoder_"
    heads, layers = Heads.read(config, prefix), config[f"{prefix}num_hidden_layers"]
    model = weights / "model"
    with write_graph(out / "encoder.onnx", precision, "block") as g:
        audio = g.input("audio", ["samples"])
        if streaming:
            states = _streaming_encoder(g, audio, model / "encoder", config["encoder_config"])
        else:
            states = _encoder(g, audio, model / "encoder", config)
        g.output("states", states)
        if streaming:
            states = g.Add(states, embedding(g, _steps(g, states), model["decoder.pos_emb.weight"]))
        if "decoder.proj.weight" in model:
            states = linear(g, states, model / "decoder.proj")
        output_memory(g, states, model / "decoder", layers, heads)
    with write_graph(out / "decoder.onnx", precision, "block") as g:
        _decoder(g, weights, config, heads, layers, config[f"{prefix}hidden_act"])


def frame_length(encoder_config: dict[str, Any]) -> int:
    length: int = round(encoder_config["sample_rate"] * encoder_config["frame_ms"] / 1000)
    return length


def _steps(g: Graph, x: Value) -> Value:
    return g.Unsqueeze(g.Range(0, g.Squeeze(g.Shape(x, start=1, end=2)), 1), [0])


def _encoder_layer(
    g: Graph,
    x: Value,
    block: Checkpoint,
    heads: Heads,
    act: str,
    norm: Callable[[Graph, Value, Checkpoint], Value],
    **placing: Any,
) -> Value:
    normed = norm(g, x, block / "input_layernorm")
    x = g.Add(x, self_attention(g, normed, block / "self_attn", heads, **placing))
    normed = norm(g, x, block / "post_attention_layernorm")
    return g.Add(x, feed_forward(g, normed, block / "mlp.fc1", block / "mlp.fc2", act))


def _encoder(g: Graph, audio: Value, weights: Checkpoint, config: dict[str, Any]) -> Value:
    x = g.Tanh(convolution(g, g.Reshape(audio, [1, -1, 1]), weights / "conv1", 64, exact=True))
    x = g.Add(
        g.Mul(standardize(g, x, 1e-5), weights["groupnorm.weight"]), weights["groupnorm.bias"]
    )
    x = activation(g, convolution(g, x, weights / "conv2", 3), "gelu")
    x = activation(g, convolution(g, x, weights / "conv3", 2), "gelu")
    heads, act = Heads.read(config, "encoder_"), config["encoder_hidden_act"]
    rotate = rotary(g, _steps(g, x), _MAX_POSITIONS, config, heads.size, interleaved=True)
    for index in range(config["encoder_num_hidden_layers"]):
        block = weights / "layers" / index
        x = _encoder_layer(g, x, block, heads, act, layer_norm, rotate=rotate(heads.queries))
    return layer_norm(g, x, weights / "layer_norm")


def _streaming_encoder(
    g: Graph, audio: Value, weights: Checkpoint, config: dict[str, Any]
) -> Value:
    embedder, frame = weights / "embedder", frame_length(config)
    gain = np.full(frame, np.exp(embedder["comp.log_k"]), np.float32)
    x = g.Asinh(g.LayerNormalization(g.Reshape(audio, [1, -1, frame]), gain, epsilon=1e-6))
    x = activation(g, linear(g, x, embedder / "linear", exact=True), "silu")
    x = activation(g, convolution(g, x, embedder / "conv1", 2, (4, 0)), "silu")
    x = convolution(g, x, embedder / "conv2", 2, (4, 0))
    steps = _steps(g, x)
    behind = g.Sub(g.Reshape(steps, [1, 1, -1, 1]), steps)
    windows = [tuple(each) for each in config["sliding_windows"]]
    # A window's sides both count the frame itself.
    biases = {
        (left, right): g.Where(
            g.And(g.Less(behind, left), g.Greater(behind, -max(right, 1))), 0.0, -1e30
        )
        for left, right in dict.fromkeys(windows)
    }
    heads, act = Heads.read(config), config["hidden_act"]
    for index in range(config["num_hidden_layers"]):
        block = weights / "layers" / index
        x = _encoder_layer(g, x, block, heads, act, _offset_norm, bias=biases[windows[index]])
    return _offset_norm(g, x, weights / "final_norm")


def _offset_norm(g: Graph, x: Value, module: Checkpoint) -> Value:
    return g.LayerNormalization(x, module["gamma"] + 1)


def _decoder(
    g: Graph, model: Checkpoint, config: dict[str, Any], heads: Heads, layers: int, act: str
) -> None:
    weights, decoder = model / "model.decoder", DecoderGraph(g, layers, heads)
    rotate = rotary(g, decoder.positions, _MAX_POSITIONS, config, heads.size, interleaved=True)
    places = rotate(heads.queries), rotate(heads.keys)
    x = embedding(g, decoder.tokens, weights["embed_tokens.weight"])
    for block in (weights / "layers" / index for index in range(layers)):
        normed = layer_norm(g, x, block / "input_layernorm")
        x = g.Add(x, decoder.self_attention(normed, block / "self_attn", *places))
        normed = layer_norm(g, x, block / "post_attention_layernorm")
        x = g.Add(x, decoder.cross_attention(normed, block / "encoder_attn")[0])
        normed = layer_norm(g, x, block / "final_layernorm")
        x = g.Add(x, gated_feed_forward(g, normed, block / "mlp.fc1", block / "mlp.fc2", act))
    decoder.finish(layer_norm(g, x, weights / "norm"), model / "proj_out", weights / "embed_tokens")
