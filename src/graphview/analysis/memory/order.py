"""The order in which a graph's nodes run."""

from __future__ import annotations

import heapq
from graphlib import CycleError, TopologicalSorter

from ...ir import Graph, ModelError, Node
from ...ir.calls import Captures
from ...ir.order import closes_loop


def running_order(graph: Graph, captures: Captures) -> list[Node]:
    """The source's order, except that a node waits for what it needs."""
    position = {node: index for index, node in enumerate(graph.nodes)}
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for node, index in position.items():
        needs = (*(value.producer for value in captures.reads(node)), *node.control_inputs)
        sorter.add(index, *(position[n] for n in needs if n in position and not closes_loop(n)))
    try:
        sorter.prepare()
    except CycleError as error:
        raise ModelError(
            f"{graph.nodes[error.args[1][0]]!r} depends on its own result, so the model has no "
            "order to run in. Remove that cycle to plan its memory."
        ) from None
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        order.append(graph.nodes[index := heapq.heappop(ready)])
        sorter.done(index)
    return order
