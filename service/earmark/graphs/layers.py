"""The layers that model families share. Sequences are [batch, time, channels]."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.errors import ModelLoadError
from earmark.graphs.builder import Graph, Operand, Value
from earmark.graphs.checkpoint import Checkpoint


@dataclass(frozen=True)
class Affine:
    """`weight @ x + bias`, in a form that lets constants be folded in before it is written."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def read(cls, module: Checkpoint) -> Self:
        weight, bias = module["weight"], module.get("bias")
        weight = weight.reshape(len(weight), -1)
        return cls(weight, np.zeros(len(weight), np.float32) if bias is None else bias)

    @classmethod
    def stack(cls, *parts: Self) -> Self:
        """One product whose output is the parts' outputs side by side."""
        weights, biases = [part.weight for part in parts], [part.bias for part in parts]
        return cls(np.concatenate(weights), np.concatenate(biases))

    def scaled(self, factor: float | np.ndarray) -> Self:
        by = np.asarray(factor, np.float32)
        return type(self)(self.weight * by[..., None], self.bias * by)

    def shifted(self, offset: np.ndarray) -> Self:
        return type(self)(self.weight, self.bias + offset.reshape(-1))


def linear(g: Graph, x: Value, layer: Affine | Checkpoint, *, exact: bool = False) -> Value:
    """A matrix product in the graph's precision. `exact` keeps a sensitive one in fp32."""
    if isinstance(layer, Checkpoint):
        layer = Affine.read(layer)
    bias = layer.bias if layer.bias.any() else None
    if exact or g.precision == "fp32":
        product = g.MatMul(x, layer.weight.T)
        return product if bias is None else g.Add(product, bias)
    scale = np.maximum(np.abs(layer.weight).max(axis=1), 1e-12) / 127
    weight = np.rint(layer.weight / scale[:, None]).astype(np.int8)
    return g.fused("DynamicQuantizeMatMul", x, weight.T, scale, None, bias)


def layer_norm(g: Graph, x: Value, module: Checkpoint, epsilon: float = 1e-5) -> Value:
    return g.LayerNormalization(x, module["weight"], module.get("bias"), epsilon=epsilon)


def activation(g: Graph, x: Value, name: str) -> Value:
    match name:
        case "silu" | "swish":
            return g.fused("QuickGelu", x, alpha=1.0)
        case "gelu":
            return g.fused("Gelu", x)
        case "relu":
            return g.Relu(x)
    raise ModelLoadError(f"The activation {name!r} is not supported.")


def attention(
    g: Graph,
    query: Value,
    key: Value,
    value: Value,
    heads: int,
    *,
    bias: Operand = None,
    scale: float = 0.0,
) -> Value:
    """Full attention. `bias` is added to the scaled scores; a scale of 0 means 1/√(head size)."""
    return g.fused(
        "MultiHeadAttention", query, key, value, None, None, bias, num_heads=heads, scale=scale
    )
