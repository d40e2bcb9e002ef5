"""Sums up something about nodes over groups and bodies."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Generic, TypeVar

from ..ir import Graph, Node
from ..ir.calls import insides
from ..outline import Group, Part
from .places import Place

T = TypeVar("T")


class Tally(Generic[T]):
    """A body is counted at each call but computed once, so multiplying calls cost nothing."""

    def __init__(
        self,
        measure: Callable[[Node], T],
        combine: Callable[[Iterable[T]], T],
        whole: Container[Node] = (),
    ) -> None:
        """The nodes in `whole` are measured without their insides."""
        self._whole = whole
        self._measure = measure
        self._combine = combine
        self._totals: dict[Graph | Group, T] = {}

    def of(self, place: Place) -> T:
        if place.role is not None:
            return self.of_graph(place.bodies[place.role])
        return self.of_part(place.part)

    def of_part(self, part: Part) -> T:
        if not isinstance(part, Group):
            return self._of_nodes(part.nodes)
        if part not in self._totals:
            self._totals[part] = self._of_nodes(part.nodes)
        return self._totals[part]

    def of_graph(self, graph: Graph) -> T:
        if graph not in self._totals:
            self._totals[graph] = self._combine(())  # Ends the descent into a recursive function.
            self._totals[graph] = self._of_nodes(graph.drawn_nodes)
        return self._totals[graph]

    def _of_nodes(self, nodes: Sequence[Node]) -> T:
        """They belong to one graph."""
        return self._combine(map(self._of_node, nodes))

    def _of_node(self, node: Node) -> T:
        if (node.bodies or node.parts) and node not in self._whole:
            return self._combine([self._measure(node), *map(self.of_graph, insides(node).values())])
        return self._measure(node)


class OperatorCount(Tally[int]):
    """A call counts as its body, and a ghost as nothing. Each node in `whole` counts as one."""

    def __init__(self, ghosts: Container[Node], whole: Container[Node]) -> None:
        super().__init__(
            lambda node: int(node in whole or not (node.bodies or node.parts or node in ghosts)),
            sum,
            whole,
        )

    def _of_nodes(self, nodes: Sequence[Node]) -> int:
        if nodes and (nodes[0].graph.openers or nodes[0].graph.ghosts):
            return super()._of_nodes(nodes)
        return len(nodes)
