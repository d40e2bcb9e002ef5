"""Decides which nodes get no box, and which operator each of them folds into."""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import Node, Value
from .flow import Dependencies


@dataclass
class Folding:
    hidden: set[Value]
    folded: dict[Node, list[Node]]
    """For each node that keeps its box, in order, the nodes that fold into it."""


def fold(dependencies: Dependencies, given: frozenset[Value], plumbing: bool) -> Folding:
    """`given` holds the arguments and captures that the caller draws no link for."""
    graph = dependencies.graph
    hidden = set(given)
    hidden.update(
        value
        for values in (*dependencies.reads.values(), graph.outputs)
        for value in values
        if value.is_constant and value.producer is None
    )
    foldable = set() if plumbing else _constants(dependencies)
    owners = _choose_owners(dependencies, foldable)
    if not plumbing:
        owners |= _final_barriers(dependencies, owners)
    folded: dict[Node, list[Node]] = {n: [] for n in dependencies.order if n not in owners}
    for node in dependencies.order:
        if node in owners:
            folded[owners[node]].append(node)
            hidden.update(node.outputs)
    return Folding(hidden, folded)


def _constants(dependencies: Dependencies) -> set[Node]:
    graph = dependencies.graph
    boundary = {*graph.inputs, *graph.outputs}
    return {
        node
        for node in dependencies.order
        if not dependencies.reads[node]
        and all(value.is_constant and value not in boundary for value in node.outputs)
    }


def _choose_owners(dependencies: Dependencies, foldable: set[Node]) -> dict[Node, Node]:
    """A node folds into its first reader. One that nothing reads keeps its box."""
    owners: dict[Node, Node] = {}
    for reader in reversed(dependencies.order):
        owner = owners.get(reader, reader)
        for value in dependencies.reads[reader]:
            if value.producer in foldable:
                owners[value.producer] = owner
    return owners


def _final_barriers(dependencies: Dependencies, owners: dict[Node, Node]) -> dict[Node, Node]:
    """A node without values that only holds back the results says no more than "all of it runs"."""
    returning = {value.producer for value in dependencies.graph.outputs}
    waiting: dict[Node, list[Node]] = {}
    for node in dependencies.order:
        for barrier in node.control_inputs:
            if not (barrier.inputs or barrier.outputs or barrier.bodies):
                waiting.setdefault(barrier, []).append(node)
    return {
        barrier: owners.get(nodes[0], nodes[0])
        for barrier, nodes in waiting.items()
        if all(node in returning and node.spec.meaning == "identity" for node in nodes)
    }
