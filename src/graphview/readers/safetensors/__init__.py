"""Safetensors files, which hold named tensors and no graph."""
