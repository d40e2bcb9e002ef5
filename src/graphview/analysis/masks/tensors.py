"""Tensors that compute only the elements asked for, so that their size costs nothing.

One that follows a formula, such as a range, also answers for positions beyond its shape. That is
how a short example shows a long sliding window.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Sizes = tuple[int, ...]
Index = tuple[Any, ...]
"""For each axis, an integer or an array of them. They broadcast together."""
Formula = Callable[[Index], Any]

MAX_ELEMENTS = 2**20
"""The most elements that one step computes. A million take about a millisecond."""
_MAX_STEPS = 2000  # Real masks take under 200. Reusing each result twice doubles the count.


class Unsure(Exception):
    """The graph does not show the answer."""


class PastTheEnd(Unsure):
    """A position beyond the end of stored data was asked for."""

    def __init__(self, size: int) -> None:
        self.size = size


class Origin(Flag):
    """What went into a tensor."""

    NONE = 0
    INPUT = auto()
    """An input of the graph, taken to mean that nothing is padded."""
    ORDER = auto()
    """A comparison by order."""
    MUTUAL_ORDER = auto()
    """A triangle, or a comparison by order of two tensors that both vary."""
    RUNNING_TOTAL = auto()


class Lazy(NamedTuple):
    shape: Sizes
    formula: Formula
    """Takes an index whose last entries are for `own_shape`, and gives the elements there."""
    own_shape: Sizes
    """The shape before broadcasting."""
    origin: Origin = Origin.NONE
    steps: int = 1
    number: Any = None
    """Set if all its elements are known to be this."""
    is_arbitrary: bool = False
    """Whether it stands for ordinary numbers that depend on data, such as scores. It reads as 0."""
    is_shape_exact: bool = True
    """If not, it may have more axes, and those of size 1 may be longer."""

    def at(self, index: Index) -> Any:
        """The elements at an index, in an array that broadcasts to the index's shape."""
        own = zip(index[len(index) - len(self.own_shape) :], self.own_shape, strict=True)
        return self.formula(tuple(0 if size == 1 else places for places, size in own))

    def block(self, sizes: Sizes) -> NDArray[Any]:
        """The first `sizes` elements along each axis."""
        if math.prod(sizes) > MAX_ELEMENTS:
            raise Unsure
        return np.broadcast_to(self.at(np.indices(sizes, sparse=True)), sizes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def derived(shape: Sizes, formula: Formula, *sources: Lazy, origin: Origin = Origin.NONE) -> Lazy:
    """A tensor whose formula reads others."""
    steps = 1 + sum(source.steps for source in sources)
    if steps > _MAX_STEPS:
        raise Unsure
    return Lazy(shape, formula, shape, origin | origin_of(sources), steps)


def origin_of(sources: Iterable[Lazy]) -> Origin:
    origin = Origin.NONE
    for source in sources:
        origin |= source.origin
    return origin


def uniform(number: Any, shape: Sizes = (), origin: Origin = Origin.NONE) -> Lazy:
    held = np.asarray(number).reshape(())[()]
    return Lazy(shape, lambda _: held, (), origin, number=held)


_ARBITRARY = uniform(0.0)._replace(is_arbitrary=True)


def arbitrary(shape: Sizes, *, is_shape_exact: bool) -> Lazy:
    return _ARBITRARY._replace(shape=shape, is_shape_exact=is_shape_exact)


def stored(array: NDArray[Any]) -> Lazy:
    if array.size == 1:
        return uniform(widened(array), array.shape)

    def read(index: Index) -> Any:
        try:
            return widened(array[index])
        except IndexError:
            raise PastTheEnd(array.shape[-1]) from None

    return derived(array.shape, read)


def widened(elements: Any) -> Any:
    """As booleans, 64-bit integers or 64-bit floats, so that arithmetic has three cases."""
    kind = elements.dtype.kind
    return elements.astype(bool if kind == "b" else np.int64 if kind in "iu" else np.float64)
