"""This package writes a policy as an ONNX file, and plays such a file."""
