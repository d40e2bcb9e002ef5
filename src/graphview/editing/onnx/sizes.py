"""The sizes around one operator, and checks of them that yield a reason for each misfit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onnx import NodeProto, TensorProto, helper, numpy_helper

from ...ir.types import Dim, Shape, element_count


class Use:
    """A node with the shapes and small constants around it, by name."""

    def __init__(
        self, node: NodeProto, shapes: Mapping[str, Shape], constants: Mapping[str, TensorProto]
    ) -> None:
        self.node, self._shapes, self._constants = node, shapes, constants

    def attribute(self, name: str, default: Any = None) -> Any:
        found = (helper.get_attribute_value(a) for a in self.node.attribute if a.name == name)
        return next(found, default)

    def name(self, port: int) -> str:
        return self.node.input[port] if port < len(self.node.input) else ""

    def shape(self, port: int) -> Shape:
        return self._shapes.get(name) if (name := self.name(port)) else None

    def size(self, port: int, axis: int) -> int | None:
        shape = self.shape(port) or ()
        size = shape[axis] if -len(shape) <= axis < len(shape) else None
        return size if isinstance(size, int) else None

    def numbers(self, port: int) -> list[Any]:
        tensor = self._constants.get(self.name(port))
        if tensor is None or tensor.data_location == TensorProto.EXTERNAL:
            return []
        return list(numpy_helper.to_array(tensor).ravel().tolist())

    @property
    def result(self) -> Shape:
        return self._shapes.get(self.node.output[0]) if self.node.output else None

    def described(self, port: int) -> str:
        return f"{self.name(port)!r} has the shape {listed(self.shape(port) or ())}"


Reasons = Iterator[str]


def listed(shape: Sequence[Dim]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def differ(one: Dim, other: Dim) -> bool:
    return isinstance(one, int) and isinstance(other, int) and one != other


def times(size: int | None, factor: int) -> int | None:
    return None if size is None else size * factor


def exactly(use: Use, port: int, *wanted: Dim) -> Reasons:
    shape = use.shape(port)
    if shape is not None and (len(shape) != len(wanted) or any(map(differ, shape, wanted))):
        yield f"{use.described(port)}, where {listed(wanted)} is needed."


def broadcasts(use: Use, port: int, onto: Shape) -> Reasons:
    shape = use.shape(port)
    if shape is not None and onto is not None:
        pairs = zip(reversed(shape), reversed(onto), strict=False)
        if len(shape) > len(onto) or any(own != 1 and differ(own, size) for own, size in pairs):
            yield f"{use.described(port)}, which does not broadcast to {listed(onto)}."


def single(use: Use, ports: Sequence[int]) -> Reasons:
    for port in ports:
        if differ(element_count(use.shape(port)), 1):
            yield f"{use.described(port)}, where one number is needed."


def multiple(use: Use, port: int, axis: int, factor: int, of_what: str) -> Reasons:
    if factor < 1:
        yield f"{of_what} must be 1 or more."
    elif (size := use.size(port, axis)) and size % factor:
        yield f"{use.described(port)}, and {size} is no multiple of {of_what}, {factor}."


def vectors(use: Use, ports: Sequence[int]) -> Reasons:
    for port in ports:
        yield from exactly(use, port, None)


def alike(use: Use, ports: tuple[int, int]) -> Reasons:
    if (shape := use.shape(ports[0])) is not None:
        yield from exactly(use, ports[1], *shape)
