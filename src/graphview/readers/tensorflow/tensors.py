"""TensorFlow's types, shapes, tensors and attributes as plain values."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import ModelError, Shape, Tensor, element_count
from ..common.dtypes import numpy_dtype
from ..common.source import Content
from .entry import Proto
from .skeleton import is_set_aside, packed_bytes

# In the order of the DataType enum, from 1.
_DTYPES = """float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32
bfloat16 qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64 float8_e5m2
float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2
float4_e2m1fn""".split()  # noqa: SIM905
_REFERENCE_OFFSET = 100
_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
}


def dtype_name(number: int) -> str | None:
    index = number % _REFERENCE_OFFSET - 1
    return _DTYPES[index] if 0 <= index < len(_DTYPES) else None


def read_shape(proto: Proto) -> Shape:
    if proto.unknown_rank:
        return None
    return tuple(dim.size if dim.size >= 0 else None for dim in proto.dim)


def read_tensor(proto: Proto, file: Content | None = None) -> Tensor:
    dtype, shape = dtype_name(proto.dtype), read_shape(proto.tensor_shape)
    return Tensor(
        dtype, shape, partial(_decode, proto, dtype, shape, file), not is_set_aside(proto)
    )


def _decode(proto: Proto, dtype: str | None, shape: Shape, file: Content | None) -> NDArray[Any]:
    count = element_count(shape)
    if dtype in (None, "resource", "variant") or count is None:
        raise ModelError(f"A {dtype} tensor of shape {shape} has no array. Run the model instead.")
    dims: list[int] = [dim.size for dim in proto.tensor_shape.dim]
    packed = packed_bytes(proto, file)
    try:
        values = _stored_values(proto, str(dtype), packed)
        if len(values) <= 1:
            # A view, so that a huge tensor of one value takes no memory.
            fill = np.full(1, b"" if dtype == "string" else 0, values.dtype)
            return np.broadcast_to((values if len(values) else fill).reshape(()), dims)
        if len(values) < count and not packed:
            values = np.pad(values, (0, count - len(values)), mode="edge")
        return values.reshape(dims)
    except (ValueError, TypeError, AttributeError, OverflowError, MemoryError) as error:
        raise ModelError(
            f"The data of a {dtype} tensor does not fit its shape {shape}. Export the model again."
        ) from error


def _stored_values(proto: Proto, dtype: str, packed: bytes) -> NDArray[Any]:
    if dtype == "string":
        return np.array(list(proto.string_val), object)
    kind = numpy_dtype(dtype.removeprefix("q"))
    if content := packed or (dtype.startswith("float8") and proto.float8_val):
        return np.frombuffer(content, kind)
    if dtype in ("float16", "bfloat16"):
        return np.array(proto.half_val, np.uint16).view(kind)
    stored = getattr(proto, _FIELDS.get(dtype, "int_val"))
    if kind.kind == "c":
        return np.array(stored, np.finfo(kind).dtype).view(kind)
    return np.array(stored).astype(kind) if dtype not in _FIELDS else np.array(stored, kind)


def _shape_attribute(proto: Proto) -> list[Any] | None:
    return None if (shape := read_shape(proto)) is None else list(shape)


def _function(proto: Proto) -> Any:
    return {"name": proto.name, **decode_attributes(proto.attr)} if proto.attr else proto.name


_KINDS: dict[str, Any] = {
    "s": lambda data: data.decode("utf-8", "backslashreplace"),
    "i": int,
    "f": lambda number: float(str(np.float32(number))),
    "b": bool,
    "type": dtype_name,
    "shape": _shape_attribute,
    "tensor": read_tensor,
    "func": _function,
    "placeholder": lambda name: f"@{name}",
}


def decode_attribute(proto: Proto, file: Content | None = None) -> Any:
    kind = proto.WhichOneof("value")
    if kind == "tensor":
        return read_tensor(proto.tensor, file)
    if kind == "list":
        fields = proto.list.ListFields()
        return [_KINDS[field.name](item) for field, items in fields for item in items]
    return _KINDS[kind](getattr(proto, kind)) if kind else None


def decode_attributes(protos: Proto, file: Content | None = None) -> dict[str, Any]:
    """Recorded shapes are left out, being shown on the values."""
    names = sorted(set(protos) - {"_output_shapes"}, key=lambda name: (name[:1] == "_", name))
    return {name: decode_attribute(protos[name], file) for name in names}


def attribute(node: Proto, name: str, default: Any = None) -> Any:
    """Indexing a protobuf map would add the missing key."""
    return decode_attribute(node.attr[name]) if name in node.attr else default
