"""Puts a graph's nodes in an order that can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush

from .calls import Captures
from .errors import ModelError
from .graph import Graph, Node, Value


@dataclass
class Dependencies:
    """A graph's nodes in a topological order that ignores the order of the source."""

    graph: Graph
    order: list[Node]
    reads: dict[Node, list[Value]]


def find_dependencies(graph: Graph, captures: Captures) -> Dependencies:
    reads = {node: captures.reads(node) for node in graph.drawn_nodes}
    needed = {node: _needs(node, reads[node]) for node in graph.drawn_nodes}
    used = {other for others in needed.values() for other in others}
    ends = [value.producer for value in graph.outputs if value.producer in needed]
    # Stored tensors have no order but the source's, where `layers.2` comes before `layers.10`.
    by_id = sorted(graph.drawn_nodes, key=lambda node: "" if node.is_stored_tensor else node.id)
    unused = (node for node in by_id if node not in used)
    order = _post_order([*filter(None, ends), *unused, *by_id], needed.__getitem__)
    return Dependencies(graph, order, reads)


def running_order(graph: Graph, captures: Captures, *, refuse_cycles: bool = False) -> list[Node]:
    """Returns the nodes in the source's order, except that each waits for those that it needs.

    Nodes that wait on a cycle come last, or raise `ModelError` with `refuse_cycles`.
    """
    nodes = graph.nodes
    waiting = {node: dict.fromkeys(_needs(node, captures.reads(node))) for node in nodes}
    followers: defaultdict[Node, list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        for needed in waiting[node]:
            followers[needed].append(index)
    ready = [index for index, node in enumerate(nodes) if not waiting[node]]
    order = []
    while ready:
        order.append(done := nodes[heappop(ready)])
        for index in followers[done]:
            del waiting[nodes[index]][done]
            if not waiting[nodes[index]]:
                heappush(ready, index)
    stuck = [node for node in nodes if waiting[node]]
    if stuck and refuse_cycles:
        # The walk first turns back at a node whose needs it has all seen, which closes a cycle.
        in_cycle = _post_order(stuck[:1], lambda node: list(waiting[node]))[0]
        raise ModelError(
            f"{in_cycle!r} depends on its own result, so the model has no order to run in. "
            "Remove that cycle first."
        )
    return order + stuck


def _needs(node: Node, reads: list[Value]) -> list[Node]:
    """The nodes of the same graph that must run first, for their results or by a control edge."""
    return [
        other
        for other in (*(value.producer for value in reads), *node.control_inputs)
        if other is not None and other.graph is node.graph and not closes_loop(other)
    ]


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
