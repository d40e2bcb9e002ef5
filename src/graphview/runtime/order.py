"""The order in which a graph's nodes are taken to run."""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush

from ..ir import Graph, Node
from ..ir.calls import Captures
from ..ir.order import closes_loop


def running_order(graph: Graph, captures: Captures) -> list[Node]:
    """The source's order, as far as it can run. The nodes of a cycle come last."""
    followers: defaultdict[Node, list[int]] = defaultdict(list)
    waiting = []
    for index, node in enumerate(graph.nodes):
        makers = {value.producer for value in captures.reads(node) if value.graph is graph}
        needed = [maker for maker in makers if maker and not closes_loop(maker)]
        waiting.append(len(needed))
        for maker in needed:
            followers[maker].append(index)
    ready = [index for index, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(graph.nodes[heappop(ready)])
        for index in followers[order[-1]]:
            waiting[index] -= 1
            if not waiting[index]:
                heappush(ready, index)
    return order + [node for node, count in zip(graph.nodes, waiting, strict=True) if count]
