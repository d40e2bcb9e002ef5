"""The table of formats. Each package declares its own as `FORMAT` in its `format.py`."""

from __future__ import annotations

from importlib import import_module

from .common.declaration import Format

# The first format that recognises a source reads it.
_PACKAGES = (
    "safetensors",  # Its first bytes are a length, which may look like anything.
    "keras",  # Its models are also instances of TensorFlow's or PyTorch's classes.
    "coreml",  # Its files start like those of ONNX.
    "onnx",
    "hlo",  # Its protos start like those of TensorFlow.
    "tensorflow",
    "pytorch.live",
    "jax",
    "tflite",
    "pytorch.pt2",
    "builder",
    "webdnn",
    "nncase",
    "huggingface",  # A folder of another format may also hold a config.json.
)

FORMATS: list[Format] = [import_module(f".{name}.format", __package__).FORMAT for name in _PACKAGES]
