"""What the nodes with one operator and equal attributes share. An export has few such forms."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from onnx import AttributeProto, NodeProto

from ...ir import OpSpec, Tensor
from ..common.lazy import LazyMapping
from .attributes import decode_attributes
from .constants import constant_data, tells_roles
from .specs import input_range, operator_spec
from .tensors import OnnxTensorReader
from .types import plain_domain, text

_TENSOR_KINDS = (AttributeProto.TENSOR, AttributeProto.TENSORS, AttributeProto.SPARSE_TENSOR)


@dataclass(slots=True, eq=False)
class Form:
    op: str
    domain: str
    version: int
    spec: OpSpec
    input_range: tuple[int, int, tuple[int, ...]] | None
    attrs: Mapping[str, Any]
    tells_roles: bool
    """Whether `roles_by_use` learns anything from such a node."""
    is_constant: bool
    data: Tensor | None = None
    has_graphs: bool = False


class Forms:
    """The forms of one graph or function. A domain that `opsets` lacks is added to it."""

    def __init__(self, opsets: dict[str, int], tensors: OnnxTensorReader) -> None:
        self._opsets = opsets
        self._tensors = tensors
        self._known: dict[Hashable, Form] = {}

    def of(self, node: NodeProto) -> Form:
        key = _key(node)
        if form := self._known.get(key):
            return form
        form = self._read(node)
        if _key(node) == key:  # Reading marks an external tensor, and each node's must be marked.
            self._known[key] = form
        return form

    def _read(self, node: NodeProto) -> Form:
        op, domain = text(node.op_type), plain_domain(node.domain)
        version = self._opsets.setdefault(domain, 1)
        form = Form(
            op,
            domain,
            version,
            operator_spec(op, domain, version),
            input_range(op, domain, version),
            LazyMapping(self._attributes, node),
            tells_roles(op, domain, version),
            (domain, op) == ("", "Constant"),
        )
        if form.is_constant:
            form.data = constant_data(node.attribute[:], self._tensors)
            return form
        for attribute in node.attribute[:]:
            if attribute.HasField("g") or attribute.type == AttributeProto.GRAPHS:
                form.has_graphs = True
            elif attribute.type in _TENSOR_KINDS:
                # An external tensor's file must be stamped now, not when someone looks.
                decode_attributes([attribute], self._tensors)
        return form

    def _attributes(self, node: NodeProto) -> dict[str, Any]:
        return decode_attributes(node.attribute, self._tensors)


def _key(node: NodeProto) -> Hashable:
    return node.op_type, node.domain, *map(AttributeProto.SerializeToString, node.attribute[:])
