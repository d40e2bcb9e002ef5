"""Counts parameters. A weight that is tied, or read at many calls, counts once."""

from __future__ import annotations

from collections.abc import Iterable

from ..ir import Model, Node, element_count
from ..ir.calls import insides, reachable_graphs


def model_parameters(model: Model) -> int | None:
    """Those that a live module has registered, and else those that the graph reads."""
    if model.registered_parameters is not None:
        return model.registered_parameters
    if model.failure:
        return None  # What ran holds only some of them.
    return parameters_read(model.main.nodes)


def parameters_read(nodes: Iterable[Node]) -> int | None:
    """Those of the nodes and of all that they call. None if the size of any is unknown."""
    held = list(nodes)
    bodies = {body for node in held if node.bodies for body in insides(node).values()}
    graphs = {graph for body in bodies for graph in reachable_graphs(body)}
    held += [node for graph in graphs for node in graph.nodes]
    values = {value for node in held for value in node.inputs or node.outputs}
    sizes = [element_count(v.declared.shape) for v in values if v and v.role == "weight"]
    return None if None in sizes else sum(filter(None, sizes))
