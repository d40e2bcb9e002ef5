"""Reads HLO text, HLO protos and JAX's lowered and compiled programs."""

from __future__ import annotations

import io

from ...ir import Model, ModelBuilder
from ..common.source import Source
from . import proto, text
from .format import is_text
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
    data = source.content.read()
    # Every instruction in a proto has a field with this tag, which no text holds.
    if not is_text(source.head) and b"\x12" in source.head:
        return proto.parse(data)
    return text.parse(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read())
