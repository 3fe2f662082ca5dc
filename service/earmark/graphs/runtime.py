"""The one place that opens onnxruntime sessions."""

from pathlib import Path

import numpy as np
import onnxruntime


class Network:
    """A loaded graph: call it with its inputs in order. Safe to call from many threads."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Every call has a new length, so a memory plan would never be reused.
        options.enable_mem_pattern = False
        # Without VNNI, unsigned × signed 8-bit products saturate; this makes both unsigned there.
        options.add_session_config_entry("session.x64quantprecision", "1")
        # An idle pool must not spin on a core that the search or another call could use.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs: list[str] = [each.name for each in self.session.get_inputs()]
        self.outputs: list[str] = [each.name for each in self.session.get_outputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        feed = dict(zip(self.inputs, inputs, strict=True))
        outputs: list[np.ndarray] = self.session.run(self.outputs, feed)
        return outputs
