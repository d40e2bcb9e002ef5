"""Chooses numbers for a graph's symbolic sizes: a few positions, and none from earlier calls."""

from __future__ import annotations

from functools import cached_property

from ...ir import CallTypes, Dim, Graph, Shape, Value
from ..dims import names_in, size_of

EXAMPLE_SIZE = 7
"""Every open size gets this one, as sizes that must be equal often have different names."""
_CACHE_RANK = 4  # Batch, heads, positions and features.


class ExampleSizes:
    def __init__(self, graph: Graph, types: CallTypes) -> None:
        self._graph, self._types = graph, types
        self._bound: dict[str, int | None] = {}

    def of(self, value: Value) -> Shape:
        """A value's shape with numbers for its names. Sizes without a name stay None."""
        shape = self._types.of(value).shape
        return None if shape is None else tuple(map(self._size, shape))

    def _size(self, dim: Dim) -> int | None:
        if not isinstance(dim, str):
            return dim
        if dim not in self._bound:
            names = names_in([(dim,)])
            if dim in self._input_dims and dim not in self._past and self._past & set(names):
                # Exporters call the length of the whole mask `past_sequence_length + 1`.
                self._bound[dim] = EXAMPLE_SIZE
            else:
                sizes = {name: 0 if name in self._past else EXAMPLE_SIZE for name in names}
                self._bound[dim] = size_of(dim, 1, sizes)
        return self._bound[dim]

    @cached_property
    def _shapes(self) -> list[tuple[Dim, ...]]:
        return [self._types.of(value).shape or () for value in self._graph.inputs]

    @cached_property
    def _input_dims(self) -> set[Dim]:
        return {dim for shape in self._shapes for dim in shape}

    @cached_property
    def _past(self) -> set[Dim]:
        """The names for the length of a cache, which is an input that is only joined to more."""
        caches, others = set[Dim](), set[Dim]()
        for value, shape in zip(self._graph.inputs, self._shapes, strict=True):
            is_joined = any(n.spec.meaning in ("concat", "attention") for n in value.consumers)
            if len(shape) >= _CACHE_RANK and is_joined and isinstance(shape[-1], int):
                caches.add(shape[-2])
            else:
                others.update(shape)
        return {dim for dim in caches - others if isinstance(dim, str)}
