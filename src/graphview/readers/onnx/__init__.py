"""Reads ONNX from a path, bytes or a `ModelProto`."""
