"""Puts a graph's nodes in an order that can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from .calls import Captures
from .graph import Graph, Node, Value


@dataclass
class Dependencies:
    """A graph's nodes in a topological order that ignores the order of the source."""

    graph: Graph
    order: list[Node]
    reads: dict[Node, list[Value]]


def find_dependencies(graph: Graph, captures: Captures) -> Dependencies:
    reads = {node: captures.reads(node) for node in graph.drawn_nodes}

    def needs(node: Node) -> list[Node]:
        producers = [value.producer for value in reads[node]]
        return [
            other
            for other in (*producers, *node.control_inputs)
            if other is not None and other.graph is graph and not closes_loop(other)
        ]

    needed = {node: needs(node) for node in graph.drawn_nodes}
    used = {other for others in needed.values() for other in others}
    ends = [value.producer for value in graph.outputs if value.producer in needed]
    by_id = sorted(graph.drawn_nodes, key=lambda node: node.id)
    unused = (node for node in by_id if node not in used)
    order = _post_order([*filter(None, ends), *unused, *by_id], needed.__getitem__)
    return Dependencies(graph, order, reads)


def closes_loop(node: Node) -> bool:
    return node.spec.meaning == "next_iteration"


def _post_order(roots: Iterable[Node], needs: Callable[[Node], list[Node]]) -> list[Node]:
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        node, rest = stack[-1]
        for other in rest:
            if other not in seen:
                seen.add(other)
                stack.append((other, iter(needs(other))))
                break
        else:
            stack.pop()
            if node is not None:
                order.append(node)
    return order
