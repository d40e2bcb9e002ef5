"""ONNX's types as the IR's."""

from __future__ import annotations

import re
from functools import lru_cache

from onnx import TensorProto, TensorShapeProto, TypeProto, helper

from ...ir import UNKNOWN, Dim, Type

DTYPES = {
    code: "string" if code == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(code).name
    for code in helper.get_all_tensor_dtypes()
}
CODES = {name: code for code, name in DTYPES.items()}

# Names that inference makes up, which tools then save into models.
_INVENTED = re.compile(r"\bunk__\d+|\b_d\d+\b|^\?$|^[A-Z]\S*_dim_\d+$")


class _Container(str):
    """A container type's text, which remembers the type so that inference can go on with it."""

    proto: TypeProto


def _container(description: str, proto: TypeProto) -> Type:
    container = _Container(description)
    container.proto = proto
    if tensor := _innermost_tensor(proto):
        for dim in tensor.shape.dim:
            if _read_dim(dim) is None:
                dim.Clear()
    return Type(container=container)


def _innermost_tensor(proto: TypeProto) -> TypeProto.Tensor | None:
    kind = proto.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return _innermost_tensor(getattr(proto, kind).elem_type)
    return proto.tensor_type if kind == "tensor_type" else None


def without_element_shape(type_: Type) -> Type:
    proto = TypeProto()
    proto.CopyFrom(write_type(type_))
    if tensor := _innermost_tensor(proto):
        tensor.ClearField("shape")
    return read_type(proto)


@lru_cache(maxsize=4096)
def write_type(type_: Type) -> TypeProto:
    """The result is shared: copy it before changing it."""
    if isinstance(type_.container, _Container):
        return type_.container.proto
    return helper.make_tensor_type_proto(CODES.get(type_.dtype or "", 0), type_.shape)


def read_type(proto: TypeProto) -> Type:
    return _read_serialized(proto.SerializeToString())


@lru_cache(maxsize=4096)
def _read_serialized(data: bytes) -> Type:
    """A model repeats a few types, and looking one up is much quicker than walking it."""
    proto = TypeProto.FromString(data)
    kind = proto.WhichOneof("value")
    if kind in ("tensor_type", "sparse_tensor_type"):
        tensor = getattr(proto, kind)
        shape = tuple(map(_read_dim, tensor.shape.dim)) if tensor.HasField("shape") else None
        return Type(DTYPES.get(tensor.elem_type), shape)
    if kind in ("sequence_type", "optional_type"):
        element = describe(read_type(getattr(proto, kind).elem_type))
        return _container(f"{kind.removesuffix('_type')}<{element}>", proto)
    if kind == "map_type":
        key = DTYPES.get(proto.map_type.key_type, "?")
        return _container(f"map<{key}, {describe(read_type(proto.map_type.value_type))}>", proto)
    if kind == "opaque_type":
        return _container(f"opaque<{text(proto.opaque_type.name)}>", proto)
    return UNKNOWN


def _read_dim(dim: TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return own_name(text(dim.dim_param))


def own_name(name: str | None) -> str | None:
    """A dimension's name, unless inference made it up."""
    return name if name and not _INVENTED.search(name) else None


def describe(type_: Type) -> str:
    if type_.container:
        return type_.container
    if type_.shape is None:
        return type_.dtype or "?"
    dims = ",".join("?" if dim is None else str(dim) for dim in type_.shape)
    return f"{type_.dtype or '?'}[{dims}]"


def text(field: str | bytes) -> str:
    """Protobuf hands over a string field as bytes when it is not valid UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="backslashreplace")


def plain_domain(name: str) -> str:
    return "" if name in ("", "ai.onnx") else text(name)
