"""Runs an ONNX model on ONNX Runtime."""

from __future__ import annotations

from onnx import ModelProto

from ...ir import Model
from ..contract import Feeds, Record
from ..sessions import onnx_source, open_session, session_options


def execute(model: Model, feeds: Feeds, record: Record) -> None:
    proto = ModelProto()
    proto.CopyFrom(onnx_source(model).proto())
    values = [value for node in model.main.nodes for value in node.outputs]
    for value in values:
        if value not in model.main.outputs:
            proto.graph.output.add(name=value.name)
    session = open_session(model, session_options("none"), proto)
    arrays = session.run([v.name for v in values], {v.name: a for v, a in feeds.items()})
    for value, array in zip(values, arrays, strict=True):
        record((), value, array)
