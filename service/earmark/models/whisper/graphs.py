"""Whisper's encoder and decoder as ONNX graphs."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.features import whisper_log_mel
from earmark.graphs.builder import Graph, Precision, write_graph
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import activation, convolution, embedding, layer_norm
from earmark.graphs.transformer import (
    DecoderGraph,
    Heads,
    feed_forward,
    output_memory,
    whisper_encoder,
)
from earmark.models.base import read_json


def build(weights: Checkpoint, config: dict[str, Any], out: Path, precision: Precision) -> None:
    count = config["decoder_attention_heads"]
    heads = Heads(count, count, config["d_model"] // count)
    aligning = read_json(out / "generation_config.json").get("alignment_heads") or []
    with write_graph(out / "encoder.onnx", precision, "step") as g:
        _encoder(g, weights / "model", config, heads)
    with write_graph(out / "decoder.onnx", precision, "block") as g:
        _decoder(g, weights, config, heads, aligning)
    (out / "built.json").write_text(json.dumps({"precision": precision}))


def _encoder(g: Graph, model: Checkpoint, config: dict[str, Any], heads: Heads) -> None:
    """The inputs after the spectrum are those of a `Window`."""
    weights = model / "encoder"
    x = g.Unsqueeze(whisper_log_mel(g, config["num_mel_bins"]), [0])
    x = activation(g, convolution(g, x, weights / "conv1", 1, (1, 1), exact=True), "gelu")
    x = activation(g, convolution(g, x, weights / "conv2", 2, (1, 1)), "gelu")
    x = g.Gather(x, g.input("sources", ["kept"], np.int64), axis=1)
    positions = g.input("positions", ["kept"], np.int64)
    x = g.Add(x, embedding(g, positions, weights["embed_positions.weight"]))
    kept = g.Shape(positions)
    bias = g.Expand(g.input("log_counts", ["kept"]), g.Concat([1, 1], kept, kept, axis=0))
    states = layer_norm(g, whisper_encoder(g, x, weights, config, bias), weights / "layer_norm")
    g.output("states", states)
    output_memory(g, states, model / "decoder", config["decoder_layers"], heads)


def _decoder(
    g: Graph, model: Checkpoint, config: dict[str, Any], heads: Heads, aligning: list[list[int]]
) -> None:
    weights, act = model / "model" / "decoder", config["activation_function"]
    decoder = DecoderGraph(g, config["decoder_layers"], heads)
    log_counts = g.input("log_counts", ["frames"])
    x = embedding(g, decoder.tokens, weights["embed_tokens.weight"])
    x = g.Add(x, embedding(g, decoder.positions, weights["embed_positions.weight"]))
    alignments = []
    for index in range(config["decoder_layers"]):
        block = weights / "layers" / index
        normed = layer_norm(g, x, block / "self_attn_layer_norm")
        x = g.Add(x, decoder.self_attention(normed, block / "self_attn"))
        normed = layer_norm(g, x, block / "encoder_attn_layer_norm")
        heard, attention = decoder.cross_attention(normed, block / "encoder_attn", log_counts)
        x = g.Add(x, heard)
        normed = layer_norm(g, x, block / "final_layer_norm")
        x = g.Add(x, feed_forward(g, normed, block / "fc1", block / "fc2", act))
        if chosen := [head for layer, head in aligning if layer == index]:
            alignments.append(g.Gather(decoder.scored(attention, axis=2), chosen))
    x = layer_norm(g, x, weights / "layer_norm")
    decoder.finish(x, model / "proj_out", weights / "embed_tokens")
    if alignments:
        by_head = g.Squeeze(g.Concat(*alignments, axis=0), [1])
        g.output("attention", g.Transpose(by_head, perm=[1, 0, 2]))
