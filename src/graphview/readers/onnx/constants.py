"""Which constants are weights, and the data of Constant nodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial

import numpy as np
from onnx import AttributeProto, NodeProto

from ...ir import Tensor, ValueRole
from .attributes import decode_attributes
from .specs import operator_spec
from .tensors import OnnxTensorReader
from .types import text

_LEARNABLE = re.compile(r"b?float|complex|u?int(2|4|8|16)$")
_LITERALS: dict[int, str] = {
    AttributeProto.FLOAT: "float32",
    AttributeProto.FLOATS: "float32",
    AttributeProto.INT: "int64",
    AttributeProto.INTS: "int64",
    AttributeProto.STRING: "string",
    AttributeProto.STRINGS: "string",
}
_SETTING_PORT = re.compile(r"(.*_scale|scales|.*zero_points?|roi|cos_cache|sin_cache)$")
_CONTROL = ("If", "Loop", "Scan")
_QUANTIZED_BIASES = {"DequantizeLinear": "x", "QLinearConv": "B", "QGemm": "C"}


def constant_data(attributes: Iterable[AttributeProto], tensors: OnnxTensorReader) -> Tensor | None:
    """None if the value comes from the caller's attribute, or is absent."""
    for attribute in attributes:
        if attribute.ref_attr_name:
            return None
        if attribute.type == AttributeProto.TENSOR:
            return tensors.dense(attribute.t)
        for name, value in decode_attributes([attribute], tensors).items():
            if isinstance(value, Tensor):
                return value
            dtype = _LITERALS.get(attribute.type)
            if dtype and name.startswith("value"):
                shape = (len(value),) if isinstance(value, list) else ()
                read = partial(np.array, value, object if dtype == "string" else dtype)
                return Tensor(dtype, shape, read, in_memory=True)
    return None


def roles_by_use(nodes: Iterable[NodeProto], opsets: Mapping[str, int]) -> dict[str, ValueRole]:
    """By name, the values whose readers tell more about them than their types do."""
    roles: dict[str, ValueRole] = {}
    for node in nodes:
        op, domain = node.op_type, node.domain
        if op in _CONTROL:
            for attribute in node.attribute:
                roles |= roles_by_use(attribute.g.node, opsets)
        for index, role in _port_roles(op, domain, opsets.get(domain, 1)):
            if index < len(node.input):
                roles[text(node.input[index])] = role
    return roles


def tells_roles(op: str, domain: str, version: int) -> bool:
    return op in _CONTROL or bool(_port_roles(op, domain, version))


@lru_cache(maxsize=4096)
def _port_roles(op: str, domain: str, version: int) -> tuple[tuple[int, ValueRole], ...]:
    ports = operator_spec(text(op), text(domain), version).input_names
    return tuple(
        (index, "constant" if _SETTING_PORT.match(port) else "weight")
        for index, port in enumerate(ports)
        if _SETTING_PORT.match(port) or _QUANTIZED_BIASES.get(op) == port
    )


def role_of(data: Tensor | None, by_use: ValueRole | None) -> ValueRole:
    if data is None or not data.shape or 0 in data.shape:
        return "constant"
    return by_use or ("weight" if _LEARNABLE.match(data.dtype or "") else "constant")
