"""The one place that opens onnxruntime sessions."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

_PROVIDERS = ["CPUExecutionProvider"]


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
        outputs: list[np.ndarray] = self.session.run(self.outputs, feed)
        return outputs
