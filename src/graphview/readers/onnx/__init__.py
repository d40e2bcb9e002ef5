"""Reads ONNX from a path, bytes or a `ModelProto`."""

from .reader import OnnxSource, read

__all__ = ["OnnxSource", "read"]
