"""An operator's options as plain Python values."""

from __future__ import annotations

import re
import struct
from functools import cache
from typing import Any

from ..common.extras import require
from .data import DTYPES
from .tables import FlatbufferDamage, Table, check_list

schema = require("tflite", "tensorflow")
flexbuffers = require("flatbuffers.flexbuffers", "tensorflow")

_ENUMS = {
    "padding": "Padding",
    "fused_activation_function": "ActivationFunctionType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
    "kernel_type": "LSTMKernelType",
    "combiner": "CombinerType",
    "mode": "MirrorPadMode",
    "type": "LSHProjectionType",
    "precision_config": "StablehloPrecisionConfig",
    "comparison_direction": "StablehloComparisonDirection",
    "compare_type": "StablehloComparisonType",
    "algorithm": "RngAlgorithm",
    "reduce_function": "ReduceWindowFunction",
}
_ELEMENT_TYPE = re.compile(r".*(_dtype|_data_type|out_type|output_type|bias_type)$")
_FLEXBUFFERS = ("composite_attributes", "custom_attributes")
_NOT_A_FIELD = re.compile(r"^(Init$|GetRootAs|_)|(BufferHasIdentifier|AsNumpy|Length|IsNone)$")
_MAX_FLEXBUFFER_DEPTH = 32


@cache
def enum_names(enum: str) -> dict[int, str]:
    members = vars(getattr(schema, enum))
    return {code: name for name, code in members.items() if not name.startswith("_")}


@cache
def _fields(kind: str) -> list[tuple[str, str]]:
    """Each field's name in the schema, and its generated accessor's."""
    accessors = [name for name in vars(getattr(schema, kind)) if not _NOT_A_FIELD.search(name)]
    return [(re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(), name) for name in accessors]


def builtin_options(operator: Table, op: str) -> dict[str, Any]:
    for union, slot in (("BuiltinOptions", 3), ("BuiltinOptions2", 11)):
        code, table = operator.number(slot, "B"), operator.table(slot + 1)
        if not code or table is None:
            continue
        if op == "STABLEHLO_CASE":  # Newer than the schema package.
            return {"branch_subgraph_indices": list(table.integers(0))}
        if code not in enum_names(union):
            return {"options": f"unknown type {code}"}
        try:
            return _decode(getattr(schema, enum_names(union)[code])(), table)
        except (struct.error, TypeError, ValueError):
            pass  # Raised below, so that no traceback holds a view of the mapped file.
        raise FlatbufferDamage(f"the options of a {op} point past its end")
    return {}


def _decode(options: Any, table: Table) -> dict[str, Any]:
    options.Init(table.file.data, table.position)
    decoded: dict[str, Any] = {}
    for name, accessor in _fields(type(options).__name__):
        if length_of := getattr(options, f"{accessor}Length", None):
            check_list(length := length_of())
            table.file.charge(length)
            items = getattr(options, f"{accessor}AsNumpy")().tolist() if length else []
            if name in _FLEXBUFFERS:
                decoded = decoded | flexible_options(bytes(items), name)
            else:
                decoded[name] = items if name == "padding" else [_named(name, i) for i in items]
        elif isinstance(value := getattr(options, accessor)(), bytes):
            table.file.charge(len(value))
            decoded[name] = value.decode("utf-8", "replace")
        elif value is not None:
            decoded[name] = _named(name, value)
    if decoded.get("quantized_bias_type") == "float32":  # Which stands for "not set".
        del decoded["quantized_bias_type"]
    decoded.pop("composite_attributes_format", None)
    return decoded


def _named(field: str, value: Any) -> Any:
    if field in _ENUMS:
        name = enum_names(_ENUMS[field]).get(value)
        return re.sub("^STABLEHLO_COMPARISON_[A-Z]+_", "", name) if name else value
    return DTYPES.get(value, value) if _ELEMENT_TYPE.match(field) else value


def flexible_options(raw: bytes, name: str) -> dict[str, Any]:
    """A flexbuffer map's entries for `custom_options`, else one entry of that name.

    A kernel may store any bytes it likes, so what is no flexbuffer is returned as it is.
    """
    if not raw:
        return {}
    try:
        value = _Flexbuffer(len(raw)).value(flexbuffers.GetRoot(raw), 0)
    except (struct.error, ArithmeticError, LookupError, TypeError, ValueError, AssertionError):
        return {name: raw}
    if isinstance(value, dict) and name == "custom_options":
        return value
    return {name: value if isinstance(value, dict | list) else raw}


class _Flexbuffer:
    """Bounds the work, which the library's own `Loads` does not."""

    def __init__(self, size: int) -> None:
        self._budget = 4 * size

    def _charge(self, count: int, depth: int) -> range:
        self._budget -= count
        if self._budget < 0 or depth > _MAX_FLEXBUFFER_DEPTH:
            raise ValueError("not a flexbuffer")
        return range(count)

    def value(self, item: Any, depth: int) -> Any:
        if item.IsMap:
            keys, values = item.AsMap.Keys, item.AsMap.Values
            entries = self._charge(len(values), depth)
            return {keys[at].AsKey: self.value(values[at], depth + 1) for at in entries}
        for kind in ("Vector", "TypedVector", "FixedTypedVector"):
            if getattr(item, f"Is{kind}"):
                items = getattr(item, f"As{kind}")
                return [self.value(items[at], depth + 1) for at in self._charge(len(items), depth)]
        if item.IsString:
            return item.AsStringBytes.decode("utf-8", "backslashreplace")
        return bytes(item.AsBlob) if item.IsBlob else item.Value
