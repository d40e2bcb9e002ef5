"""Reads HLO text, HLO protos and JAX's lowered and compiled programs."""

from __future__ import annotations

import io

from ...ir import Model, ModelBuilder, ModelError
from ..common.source import Source
from . import proto, sniff, text
from .graphs import add_graphs
from .live import serialize_stage
from .module import MalformedError, Module
from .naming import function_name


def read(source: Source) -> Model:
    try:
        module = _parse(source)
    except MalformedError as error:
        raise source.damaged("HLO", str(error)) from error
    builder = ModelBuilder(function_name(module.name), "XLA HLO")
    add_graphs(builder, module)
    return builder.finish(native=source.live or source.path)


def _parse(source: Source) -> Module:
    if source.content is None:
        return proto.parse(serialize_stage(source.live))
    if sniff.is_mlir(source.head):
        raise ModelError(
            f"{source.label} is MLIR, such as StableHLO, and not HLO. "
            'From JAX, pass the Lowered object itself, or lowered.as_text("hlo").'
        )
    data = source.content.read()
    # Every instruction in a proto has a field with this tag, which no text holds.
    if not sniff.is_text(source.head) and b"\x12" in source.head:
        return proto.parse(data)
    return text.parse(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read())
