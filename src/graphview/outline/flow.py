"""The operators that get boxes, and the order between them."""

from __future__ import annotations

from ..ir import Node, Value
from ..ir.order import Dependencies, closes_loop
from .dag import Dag
from .folding import Folding


def flow_of(nodes: list[Node], dependencies: Dependencies, folding: Folding) -> Dag[Node]:
    """The DAG of those nodes. Each drawn value from elsewhere is one negative source."""
    position = {node: index for index, node in enumerate(nodes) if not closes_loop(node)}
    hidden, aliases = folding.hidden, folding.aliases
    outside: dict[Value, int] = {}
    before = []
    for index, node in enumerate(nodes):
        sources: dict[int, None] = {}
        for other in node.control_inputs:
            if (source := position.get(other, index)) < index:
                sources[source] = None
        for read in dependencies.reads[node]:
            if (value := aliases.get(read, read)) in hidden:
                continue
            if value.producer in position:
                if (source := position[value.producer]) < index:
                    sources[source] = None
            elif not (value.producer and closes_loop(value.producer)):
                sources[outside.setdefault(value, -1 - len(outside))] = None
        before.append(list(sources))
    return Dag(nodes, before)
