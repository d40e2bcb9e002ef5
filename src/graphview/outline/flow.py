"""The operators that get boxes, and the order between them."""

from __future__ import annotations

from ..ir import Node, Value
from ..ir.order import Dependencies, closes_loop


class Flow:
    """A DAG over positions in `nodes`. Every edge runs from a lower position to a higher one."""

    def __init__(self, nodes: list[Node], dependencies: Dependencies, hidden: set[Value]) -> None:
        self.nodes = nodes
        self.before: list[list[int]] = [[] for _ in nodes]
        self.after: list[list[int]] = [[] for _ in nodes]
        self.entering: list[list[Value]] = [[] for _ in nodes]
        """The drawn values that each node reads from the graph's inputs or from outside."""
        position = {node: index for index, node in enumerate(nodes)}
        for index, node in enumerate(nodes):
            sources = [position.get(other, index) for other in node.control_inputs]
            for value in dependencies.reads[node]:
                if value in hidden:
                    continue
                if value.producer in position:
                    sources.append(position[value.producer])
                else:
                    self.entering[index].append(value)
            for source in dict.fromkeys(sources):
                if source < index and not closes_loop(nodes[source]):
                    self.before[index].append(source)
                    self.after[source].append(index)
        producers = (value.producer for value in dependencies.graph.outputs)
        self.returning = {position[node] for node in producers if node in position}
