"""The graph that ONNX Runtime would execute."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from ...ir import Model
from ...readers import load
from .sessions import open_session, session_options

_LEVELS = ("basic", "extended", "all")


def optimize_model(model: Model, level: str) -> Model:
    """Has ONNX Runtime save the model as optimised at a level, and reads that."""
    if level not in _LEVELS:
        raise ValueError(f"There is no level {level!r}. Pass one of: {', '.join(_LEVELS)}.")
    options = session_options(level)
    with TemporaryDirectory(prefix="graphview-") as folder:
        path = Path(folder, "optimized.onnx")
        options.optimized_model_filepath = str(path)
        # Otherwise the result may point into the source's weight files, or exceed 2 GB.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights"
        )
        options.add_session_config_entry("session.disable_prepacking", "1")
        open_session(model, options)
        proto = onnx.load(path)
    return replace(load(proto), name=f"{model.name} ({level})")
