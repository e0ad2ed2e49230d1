"""Writing a policy as an ONNX file."""
