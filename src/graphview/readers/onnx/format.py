"""Declares the ONNX format."""

from __future__ import annotations

from ..common.declaration import Format
from ..common.protobuf import leading_fields
from ..common.source import Source
from ..tensorflow.format import is_tensorflow_file

# The IR's version is about 10. Any other format's first integer is likely larger.
_IR_VERSIONS = range(1, 64)


def _is_file(source: Source) -> bool:
    """Looks for `ir_version`, then another field of `ModelProto`. A SavedModel starts alike."""
    match leading_fields(source.head):
        case [(1, int(version)), (2 | 3 | 4 | 6 | 7 | 8 | 14, bytes()) | (5, int()), *_]:
            return version in _IR_VERSIONS and not is_tensorflow_file(source)
    return False


FORMAT = Format(
    "onnx",
    "graphview.readers.onnx.reader",
    title="ONNX",
    suffixes=(".onnx",),
    sniff=_is_file,
    classes=("onnx.ModelProto",),
    abilities={
        "run": "graphview.runtime.onnx.runner",
        "time": "graphview.runtime.onnx.profiling",
        "optimize": "graphview.runtime.onnx.optimizing",
        "edit": "graphview.editing.onnx",
    },
)
