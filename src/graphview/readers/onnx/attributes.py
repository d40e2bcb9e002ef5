"""A node's attributes as plain Python values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from onnx import AttributeProto, FunctionProto, NodeProto

from .tensors import OnnxTensorReader
from .types import DTYPES, describe, read_type, text

Bound = Mapping[str, AttributeProto]
"""A function's attributes at one call."""

_KIND_OF_FIELD = {
    "f": AttributeProto.FLOAT,
    "i": AttributeProto.INT,
    "s": AttributeProto.STRING,
    "t": AttributeProto.TENSOR,
    "floats": AttributeProto.FLOATS,
    "ints": AttributeProto.INTS,
    "strings": AttributeProto.STRINGS,
}


_ELEMENT_TYPE_NAMES = {
    "to",
    "dtype",
    "output_dtype",
    "output_datatype",
    "precision",
    "softmax_precision",
    "stash_type",
}


class _ElementType(int):
    """An element type's code, which is shown with its name."""

    def __str__(self) -> str:
        return f"{DTYPES[self]} ({int(self)})"


def _integer(proto: AttributeProto) -> int:
    is_type = proto.name in _ELEMENT_TYPE_NAMES and proto.i in DTYPES
    return _ElementType(proto.i) if is_type else proto.i


def _float(value: float) -> float:
    """The shortest number that is the same float32: 1e-05 for 9.999999747378752e-06."""
    return float(str(np.float32(value)))


_KINDS: dict[int, Callable[[AttributeProto, OnnxTensorReader], Any]] = {
    AttributeProto.FLOAT: lambda a, _: _float(a.f),
    AttributeProto.INT: lambda a, _: _integer(a),
    AttributeProto.STRING: lambda a, _: text(a.s),
    AttributeProto.TENSOR: lambda a, tensors: tensors.dense(a.t),
    AttributeProto.SPARSE_TENSOR: lambda a, tensors: tensors.sparse(a.sparse_tensor),
    AttributeProto.TYPE_PROTO: lambda a, _: describe(read_type(a.tp)),
    AttributeProto.FLOATS: lambda a, _: list(map(_float, a.floats)),
    AttributeProto.INTS: lambda a, _: list(a.ints),
    AttributeProto.STRINGS: lambda a, _: list(map(text, a.strings)),
    AttributeProto.TENSORS: lambda a, tensors: list(map(tensors.dense, a.tensors)),
    AttributeProto.SPARSE_TENSORS: lambda a, tensors: list(map(tensors.sparse, a.sparse_tensors)),
    AttributeProto.TYPE_PROTOS: lambda a, _: [describe(read_type(t)) for t in a.type_protos],
}


def _implied_kind(proto: AttributeProto) -> int:
    """The first models did not state an attribute's type."""
    kinds = (_KIND_OF_FIELD.get(field.name) for field, _ in proto.ListFields())
    return next(filter(None, kinds), 0)


def resolve_references(protos: Iterable[AttributeProto], bound: Bound) -> list[AttributeProto]:
    """The attributes at one call. One that the caller does not give is absent."""
    resolved = []
    for proto in protos:
        if not proto.ref_attr_name:
            resolved.append(proto)
        elif proto.ref_attr_name in bound:
            resolved.append(AttributeProto())
            resolved[-1].CopyFrom(bound[proto.ref_attr_name])
            resolved[-1].name = text(proto.name)
    return resolved


def bind_attributes(call: NodeProto, function: FunctionProto, outer: Bound) -> Bound:
    """A function's attributes at a call: its defaults, then what the caller passes."""
    given = (*function.attribute_proto, *resolve_references(call.attribute, outer))
    return {attribute.name: attribute for attribute in given}


def decode_attributes(
    protos: Iterable[AttributeProto], tensors: OnnxTensorReader
) -> dict[str, Any]:
    """Graphs are left out, being bodies. A reference to the caller's attribute reads `@name`."""
    decoded: dict[str, Any] = {}
    for proto in protos:
        if proto.ref_attr_name:
            decoded[text(proto.name)] = f"@{text(proto.ref_attr_name)}"
        elif decode := _KINDS.get(proto.type or _implied_kind(proto)):
            decoded[text(proto.name)] = decode(proto, tensors)
    return decoded


def scalar_value(proto: AttributeProto) -> int | float | str | None:
    """Decodes a single number or string, and nothing else."""
    if proto.type == AttributeProto.FLOAT:
        return _float(proto.f)
    if proto.type == AttributeProto.STRING:
        return text(proto.s)
    return proto.i if proto.type == AttributeProto.INT else None
