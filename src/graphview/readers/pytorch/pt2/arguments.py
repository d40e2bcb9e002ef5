"""Tells a node's arguments apart: values that flow, literals, and graphs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ....ir import UNKNOWN, Type
from .types import DTYPES, Json, expect, variant

_SCALARS = {"sym_int": "int64", "sym_float": "float64", "sym_bool": "bool"}
_ENUMS: dict[str, dict[int, str]] = {
    "scalar_type": DTYPES,
    "layout": {1: "sparse_coo", 2: "sparse_csr", 3: "sparse_csc", 7: "strided"},
    "memory_format": {1: "contiguous", 2: "channels_last", 3: "channels_last_3d", 4: "preserve"},
}


@dataclass(frozen=True, slots=True)
class Reference:
    """Names a value. A tensor's type is in its graph's table instead."""

    name: str
    type: Type = UNKNOWN


@dataclass(frozen=True, slots=True)
class SubgraphArgument:
    name: str
    graph: Json


def decode(argument: Json) -> Any:
    """A `Reference`, a `SubgraphArgument`, a literal, or a list of those."""
    return _decode(*variant(argument))


def _decode(kind: str, content: Any) -> Any:
    if kind in ("tensor", "custom_obj"):
        return Reference(expect(str, content["name"]))
    if kind in _SCALARS:
        inner, value = variant(content)
        return Reference(expect(str, value), Type(_SCALARS[kind], ())) if inner == "name" else value
    if kind in ("tensors", "optional_tensors") or kind.removesuffix("s") in _SCALARS:
        return [_decode(kind.removesuffix("s"), item) for item in content]
    if kind in _ENUMS:
        return _ENUMS[kind].get(content, content)
    match kind:
        case "none":
            return None
        case "optional_tensor":
            return decode(content)
        case "nested_tensors":
            return [_decode("tensors", row) for row in content]
        case "string_to_argument":
            return [decode(item) for item in content.values()]
        case "graph":
            return SubgraphArgument(expect(str, content["name"]), content["graph"])
        case "device":
            return content["type"]
        case "float":
            return float(content)  # An infinity is written as a string.
        case "floats":
            return [float(item) for item in content]
    return content


def flatten(decoded: Any) -> list[Any]:
    if isinstance(decoded, list):
        return [leaf for item in decoded for leaf in flatten(item)]
    return [decoded]


def as_attribute(decoded: Any) -> Any:
    """A size such as `[sym_size, -1]` keeps its place among the attributes, by name."""
    if isinstance(decoded, list):
        return [as_attribute(item) for item in decoded]
    return decoded.name if isinstance(decoded, Reference | SubgraphArgument) else decoded
