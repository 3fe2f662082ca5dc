"""wav2vec 2.0 with a CTC head, from samples to log probabilities, as one ONNX graph."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from earmark.errors import ModelLoadError
from earmark.graphs.builder import Graph, Precision, Value, write_graph
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import activation, convolution, layer_norm, linear, standardize, windows
from earmark.graphs.transformer import Heads, feed_forward, self_attention
from earmark.models.base import read_json


def build(weights: Checkpoint, config: dict[str, Any], out: Path, precision: Precision) -> None:
    if config.get("add_adapter") or config.get("adapter_attn_dim"):
        raise ModelLoadError("wav2vec2 checkpoints with adapter layers are not supported.")
    model = weights / "wav2vec2"
    with write_graph(out / "encoder.onnx", precision, "step") as g:
        x = g.input("audio", [1, "samples"])
        if _normalizes(out):
            x = standardize(g, x, 1e-7)
        x = _features(g, g.Unsqueeze(x, [2]), model / "feature_extractor" / "conv_layers", config)
        x = layer_norm(g, x, model / "feature_projection.layer_norm", config["layer_norm_eps"])
        x = linear(g, x, model / "feature_projection.projection", exact=True)
        x = _transformer(g, x, model / "encoder", config)
        g.output("logprobs", g.LogSoftmax(linear(g, x, weights / "lm_head", exact=True)))


def _normalizes(folder: Path) -> bool:
    """transformers 5 moved the front end's settings into the processor's file."""
    if (path := folder / "preprocessor_config.json").exists():
        return bool(read_json(path)["do_normalize"])
    if (path := folder / "processor_config.json").exists():
        return bool(read_json(path)["feature_extractor"]["do_normalize"])
    raise ModelLoadError("The checkpoint lacks preprocessor_config.json.")


def _features(g: Graph, x: Value, layers: Checkpoint, config: dict[str, Any]) -> Value:
    grouped = config["feat_extract_norm"] == "group"
    for index, stride in enumerate(config["conv_stride"]):
        layer = layers / index
        if grouped and not index:
            x = _normalized_convolution(g, x, layer, stride)
        else:
            x = convolution(g, x, layer / "conv", stride, exact=not index)
        if not grouped:
            x = layer_norm(g, x, layer / "layer_norm")
        x = activation(g, x, config["feat_extract_activation"])
    return x


def _normalized_convolution(g: Graph, x: Value, layer: Checkpoint, stride: int) -> Value:
    """The first convolution, each channel normalised over time, in one product.

    Its output is the model's largest tensor. The channels' variances follow from the covariance
    of the few samples in a window, so the norm goes into the weights instead of over the output.
    """
    kernel, norm = layer["conv.weight"][:, 0].T, layer / "layer_norm"
    x = g.Squeeze(windows(g, x, len(kernel), stride), [0])
    x = g.Sub(x, g.ReduceMean(x, [0]))
    # In doubles: a filter that rejects most of the signal has a variance near rounding error.
    wide, filters = g.Cast(x, to=TensorProto.DOUBLE), g.Cast(kernel, to=TensorProto.DOUBLE)
    covariance = g.MatMul(g.Transpose(wide), wide)
    energy = g.ReduceSum(g.Mul(g.MatMul(covariance, filters), filters), [0])
    steps = g.Cast(g.Shape(x, end=1), to=TensorProto.FLOAT)
    variance = g.Div(g.Cast(energy, to=TensorProto.FLOAT), steps)
    scaled = g.Div(kernel * norm["weight"], g.Sqrt(g.Add(variance, 1e-5)))
    with_ones = g.Unsqueeze(g.Pad(x, [0, 1], 1.0, [1]), [0])
    return g.MatMul(with_ones, g.Concat(scaled, norm["bias"][None], axis=0))


def _transformer(g: Graph, x: Value, weights: Checkpoint, config: dict[str, Any]) -> Value:
    heads, norm_first = Heads.read(config), config["do_stable_layer_norm"]

    def norm(x: Value, module: Checkpoint, wanted: bool) -> Value:
        return layer_norm(g, x, module, config["layer_norm_eps"]) if wanted else x

    x = g.Add(x, _positions(g, x, weights / "pos_conv_embed.conv", config))
    x = norm(x, weights / "layer_norm", not norm_first)
    for index in range(config["num_hidden_layers"]):
        block = weights / "layers" / index
        first, second = block / "layer_norm", block / "final_layer_norm"
        mixed = self_attention(g, norm(x, first, norm_first), block / "attention", heads)
        x = norm(g.Add(x, mixed), first, not norm_first)
        dense = block / "feed_forward.intermediate_dense", block / "feed_forward.output_dense"
        fed = feed_forward(g, norm(x, second, norm_first), *dense, config["hidden_act"])
        x = norm(g.Add(x, fed), second, not norm_first)
    return norm(x, weights / "layer_norm", norm_first)


def _positions(g: Graph, x: Value, module: Checkpoint, config: dict[str, Any]) -> Value:
    names = ["weight_g", "weight_v"]
    if names[0] not in module:
        names = [f"parametrizations.weight.original{index}" for index in range(2)]
    length, direction = (module[name] for name in names)
    kernel = length * direction / np.sqrt((direction**2).sum(axis=(0, 1), keepdims=True))
    size = kernel.shape[2]
    # As a 2-D convolution this runs on the blocked kernel.
    x = g.Conv(
        g.Transpose(g.Unsqueeze(x, [1]), perm=[0, 3, 1, 2]),
        kernel[:, :, None],
        module["bias"],
        group=config["num_conv_pos_embedding_groups"],
        pads=[0, size // 2, 0, (size - 1) // 2],
    )
    x = g.Squeeze(g.Transpose(x, perm=[0, 2, 3, 1]), [1])
    return activation(g, x, config["feat_extract_activation"])
