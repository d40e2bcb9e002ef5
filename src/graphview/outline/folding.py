"""Decides which nodes get no box, and which operator each of them folds into.

Constants, shape arithmetic and weight preparation all depend on no input's elements.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import COPIES, Node, Value, settings_of
from ..ir.order import Dependencies
from ..ir.settings import Lookup

_ALWAYS_SHOWN = frozenset({"linear", "conv", "attention", "recurrent", "control"})


@dataclass
class Folding:
    hidden: set[Value]
    folded: dict[Node, list[Node]]
    """For each node that keeps its box, in order, the nodes that fold into it."""
    aliases: dict[Value, Value]
    """The results of a body that only rename another value."""


def unlinked_values(dependencies: Dependencies, given: frozenset[Value]) -> set[Value]:
    """Stored constants, and `given`: the arguments that the caller draws no link for."""
    groups = (*dependencies.reads.values(), dependencies.graph.outputs)
    stored = {v for values in groups for v in values if v.producer is None and v.is_constant}
    return stored | given


def fold(dependencies: Dependencies, unlinked: set[Value]) -> Folding:
    hidden = set(unlinked)
    owners = _choose_owners(dependencies, _foldable(dependencies, unlinked))
    owners |= _final_barriers(dependencies, owners)
    checks = _shape_checks(dependencies, owners)
    owners = {node: checks.get(owner, owner) for node, owner in owners.items()} | checks
    aliases = _renamed_results(dependencies, owners)
    moved = {new.producer: old.producer for new, old in aliases.items()}
    owners = {node: moved.get(owner) or owner for node, owner in owners.items()}
    owners |= {node: owner for node, owner in moved.items() if node and owner}
    folded: dict[Node, list[Node]] = {n: [] for n in dependencies.order if n not in owners}
    for node in dependencies.order:
        if node in owners:
            folded[owners[node]].append(node)
            hidden.update(node.outputs)
    return Folding(hidden - aliases.keys(), folded, aliases)


def _foldable(dependencies: Dependencies, unlinked: set[Value]) -> set[Node]:
    graph = dependencies.graph
    boundary = {*graph.inputs, *graph.outputs}
    awaited = {other for node in graph.nodes for other in node.control_inputs}
    # Where nothing flows in, what is computed from constants is all there is to see.
    has_data = any(value not in unlinked for value in graph.inputs) or graph.kind != "main"
    static = set(unlinked)
    foldable: set[Node] = set()
    for node, reads in ((node, dependencies.reads[node]) for node in dependencies.order):
        if not reads:
            is_static = all(value.is_constant for value in node.outputs)
        elif node.spec.meaning == "shape":
            is_static = True
        else:
            is_static = has_data and static.issuperset(reads) and _is_preparation(node)
        if is_static and node not in awaited and boundary.isdisjoint(node.outputs):
            foldable.add(node)
            static.update(node.outputs)
    return foldable


def _is_preparation(node: Node) -> bool:
    if node.bodies or node.spec.category in _ALWAYS_SHOWN or node.spec.meaning == "random":
        return False
    return not is_lookup(node)  # Position embeddings are part of the architecture.


def is_lookup(node: Node) -> bool:
    """Whether it gathers rows from a table of weights."""
    found = settings_of(node) if node.spec.meaning == "gather" else None
    table = node.input_at(found.table) if isinstance(found, Lookup) else None
    maker = table.producer if table else None
    if maker and maker.inputs and maker.spec.meaning in (*COPIES, "cast", "dequantize"):
        table = maker.inputs[0]
    is_table = table is not None and table.role == "weight" and len(table.declared.shape or ()) > 1
    return is_table or node.spec.category == "embedding"


def _choose_owners(dependencies: Dependencies, foldable: set[Node]) -> dict[Node, Node]:
    """A node folds into its first reader. One that nothing reads keeps its box."""
    owners: dict[Node, Node] = {}
    ghosts = set(dependencies.graph.ghosts)
    for reader in reversed(dependencies.order):
        owner = owners.get(reader, reader)
        for value in dependencies.reads[reader]:
            if value.producer in foldable and not (owner in ghosts and value.producer in owners):
                owners[value.producer] = owner
    return owners


def _shape_checks(dependencies: Dependencies, owners: dict[Node, Node]) -> dict[Node, Node]:
    """An assertion about a tensor's shape has no result. It folds into another of its readers."""
    checks = {}
    for node in dependencies.order:
        if not node.outputs and node.spec.meaning == "shape":
            readers = (r for value in dependencies.reads[node] for r in value.consumers)
            shown = (owners.get(r, r) for r in readers if r.graph is node.graph)
            if owner := next((reader for reader in shown if reader.outputs), None):
                checks[node] = owner
    return checks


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


def _renamed_results(dependencies: Dependencies, owners: dict[Node, Node]) -> dict[Value, Value]:
    """Tracers end each function with an identity for each result."""
    graph = dependencies.graph
    if graph.kind == "main":
        return {}
    awaited = {other for node in graph.nodes for other in node.control_inputs}
    aliases = {}
    for result in graph.outputs:
        node = result.producer
        if not node or node.graph is not graph or node.spec.meaning != "identity":
            continue
        source, *others = node.inputs or [None]
        maker = source.producer if source and source not in graph.inputs else None
        is_idle = not (others or result.consumers or node in awaited or len(node.outputs) > 1)
        is_shown = maker and maker.graph is graph and maker not in owners
        if source and is_idle and is_shown and all(n in owners for n in node.control_inputs):
            aliases[result] = source
    return aliases
