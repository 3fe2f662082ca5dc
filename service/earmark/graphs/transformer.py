"""Transformer parts, and the one decoder graph that every autoregressive family fills in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import ModelLoadError
from earmark.graphs.builder import Graph, Operand, Value
from earmark.graphs.checkpoint import Checkpoint
from earmark.graphs.layers import Affine, activation, attention, layer_norm, linear

# What is done to queries or keys between their projection and their use.
Transform = Callable[[Value], Value]


class Heads(NamedTuple):
    queries: int
    keys: int
    """Fewer than `queries` where a group of heads shares its keys and values."""
    size: int

    @classmethod
    def read(cls, config: dict[str, Any], prefix: str = "") -> "Heads":
        queries = config[f"{prefix}num_attention_heads"]
        keys = config.get(f"{prefix}num_key_value_heads") or queries
        return cls(queries, keys, config.get("head_dim") or config["hidden_size"] // queries)


def rotary(
    g: Graph, positions: Value, limit: int, config: dict[str, Any], size: int, *, interleaved: bool
) -> Callable[[int], Transform]:
    """Rotary position encoding for a number of heads, at `positions` [1, time] below `limit`."""
    # transformers 4 wrote these at the top level.
    rope = config | (config.get("rope_scaling") or {}) | (config.get("rope_parameters") or {})
    if rope.get("rope_type", "default") != "default":
        raise ModelLoadError(f"The rope_type {rope['rope_type']!r} is not supported.")
    span = int(size * rope.get("partial_rotary_factor", 1.0))
    angles = np.arange(limit)[:, None] / rope["rope_theta"] ** (np.arange(0, span, 2) / span)
    tables = g.constant(np.cos(angles)), g.constant(np.sin(angles))
    layout = {"interleaved": int(interleaved), "rotary_embedding_dim": 2 * angles.shape[1]}
    return lambda heads: (
        lambda x: g.fused("RotaryEmbedding", x, positions, *tables, num_heads=heads, **layout)
    )


def _project(g: Graph, x: Value, *layers: Affine) -> list[Value]:
    sizes = [len(layer.weight) for layer in layers]
    stacked = linear(g, x, Affine.stack(*layers))
    return g.node("Split", stacked, sizes, outputs=len(layers), axis=-1)


def _output(g: Graph, x: Value, module: Checkpoint) -> Value:
    return linear(g, x, module / ("out_proj" if "out_proj.weight" in module else "o_proj"))


def self_attention(
    g: Graph,
    x: Value,
    module: Checkpoint,
    heads: Heads,
    *,
    bias: Operand = None,
    rotate: Transform = lambda x: x,
) -> Value:
    """An encoder's attention, from its projections to its output layer."""

    def ungrouped(name: str) -> Affine:
        layer = Affine.read(module / name)
        by_head = np.arange(len(layer.bias)).reshape(-1, heads.size)
        rows = by_head.repeat(heads.queries // len(by_head), axis=0).ravel()
        return Affine(layer.weight[rows], layer.bias[rows])

    query, key, value = _project(g, x, *(ungrouped(f"{name}_proj") for name in "qkv"))
    mixed = attention(g, rotate(query), rotate(key), value, heads.queries, bias=bias)
    return _output(g, mixed, module)


def feed_forward(g: Graph, x: Value, first: Checkpoint, second: Checkpoint, act: str) -> Value:
    return linear(g, activation(g, linear(g, x, first), act), second)


def gated_feed_forward(
    g: Graph, x: Value, first: Affine | Checkpoint, second: Checkpoint, act: str
) -> Value:
    """`first` gives the signal and then its gate."""
    signal, gate = g.split(linear(g, x, first), 2)
    return linear(g, g.Mul(signal, activation(g, gate, act)), second)


def whisper_encoder(
    g: Graph, x: Value, weights: Checkpoint, config: dict[str, Any], bias: Value
) -> Value:
    """The layers of Whisper's encoder, which Qwen3-ASR's shares."""
    count, act = config["encoder_attention_heads"], config["activation_function"]
    heads = Heads(count, count, config["d_model"] // count)
    for index in range(config["encoder_layers"]):
        block = weights / "layers" / index
        normed = layer_norm(g, x, block / "self_attn_layer_norm")
        x = g.Add(x, self_attention(g, normed, block / "self_attn", heads, bias=bias))
        normed = layer_norm(g, x, block / "final_layer_norm")
        x = g.Add(x, feed_forward(g, normed, block / "fc1", block / "fc2", act))
    return x


def output_memory(g: Graph, states: Value, decoder: Checkpoint, layers: int, heads: Heads) -> None:
    """End an encoder with each decoder layer's cross-attention keys and values."""
    for index in range(layers):
        module = decoder / "layers" / index / "encoder_attn"
        for name, order in (("k_proj", [2, 0, 3, 1]), ("v_proj", [2, 0, 1, 3])):
            x = g.Reshape(linear(g, states, module / name), [1, -1, heads.keys, heads.size])
            g.output(f"{name}{index}", g.Transpose(x, perm=order))


class DecoderGraph:
    """Reads some tokens after a cache, and scores what follows the last few.

    There is no batch. A beam's hypotheses are branches of one tree in one cache, and `mask` shows
    each token its ancestors. So a step copies nothing per hypothesis, and reads the audio's keys
    once for all of them. A prompt is a tree with one branch.
    """

    def __init__(self, g: Graph, layers: int, heads: Heads) -> None:
        self.g, self._heads = g, heads
        self.tokens = g.input("tokens", [1, "new"], np.int64)
        self.positions = g.input("positions", [1, "new"], np.int64)
        self._mask = g.input("mask", ["new", "all"])
        self._first_scored = g.input("first_scored", [1], np.int64)
        shape = heads.keys, 1, "old", heads.size
        self._past = [g.input(f"past{index}", shape) for index in range(2 * layers)]
        self._present: list[Value] = []

    def self_attention(
        self,
        x: Value,
        module: Checkpoint,
        place_query: Transform = lambda x: x,
        place_key: Transform = lambda x: x,
    ) -> Value:
        g, heads = self.g, self._heads
        query, key, value = _project(g, x, *(Affine.read(module / f"{n}_proj") for n in "qkv"))
        for new in (place_key(key), value):
            past = self._past[len(self._present)]
            self._present.append(g.Concat(past, self._by_head(new, heads.keys), axis=2))
        keys, values = self._present[-2:]
        query = self._by_head(place_query(query), heads.queries)
        scores = g.fused("FusedMatMul", query, keys, transB=1, alpha=heads.size**-0.5)
        return self._mix(g.Softmax(g.Add(scores, self._mask)), values, module)

    def cross_attention(
        self, x: Value, module: Checkpoint, bias: Value | None = None
    ) -> tuple[Value, Value]:
        """The result and the attention weights. Adds the inputs that `output_memory` feeds."""
        g, heads, layer = self.g, self._heads, len(self._present) // 2
        keys = g.input(f"keys{layer}", [heads.keys, 1, heads.size, "frames"])
        values = g.input(f"values{layer}", [heads.keys, 1, "frames", heads.size])
        query = linear(g, x, Affine.read(module / "q_proj").scaled(heads.size**-0.5))
        scores = g.MatMul(self._by_head(query, heads.queries), keys)
        weights = g.Softmax(g.Add(scores, bias) if bias else scores)
        return self._mix(weights, values, module), weights

    def scored(self, x: Value, axis: int = 1) -> Value:
        """Only the tokens whose successors are asked for."""
        return self.g.Slice(x, self._first_scored, [2**62], [axis])

    def finish(self, x: Value, head: Checkpoint, embeddings: Checkpoint) -> None:
        """A checkpoint that ties its output layer to its embeddings stores only those."""
        g = self.g
        logits = linear(g, self.scored(x), head if "weight" in head else embeddings)
        g.output("logprobs", g.LogSoftmax(g.Squeeze(logits, [0])))
        for index, present in enumerate(self._present):
            g.output(f"present{index}", present)

    def _by_head(self, x: Value, count: int) -> Value:
        """[key heads, heads in a group, time, size]"""
        keys, size = self._heads.keys, self._heads.size
        return self.g.Transpose(
            self.g.Reshape(x, [-1, keys, count // keys, size]), perm=[1, 2, 0, 3]
        )

    def _mix(self, weights: Value, values: Value, module: Checkpoint) -> Value:
        g, heads = self.g, self._heads
        mixed = g.Transpose(g.MatMul(weights, values), perm=[2, 0, 1, 3])
        return _output(g, g.Reshape(mixed, [1, -1, heads.queries * heads.size]), module)
