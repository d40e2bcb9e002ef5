"""Starts ONNX Runtime on a model, quietly and on the CPU."""

from __future__ import annotations

import copy
import os
from pathlib import Path
from typing import Any

from google.protobuf.message import EncodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto

from ...ir import Model, ModelError
from ...readers.common.extras import require
from ...readers.onnx.external import location_entries, locations_in
from ...readers.onnx.reader import OnnxSource, onnx_source
from ...readers.onnx.types import text

LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_FATAL_ONLY = 4
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
_NO_FILE = "unreadable weight file"


def session_options(level: str) -> Any:
    """The runtime's `SessionOptions` for one of `LEVELS`, to adjust before `open_session`."""
    runtime = require("onnxruntime", "run")
    options = runtime.SessionOptions()
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, LEVELS[level])
    options.log_severity_level = _FATAL_ONLY
    return options


def open_session(model: Model, options: Any, part: ModelProto | None = None) -> Any:
    """An `InferenceSession` of the model, or of a `part` that shares its weight files.

    `part` is changed.
    """
    runtime = require("onnxruntime", "run")
    source = onnx_source(model)
    given: str | bytes
    unreadable = None
    if part is None and source.file and _has_plain_weights(source, locations_in(source.file)):
        given = str(source.file.path)
    else:
        proto = source.proto() if part is None else part
        if any(location_entries(proto)):
            if source.path is None:
                raise ModelError(
                    f"The weights of {model.name} are in other files. Pass the model's path."
                )
            proto = copy.copy(proto) if part is None and source.is_live else proto
            unreadable = _point_at_real_files(proto, source, options)
        given = _serialized(proto, model)
        del proto
    try:
        # The fallback would print the error and try the same provider again.
        return runtime.InferenceSession(
            given, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # The runtime's errors share no other base class.
        reason = unreadable or str(error).strip()
        raise ModelError(f"ONNX Runtime refuses {model.name}: {reason}") from error


def _has_plain_weights(source: OnnxSource, locations: set[str]) -> bool:
    """Whether every weight file lies in the model's folder itself, and is as it was loaded."""
    assert source.path
    for location in locations:
        file = source.weight_files.find(location)
        if isinstance(file, str) or file.path.resolve() != source.path.parent.resolve() / location:
            return False
        file.require_unchanged()
    return True


def _point_at_real_files(proto: ModelProto, source: OnnxSource, options: Any) -> str | None:
    """Names each weight file by its real path, from a folder that holds them all.

    Versions of the runtime differ in which links they follow, and the oldest follow any path. This
    way it reads exactly what the reader allows. Returns why a file cannot be read, if one cannot.
    """
    entries = list(location_entries(proto))
    real: dict[str, Path] = {}
    unreadable = None
    for location in {text(entry.value) for entry in entries}:
        if isinstance(file := source.weight_files.find(location), str):
            unreadable = file  # That does no harm if nothing uses the tensor.
        else:
            file.require_unchanged()
            real[location] = file.path.resolve()
    if real:
        folder = os.path.commonpath([path.parent for path in real.values()])
        options.add_session_config_entry(_WEIGHTS_FOLDER, folder)
    for entry in entries:
        path = real.get(text(entry.value))
        entry.value = os.path.relpath(path, folder) if path else _NO_FILE
    return unreadable


def _serialized(proto: ModelProto, model: Model) -> bytes:
    try:
        return bytes(proto.SerializeToString())
    except (EncodeError, ValueError) as error:
        raise ModelError(
            f"{model.name} is too large to pass from memory. "
            "Save it with external data, and pass its path."
        ) from error
