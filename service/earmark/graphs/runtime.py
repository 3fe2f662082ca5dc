"""The one place that opens onnxruntime sessions."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

_PROVIDERS = ["CPUExecutionProvider"]

# Told the seconds of work that were dropped. It may wait, or raise.
OnStop = Callable[[float], None]
_fitted: ContextVar[tuple["Brake", OnStop] | None] = ContextVar("brake", default=None)


@cache
def products_saturate() -> bool:
    """Whether unsigned × signed 8-bit products overflow here, as they do on x86 without VNNI."""
    size = 64
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weight"], ["y"])],
        "probe",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [size, size])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [size, size])],
        [numpy_helper.from_array(np.full((size, size), 127, np.int8), "weight")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, _PROVIDERS)
    [sums] = session.run(None, {"x": np.full((size, size), 255, np.uint8)})
    return bool((sums != 255 * 127 * size).any())


class Brake:
    """Lets one thread stop another's calls, within an operator's time."""

    def __init__(self) -> None:
        self.options = onnxruntime.RunOptions()
        self.options.log_severity_level = 4  # A stop is no error, and real ones are raised.

    @property
    def is_on(self) -> bool:
        return bool(self.options.terminate)

    def set(self, on: bool) -> None:
        self.options.terminate = on

    @contextmanager
    def fitted(self, on_stop: OnStop) -> Iterator[None]:
        """Govern this thread's calls. A stopped call starts again when `on_stop` returns."""
        if self.is_on:
            on_stop(0.0)
        token = _fitted.set((self, on_stop))
        try:
            yield
        finally:
            _fitted.reset(token)


class Network:
    """A loaded graph: call it with its inputs in order. Safe to call from many threads."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Every call has a new length, so a memory plan would never be reused.
        options.enable_mem_pattern = False
        if products_saturate():
            # This makes the weights unsigned, which is exact everywhere but half as fast.
            options.add_session_config_entry("session.x64quantprecision", "1")
        # Long enough to bridge two operators. Any longer, and under load the pool's threads spin
        # on cores that other calls need.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "10")
        self.session = onnxruntime.InferenceSession(path, options, _PROVIDERS)
        self.inputs: list[str] = [each.name for each in self.session.get_inputs()]
        self.outputs: list[str] = [each.name for each in self.session.get_outputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        feed = dict(zip(self.inputs, inputs, strict=True))
        if not (fitted := _fitted.get()):
            return list(self.session.run(self.outputs, feed))
        brake, on_stop = fitted
        while True:
            began = time.monotonic()
            try:
                return list(self.session.run(self.outputs, feed, brake.options))
            except Fail:
                if not brake.is_on:
                    raise
            on_stop(time.monotonic() - began)
