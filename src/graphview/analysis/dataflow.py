"""Tells the nodes that carry a model's data from those that compute constants and shapes."""

from __future__ import annotations

from ..ir import Graph, Node, Value
from ..ir.calls import Captures
from ..ir.order import find_dependencies


class Dataflow:
    """One graph's nodes in topological order, with what each reads and depends on."""

    def __init__(self, graph: Graph, captures: Captures) -> None:
        dependencies = find_dependencies(graph, captures)
        self.graph = graph
        self.order = dependencies.order
        self.reads = dependencies.reads
        self.readers: dict[Value, list[Node]] = {}
        self.constant: set[Node] = set()
        """The nodes that depend on no input."""
        self.static: set[Node] = set()
        """Those, and the nodes that depend on the inputs' shapes alone."""
        given = set(graph.inputs)
        for node in self.order:
            reads = self.reads[node]
            for value in dict.fromkeys(reads):
                self.readers.setdefault(value, []).append(node)
            if node.spec.meaning == "random" or not given.isdisjoint(node.outputs):
                continue
            if all(value.is_constant or value.producer in self.constant for value in reads):
                self.constant.add(node)
            if node.spec.meaning == "shape" or not self.data(node):
                self.static.add(node)

    def is_static(self, value: Value) -> bool:
        return value.is_constant or value.producer in self.static

    def data(self, node: Node) -> list[Value]:
        """The arguments that carry the inputs' elements."""
        return [value for value in self.reads[node] if not self.is_static(value)]
