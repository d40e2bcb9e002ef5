"""Finds the nodes that would only clutter the picture."""

from __future__ import annotations

from torch import fx

from .program import TracedProgram, short_name


def unread_literals(graph: fx.Graph, held: list[fx.Node]) -> list[fx.Node]:
    """The nodes that are made from numbers alone and never read, so would have no edge."""
    literals = dict.fromkeys(held)
    for node in graph.nodes:
        if node.op == "call_function" and all(read in literals for read in node.all_input_nodes):
            is_detach = short_name(node) == "detach_"
            if is_detach or not node.is_impure():
                literals[node] = None
    unread: set[fx.Node] = set()
    for node in reversed(literals):
        if unread.issuperset(node.users):
            unread.add(node)
    return [node for node in literals if node in unread]


def leading_nowhere(program: TracedProgram) -> set[fx.Node]:
    """What the author did not write: a distribution's checks, and `detach` that nothing reads."""
    found: set[fx.Node] = set()
    for node in reversed(program.graph.nodes):
        is_unwanted = node.meta.get("is_in_distribution") or short_name(node) == "detach"
        if is_unwanted and found.issuperset(node.users) and not short_name(node).endswith("_"):
            found.add(node)
    return found


def ancestors(node: fx.Node) -> set[fx.Node]:
    """The node and all that it is computed from."""
    waiting, found = [node], {node}
    while waiting:
        waiting += (new := set(waiting.pop().all_input_nodes) - found)
        found |= new
    return found
