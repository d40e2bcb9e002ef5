"""Hands ONNX models to ONNX Runtime, which is imported on first use."""
