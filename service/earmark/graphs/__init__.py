"""From a publisher's safetensors to our own ONNX graphs, and running them."""

import os

# onnxruntime reports usage to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
