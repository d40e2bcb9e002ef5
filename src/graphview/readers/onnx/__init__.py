"""Reads ONNX from a path, bytes or a `ModelProto`."""

from __future__ import annotations

import onnx

from ...ir import Model, ModelBuilder, TypeTable
from ..source import Source
from .graphs import GraphReader
from .shapes import fast_types
from .tensors import TensorReader


def read(source: Source) -> Model:
    proto = onnx.load_from_string(source.content.read()) if source.content else source.live
    name = source.path.stem if source.path else proto.graph.name or "model"
    builder = ModelBuilder(name, "ONNX")
    reader = GraphReader(proto, builder, TensorReader([], None, builder.warn))
    reader.read()
    builder.description = f"ONNX opset {reader.opsets['']}"
    return builder.finish(TypeTable(lambda: fast_types(proto)))
