"""Reads ONNX from a path, bytes or a `ModelProto`."""

from .reader import OnnxSource, onnx_source, read

__all__ = ["OnnxSource", "onnx_source", "read"]
