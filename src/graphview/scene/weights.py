"""Counts the parameters that a box holds. A shared weight counts once."""

from __future__ import annotations

from collections.abc import Container, Iterable

from ..ir import Graph, Node, Value, element_count
from ..ir.calls import arguments, insides
from ..outline import Group, Leaf
from .places import GraphCall, Place


class Weights:
    def __init__(self, ghosts: Container[Node] = ()) -> None:
        self._ghosts = ghosts
        self._in_graph: dict[Graph, set[Value]] = {}
        self._in_group: dict[Group, set[Value]] = {}

    def of(self, place: Place) -> set[Value]:
        part, call = place.part, place.call
        if place.role is not None:
            assert isinstance(part, Leaf) and part.node is not None
            passed = arguments(part.node, place.role).values()
            return self.of_graph(place.bodies[place.role]) | _resolve(call, passed)
        passed_in = call.outline.hidden if call.caller else set()
        if not isinstance(part, Group):
            own = [part.value] if part.value and part.kind == "tensor" else []
            return _resolve(call, [*own, *self._candidates(part.nodes, passed_in)])
        return _resolve(call, self._of_group(part, passed_in))

    def _of_group(self, group: Group, hidden: set[Value]) -> set[Value]:
        if group not in self._in_group:
            members = [child for child in group.children if isinstance(child, Group)]
            # A stack's caption asks for each member too.
            if group.repeat > 1 and len(members) == len(group.children):
                found = set().union(*[self._of_group(member, hidden) for member in members])
            else:
                found = self._candidates(group.nodes, hidden)
            self._in_group[group] = found
        return self._in_group[group]

    def of_graph(self, graph: Graph) -> set[Value]:
        if graph not in self._in_graph:
            self._in_graph[graph] = set()  # Ends the descent into a recursive function.
            found = self._candidates(graph.nodes, set())
            self._in_graph[graph] = {value for value in found if value.role == "weight"}
        return self._in_graph[graph]

    def _candidates(self, nodes: Iterable[Node], hidden: set[Value]) -> set[Value]:
        """Weights, and values without a link, which may have weights behind them."""
        found: set[Value] = set()
        for node in nodes:
            if node in self._ghosts:
                continue
            for value in node.inputs:
                if value is not None and (value.role == "weight" or value in hidden):
                    found.add(value)
            if node.bodies or node.parts:
                for body in insides(node).values():
                    found |= self.of_graph(body)
            elif not node.inputs:
                for value in node.outputs:
                    if value.role == "weight":
                        found.add(value)
        return found


def _resolve(call: GraphCall, values: Iterable[Value]) -> set[Value]:
    origins = map(call.origin, values) if call.caller else values
    return {value for value in origins if value.role == "weight"}


def parameter_count(weights: Iterable[Value]) -> int | None:
    """None if the size of any weight is unknown."""
    total = 0
    for value in weights:
        if (size := element_count(value.declared.shape)) is None:
            return None
        total += size
    return total
