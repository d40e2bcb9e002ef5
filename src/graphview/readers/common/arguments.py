"""What a reader's rules use to turn a node's arguments into typed settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar, get_args

from ...ir import CallTypes, Meaning, Node, Shape, Value, scalar_constant, small_constant
from ...ir.settings import Integers, Operand, Settings

_Key = TypeVar("_Key")


def by_operator(groups: Mapping[_Key, str]) -> dict[str, _Key]:
    """Inverts a table whose values are operator names separated by spaces."""
    return {op: key for key, ops in groups.items() for op in ops.split()}


def same_names(names: str) -> dict[str, Meaning]:
    """The table for operators that are spelled exactly as their meanings are."""
    meanings = {meaning: meaning for meaning in get_args(Meaning)}
    return {name: meanings[name] for name in names.split()}


class Arguments:
    """One node at one call. An argument is found by name, as an attribute or as an input.

    The readers of arguments return `default` for one that is absent, and None for one whose
    value is only known when the model runs.
    """

    def __init__(self, node: Node, types: CallTypes) -> None:
        self.node, self.types = node, types
        self.op, self.meaning = node.op, node.spec.meaning
        self.ports: Sequence[str] = node.spec.input_names

    @cached_property
    def attrs(self) -> Mapping[str, Any]:
        return {**self.node.spec.defaults, **self.types.attrs(self.node)}

    def value(self, index: int | None) -> Value | None:
        return self.node.input_at(index)

    def given(self, index: int) -> int | None:
        """The index, if the node has an input there."""
        return index if self.value(index) else None

    def find(self, *ports: str) -> int | None:
        """The index of the first of these ports that has an input."""
        for port in ports:
            if port in self.ports and self.value(index := self.ports.index(port)):
                return index
        return None

    def index(self, *ports: str) -> int:
        """Like `find`, for an input that the operator cannot do without."""
        if (found := self.find(*ports)) is None:
            raise LookupError(ports)
        return found

    def matching(self, accepts: Callable[[str], object]) -> Integers:
        """The indices of the inputs whose port names are accepted."""
        return tuple(at for at, port in enumerate(self.ports) if accepts(port) and self.value(at))

    def has(self, name: str) -> bool:
        return self.attrs.get(name) is not None or self.find(name) is not None

    def shape(self, index: int | None) -> Shape:
        value = self.value(index)
        return self.types.of(value).shape if value else None

    @property
    def result(self) -> Shape:
        return self.types.of(self.node.outputs[0]).shape if self.node.outputs else None

    def rank(self, index: int | None = 0) -> int | None:
        return rank_of(self.shape(index))

    def size(self, index: int | None, axis: int) -> int | None:
        return size_of(self.shape(index), [axis])

    def numbers(self, name: str, default: Sequence[float] | None = None) -> tuple[Any, ...] | None:
        stated = self.attrs.get(name)
        if stated is None:
            if (index := self.find(name)) is not None and (value := self.value(index)):
                return small_constant(value, self.types)
            return None if default is None else tuple(default)
        listed = tuple(stated) if isinstance(stated, list | tuple) else (stated,)
        return listed if all(isinstance(item, int | float) for item in listed) else None

    def number(self, name: str, default: float | None = None) -> float | None:
        found = self.numbers(name, None if default is None else [default])
        return found[0] if found and len(found) == 1 else None

    def integers(self, name: str, default: Sequence[int] | None = None) -> Integers | None:
        found = self.numbers(name, default)
        return None if found is None else tuple(map(int, found))

    def integer(self, name: str, default: int | None = None) -> int | None:
        found = self.number(name, default)
        return None if found is None else int(found)

    def flag(self, name: str, default: bool = False) -> bool | None:
        found = self.number(name, default)
        return None if found is None else bool(found)

    def axis(self, name: str, default: int | None = None, *, of: int = 0) -> int | None:
        """An argument that is an axis of the input `of`."""
        return from_front(self.integer(name, default), self.rank(of))

    def axes(self, name: str, default: Sequence[int] | None = None) -> Integers | None:
        """An argument that lists axes of the first input, in ascending order."""
        found = all_from_front(self.integers(name, default), self.rank())
        return None if found is None else tuple(sorted(found))

    def axes_from(self, first: int | None) -> Integers | None:
        """The first input's axes from `first` to the last."""
        first, rank = from_front(first, self.rank()), self.rank()
        if first is None or (rank is None and first >= 0):
            return None
        return tuple(range(first, rank or 0))

    def operand(self, name: str, default: float | None = None) -> Operand:
        index = self.find(name)
        return Operand(None, self.number(name, default)) if index is None else self.input(index)

    def input(self, index: int) -> Operand:
        value = self.value(index)
        if value is None:
            raise LookupError(index)
        return Operand(index, scalar_constant(value, self.types))


Rule = Callable[[Arguments], Settings | None]
Describer = Callable[[Node, CallTypes], Settings | None]


def describer(
    rule: Rule | None, arguments: Callable[[Node, CallTypes], Arguments] = Arguments
) -> Describer | None:
    """The `OpSpec.describe` that applies a rule."""
    return partial(_apply, rule, arguments) if rule else None


def _apply(
    rule: Rule, arguments: Callable[[Node, CallTypes], Arguments], node: Node, types: CallTypes
) -> Settings | None:
    return rule(arguments(node, types))


def rank_of(shape: Shape) -> int | None:
    return None if shape is None else len(shape)


def size_of(shape: Shape, axes: Iterable[int] | None) -> int | None:
    """The product of the sizes of some axes, if all of them are numbers."""
    if shape is None or axes is None:
        return None
    sizes = [shape[axis] for axis in axes]
    known = [size for size in sizes if isinstance(size, int)]
    return math.prod(known) if len(known) == len(sizes) else None


def from_front(axis: int | None, rank: int | None) -> int | None:
    """A negative axis counted from the front, if the rank is known."""
    return axis if axis is None or not rank else range(rank)[axis]


def all_from_front(axes: Iterable[int] | None, rank: int | None) -> Integers | None:
    if axes is None:
        return None
    return tuple(range(rank)[axis] if rank else axis for axis in axes)


def times(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one * other


def divided(whole: int | None, parts: int | None) -> int | None:
    """None unless both are known and it divides evenly."""
    return whole // parts if whole is not None and parts and whole % parts == 0 else None
