"""Starts ONNX Runtime on a model, quietly and on the CPU."""

from __future__ import annotations

from typing import Any

from google.protobuf.message import EncodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, TensorProto

from ...ir import Model, ModelError
from ...readers.common.extras import require
from ...readers.onnx.reader import onnx_source

LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_FATAL_ONLY = 4


def session_options(level: str) -> Any:
    """The runtime's `SessionOptions` for one of `LEVELS`, to adjust before `open_session`."""
    runtime = require("onnxruntime", "run")
    options = runtime.SessionOptions()
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, LEVELS[level])
    options.log_severity_level = _FATAL_ONLY
    return options


def open_session(model: Model, options: Any, edited: ModelProto | None = None) -> Any:
    """An `InferenceSession` of the model, or of an `edited` copy that shares its weight files."""
    runtime = require("onnxruntime", "run")
    source = onnx_source(model)
    proto = source.proto() if edited is None else edited
    if source.path:
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(source.path.parent)
        )
    elif any(tensor.data_location == TensorProto.EXTERNAL for tensor in proto.graph.initializer):
        raise ModelError(f"The weights of {model.name} are in other files. Pass the model's path.")
    try:
        given = (
            str(source.path) if source.is_on_disk and edited is None else proto.SerializeToString()
        )
    except (EncodeError, ValueError) as error:
        raise ModelError(
            f"{model.name} is too large to pass from memory. "
            "Save it with external data, and pass its path."
        ) from error
    del proto
    try:
        # The fallback would print the error and try the same provider again.
        return runtime.InferenceSession(
            given, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # The runtime's errors share no other base class.
        raise ModelError(f"ONNX Runtime refuses {model.name}: {str(error).strip()}") from error
