"""The types of features and of MIL values, and the data of MIL constants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import UNKNOWN, Dim, ModelError, Tensor, Type, element_count
from ..common.dtypes import numpy_dtype
from .package import Blobs
from .schema import enum_name

_DTYPES = {"double": "float64", "float8e4m3fn": "float8_e4m3fn", "float8e5m2": "float8_e5m2"}
_PACKED_BITS = {"int4": 4, "uint1": 1, "uint2": 2, "uint3": 3, "uint4": 4, "uint6": 6}


def _dtype(message: Any) -> str | None:
    name = enum_name(message, "dataType").lower()
    return None if not message.dataType or not name[0].isalpha() else _DTYPES.get(name, name)


def container(kind: str, *members: Type) -> Type:
    def text(member: Type) -> str:
        dims = ",".join("?" if dim is None else str(dim) for dim in member.shape or ())
        return member.container or (member.dtype or "?") + (f"[{dims}]" if dims else "")

    return Type(container=f"{kind}<{', '.join(map(text, members))}>")


def value_type(proto: Any) -> Type:
    match proto.WhichOneof("type"):
        case "tensorType":
            tensor = proto.tensorType
            dims = [d.constant.size if d.HasField("constant") else None for d in tensor.dimensions]
            return Type(_dtype(tensor), tuple(dims) if tensor.rank == len(dims) else None)
        case "listType":
            return container("list", value_type(proto.listType.type))
        case "tupleType":
            return container("tuple", *map(value_type, proto.tupleType.types))
        case "stateType":
            return container("state", value_type(proto.stateType.wrappedType))
        case "dictionaryType":
            pair = proto.dictionaryType
            return container("dict", value_type(pair.keyType), value_type(pair.valueType))
    return UNKNOWN


def feature_type(proto: Any) -> Type:
    match kind := proto.WhichOneof("Type"):
        case "multiArrayType":
            return _array_type(proto.multiArrayType)
        case "stateType":
            return container("state", _array_type(proto.stateType.arrayType))
        case "imageType":
            image = proto.imageType
            size = "?×?" if image.WhichOneof("SizeFlexibility") else f"{image.width}×{image.height}"
            return Type(container=f"image<{enum_name(image, 'colorSpace')}, {size}>")
        case "dictionaryType":
            key = (proto.dictionaryType.WhichOneof("KeyType") or "?").removesuffix("KeyType")
            return Type(container=f"dict<{key}, float64>")
        case "sequenceType":
            item = (proto.sequenceType.WhichOneof("Type") or "?").removesuffix("Type")
            return Type(container=f"sequence<{item}>")
        case "int64Type" | "doubleType" | "stringType":
            name = kind.removesuffix("Type")
            return Type(_DTYPES.get(name, name), ())
    return UNKNOWN


def _array_type(array: Any) -> Type:
    """A flexible array states a default shape too, which holds for only some calls."""
    dims: list[Dim] = list(array.shape)
    if ranges := array.shapeRange.sizeRanges:
        dims = [r.lowerBound if r.lowerBound == r.upperBound else None for r in ranges]
    elif shapes := [option.shape for option in array.enumeratedShapes.shapes]:
        columns = zip(*shapes, strict=False) if len(set(map(len, shapes))) == 1 else ()
        dims = [sizes[0] if len(set(sizes)) == 1 else None for sizes in columns]
    return Type(_dtype(array), tuple(dims) or None)


def checked(declared: Type, read: Callable[[], Any], *, in_memory: bool) -> Tensor:
    """A tensor whose data is held against its shape when it is read."""

    def shaped() -> NDArray[Any]:
        try:
            array = np.asarray(read())
            shape: Any = declared.shape
            return array if element_count(shape) is None else array.reshape(shape)
        except ModelError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            raise ModelError(
                f"A constant's data does not fit its type ({error}). Export the model again."
            ) from error

    return Tensor(declared.dtype, declared.shape, shaped, in_memory)


def constant(proto: Any, blobs: Blobs) -> Tensor:
    declared = value_type(proto.type)
    if proto.HasField("blobFileValue"):
        read = blobs.reader(proto.blobFileValue.fileName, proto.blobFileValue.offset)
        return checked(declared, lambda: _from_bytes(read(), declared), in_memory=False)
    if proto.immediateValue.HasField("list"):
        items = [constant(item, blobs) for item in proto.immediateValue.list.values]
        listed = Type(items[0].dtype if items else None, (len(items),))
        return checked(listed, lambda: [item.numpy() for item in items], in_memory=True)
    return checked(declared, lambda: _immediate(proto, declared), in_memory=True)


def _immediate(proto: Any, declared: Type) -> NDArray[Any]:
    tensor = proto.immediateValue.tensor
    field = tensor.WhichOneof("value")
    if field == "bytes":
        return _from_bytes(tensor.bytes.values, declared)
    values = list(getattr(tensor, field).values) if field else []
    return np.array(values, str if field == "strings" else declared.dtype)


def _from_bytes(data: bytes, declared: Type) -> NDArray[Any]:
    name = declared.dtype or "unknown"
    if name not in _PACKED_BITS:
        return np.frombuffer(data, numpy_dtype(name))
    width = _PACKED_BITS[name]
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    rows = bits[: (element_count(declared.shape) or 0) * width].reshape(-1, width)
    numbers = np.packbits(rows, axis=1, bitorder="little").ravel()
    return (numbers << 4).view(np.int8) >> 4 if name == "int4" else numbers
