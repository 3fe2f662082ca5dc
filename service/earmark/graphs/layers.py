"""The layers that model families share. Sequences are [batch, time, channels]."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from onnx import TensorProto

from earmark.errors import ModelLoadError
from earmark.graphs.builder import Graph, Operand, Value
from earmark.graphs.checkpoint import Checkpoint

_BLOCK = 64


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
    elif g.grain == "step":
        product = _product_by_step(g, x, layer.weight)
    elif g.grain == "block":
        return _product_by_block(g, x, layer.weight, bias)
    else:
        weight, scale = _quantize(layer.weight)
        return g.fused("DynamicQuantizeMatMul", x, weight.T, scale, None, bias)
    return product if bias is None else g.Add(product, bias)


def _product_by_step(g: Graph, x: Value, weight: np.ndarray) -> Value:
    """For a batch of one. A loud step then takes no precision from the quiet ones."""
    peaks = g.Max(g.ReduceMax(x, [2]), g.Neg(g.ReduceMin(x, [2])), 1e-12)
    x_scale = g.Div(peaks, 127.0)
    middle = np.array(128, np.uint8)
    flat = g.Reshape(x_scale, [-1])
    x = g.QuantizeLinear(x, flat, g.Expand(middle, g.Shape(flat)), axis=1)
    weight, scale = _quantize(weight)
    return g.Mul(g.fused("MatMulIntegerToFloat", x, weight.T, 1.0, scale, middle), x_scale)


def _product_by_block(g: Graph, x: Value, weight: np.ndarray, bias: Operand) -> Value:
    rows, columns = weight.shape
    blocks = np.pad(weight, [(0, 0), (0, -columns % _BLOCK)]).reshape(rows, -1, _BLOCK)
    signed, scale = _quantize(blocks)
    operands = x, signed.view(np.uint8) ^ 128, scale, None, None, bias
    return g.fused(
        "MatMulNBits", *operands, K=columns, N=rows, bits=8, block_size=_BLOCK, accuracy_level=4
    )


def _quantize(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    scaled = weight / scale[..., None]
    return np.rint(scaled, out=scaled).astype(np.int8), scale


def windows(g: Graph, x: Value, size: int, stride: int) -> Value:
    """Every `stride`-th run of `size` steps, as one step with their channels side by side."""
    limit = g.Sub(g.Squeeze(g.Shape(x, start=1, end=2)), size - 1)
    steps = g.Add(g.Unsqueeze(g.Range(0, limit, stride), [1]), np.arange(size))
    return g.Reshape(g.Gather(x, steps, axis=1), [0, 0, -1])


def convolution(
    g: Graph,
    x: Value,
    module: Checkpoint,
    stride: int = 1,
    pads: tuple[int, int] = (0, 0),
    *,
    exact: bool = False,
) -> Value:
    """A convolution over time as a matrix product, which has much faster kernels."""
    kernel = module["weight"]
    layer = Affine(kernel.transpose(0, 2, 1).reshape(len(kernel), -1), Affine.read(module).bias)
    if any(pads):
        x = g.Pad(x, pads, None, [1])
    return linear(g, windows(g, x, kernel.shape[2], stride), layer, exact=exact)


def embedding(g: Graph, ids: Value, table: np.ndarray) -> Value:
    if g.precision == "fp32":
        return g.Gather(table, ids)
    return g.Cast(g.Gather(table.astype(np.float16), ids), to=TensorProto.FLOAT)


def layer_norm(g: Graph, x: Value, module: Checkpoint, epsilon: float = 1e-5) -> Value:
    return g.LayerNormalization(x, module["weight"], module.get("bias"), epsilon=epsilon)


def standardize(g: Graph, x: Value, epsilon: float) -> Value:
    """Mean 0 and variance 1 over the whole tensor."""
    flat = g.InstanceNormalization(g.Reshape(x, [1, 1, -1]), [1.0], [0.0], epsilon=epsilon)
    return g.Reshape(flat, g.Shape(x))


def rms_norm(g: Graph, x: Value, module: Checkpoint, epsilon: float) -> Value:
    return g.SimplifiedLayerNormalization(x, module["weight"], epsilon=epsilon, axis=-1)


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
