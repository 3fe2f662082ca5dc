"""From a publisher's safetensors to our own ONNX graphs, and running them."""
