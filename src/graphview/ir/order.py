"""Puts a graph's nodes in an order that can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import filterfalse

from .calls import Captures
from .errors import ModelError
from .graph import Graph, Node, Value


@dataclass
class Dependencies:
    """A graph's nodes in a topological order that ignores the order of the source."""

    graph: Graph
    order: list[Node]
    reads: dict[Node, list[Value]]

    @cached_property
    def waiting(self) -> list[Node]:
        """In order, the nodes that have control inputs."""
        return [node for node in self.order if node.control_inputs]

    @cached_property
    def read(self) -> set[Value]:
        """The values that some node reads, or that the graph returns."""
        return set(self.graph.outputs).union(*self.reads.values())


def find_dependencies(graph: Graph, captures: Captures) -> Dependencies:
    reads = {node: captures.reads(node) for node in graph.drawn_nodes}
    needed = _needs(reads)
    ends = [value.producer for value in graph.outputs if value.producer in needed]
    seen: set[Node] = set()
    order = _post_order(filter(None, ends), needed.__getitem__, seen)
    # Stored tensors have no order but the source's, where `layers.2` comes before `layers.10`.
    rest = list(filterfalse(seen.__contains__, reads))
    rest.sort(key=lambda node: "" if node.is_stored_tensor else node.id)
    used = {other for node in rest for other in needed[node]}
    unused = (node for node in rest if node not in used)
    order += _post_order([*unused, *rest], needed.__getitem__, seen)
    return Dependencies(graph, order, reads)


def running_order(graph: Graph, captures: Captures, *, refuse_cycles: bool = False) -> list[Node]:
    """Returns the nodes in the source's order, except that each waits for those that it needs.

    Nodes that wait on a cycle come last, or raise `ModelError` with `refuse_cycles`.
    """
    nodes = graph.nodes
    needed_by = _needs({node: captures.reads(node) for node in nodes})
    waiting = {node: dict.fromkeys(others) for node, others in needed_by.items()}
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
        in_cycle = _post_order(stuck[:1], lambda node: list(waiting[node]), set())[0]
        raise ModelError(
            f"{in_cycle!r} depends on its own result, so the model has no order to run in. "
            "Remove that cycle first."
        )
    return order + stuck


def _needs(reads: dict[Node, list[Value]]) -> dict[Node, list[Node]]:
    """For each node, the others that must run first, for their results or by a control edge."""
    awaitable = set(filterfalse(closes_loop, reads))
    needed: dict[Node, list[Node]] = {}
    for node, values in reads.items():
        others = needed[node] = []
        for value in values:
            if value.producer in awaitable:
                others.append(value.producer)  # noqa: PERF401
        if node.control_inputs:
            others += filter(awaitable.__contains__, node.control_inputs)
    return needed


def closes_loop(node: Node) -> bool:
    return node.spec.meaning == "next_iteration"


def _post_order(
    roots: Iterable[Node], needs: Callable[[Node], list[Node]], seen: set[Node]
) -> list[Node]:
    order: list[Node] = []
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        node, rest = stack[-1]
        for other in rest:
            if other not in seen:
                seen.add(other)
                if needed := needs(other):
                    stack.append((other, iter(needed)))
                    break
                order.append(other)
        else:
            stack.pop()
            if node is not None:
                order.append(node)
    return order
