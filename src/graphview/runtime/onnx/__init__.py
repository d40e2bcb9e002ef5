"""Runs, times and optimises ONNX models with ONNX Runtime."""
