"""What inference knows about a value, and how two pieces of knowledge combine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from onnx import NodeProto, ValueInfoProto

from ....ir import Dim, ModelError, Node, Tensor, Type, Value, element_count
from ..types import read_type, without_element_shape

Elements = tuple[int | float | str | None, ...]

MAX_ELEMENTS = 256
_MAX_FLOAT_ELEMENTS = 16  # Enough for Resize's scales and region.


class Fact(NamedTuple):
    type: Type
    elements: Elements | None = None
    """The contents of a short vector or a scalar, which may decide another value's shape."""


Step = tuple[Node, NodeProto]


@dataclass(slots=True)
class Facts:
    """The knowledge within one call. Constants are decoded only if someone needs them."""

    outer: Facts | None = None
    types: dict[Value, Type] = field(default_factory=dict)
    elements: dict[Value, Elements | None] = field(default_factory=dict)
    _unread: dict[Value, ValueInfoProto] = field(default_factory=dict)

    def postpone(self, found: Mapping[Value, ValueInfoProto]) -> None:
        """Learns types that are decoded when they are asked for. A first picture asks for few."""
        for value in self.types.keys() & found.keys():
            del self.types[value]
        self._unread.update(found)

    def type(self, value: Value) -> Type:
        known = self.types.get(value)
        if known is not None:
            return known
        if info := self._unread.get(value):
            known = self.types[value] = refine(value.declared, read_type(info.type))
            return known
        return self.outer.type(value) if self.outer else value.declared

    def fact(self, value: Value) -> Fact:
        if value.data:
            return Fact(value.declared, elements_of(value.data))
        if value in self.types or value in self._unread or not self.outer:
            return Fact(self.type(value), self.elements.get(value))
        return self.outer.fact(value)

    def learn(self, value: Value, fact: Fact) -> None:
        self.types[value] = refine(value.declared, fact.type)
        self.elements[value] = fact.elements


Engine = Callable[[Sequence[Step], Mapping[str, int], Facts], None]
"""Adds to the facts the results of operators without bodies, given in running order."""


def elements_of(data: Tensor) -> Elements | None:
    dtype, count = data.dtype, element_count(data.shape)
    if not data.in_memory or count is None or len(data.shape or ()) > 1:
        return None
    integral = dtype in ("int64", "int32", "bool")
    if not integral and dtype not in ("float32", "float64"):
        return None
    if count > (MAX_ELEMENTS if integral else _MAX_FLOAT_ELEMENTS):
        return None
    try:
        return tuple(data.numpy().reshape(-1).tolist())
    except ModelError:
        return None


@lru_cache(maxsize=8192)
def refine(known: Type, more: Type) -> Type:
    """All that two descriptions of one value say. In a conflict, the first wins."""
    if known.container or more.container:
        if known.dtype or not more.container:
            return known
        return more if not known.container or known == without_element_shape(more) else known
    shape = more.shape if known.shape is None else known.shape
    if known.shape and more.shape and len(known.shape) == len(more.shape):
        shape = tuple(map(_refine_dim, known.shape, more.shape))
    return Type(known.dtype or more.dtype, shape)


def _refine_dim(known: Dim, more: Dim) -> Dim:
    return more if known is None or (isinstance(known, str) and isinstance(more, int)) else known


def join(one: Type, other: Type) -> Type:
    """What holds for a value that may be either."""
    if one == other:
        return one
    if one.container and other.container:
        general = without_element_shape(one)
        return general if general == without_element_shape(other) else Type()
    shape = None
    if one.shape is not None and other.shape is not None and len(one.shape) == len(other.shape):
        shape = tuple(a if a == b else None for a, b in zip(one.shape, other.shape, strict=True))
    return Type(one.dtype if one.dtype == other.dtype else None, shape)
