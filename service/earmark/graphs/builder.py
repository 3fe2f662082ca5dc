"""Writes an ONNX graph one operator at a time, streaming its weights to disk."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

Precision = Literal["int8", "fp32"]
# How much of an int8 product's input shares one scale. Finer is slower, and safer from outliers.
Grain = Literal["tensor", "step", "block"]

# The name of a tensor in the graph.
Value = str
# Constants can stand wherever a value can: ints become int64, floats float32, None is omitted.
Operand = Value | np.ndarray | float | Sequence[int] | None

_INLINE_BYTES = 1024
_ALIGNMENT = 64


class Graph:
    """`g.Add(a, b)` appends a standard operator, and `g.fused(...)` one of onnxruntime's own."""

    def __init__(self, weights: BinaryIO, precision: Precision, grain: Grain = "tensor") -> None:
        self.precision, self.grain = precision, grain
        self.proto = onnx.GraphProto(name="earmark")
        self._weights = weights
        self._names = (f"v{number}" for number in itertools.count())

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> Value:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, value: Value, dtype: type = np.float32) -> None:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.node.append(helper.make_node("Identity", [value], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, element, None))

    def constant(self, operand: Operand) -> Value:
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = next(self._names)
        if array.nbytes <= _INLINE_BYTES:
            self.proto.initializer.append(numpy_helper.from_array(array, name))
            return name
        self._weights.write(bytes(-self._weights.tell() % _ALIGNMENT))
        tensor = self.proto.initializer.add(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
        )
        tensor.external_data.add(key="location", value=Path(self._weights.name).name)
        tensor.external_data.add(key="offset", value=str(self._weights.tell()))
        tensor.external_data.add(key="length", value=str(array.nbytes))
        self._weights.write(array.tobytes())
        return name

    def node(
        self, operator: str, *operands: Operand, outputs: int = 1, **attributes: Any
    ) -> list[Value]:
        names = [next(self._names) for _ in range(outputs)]
        inputs = [self.constant(operand) for operand in operands]
        # onnxruntime's optimiser crashes on a norm whose last input is named but empty.
        while inputs and not inputs[-1]:
            inputs.pop()
        self.proto.node.append(helper.make_node(operator, inputs, names, names[0], **attributes))
        return names

    def fused(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        return self.node(operator, *operands, domain="com.microsoft", **attributes)[0]

    def split(self, value: Value, parts: int, axis: int = -1) -> list[Value]:
        return self.node("Split", value, outputs=parts, num_outputs=parts, axis=axis)

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        if not operator[0].isupper():
            raise AttributeError(operator)
        return lambda *operands, **attributes: self.node(operator, *operands, **attributes)[0]


@contextmanager
def write_graph(path: Path, precision: Precision, grain: Grain = "tensor") -> Iterator[Graph]:
    with path.with_suffix(".weights").open("wb") as weights:
        graph = Graph(weights, precision, grain)
        yield graph
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph.proto, opset_imports=opsets, ir_version=10), path)
