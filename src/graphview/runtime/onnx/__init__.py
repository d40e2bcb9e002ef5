"""Runs, times and optimises ONNX models with ONNX Runtime."""

from .runner import execute

__all__ = ["execute"]
