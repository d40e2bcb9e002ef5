"""Decides which nodes get no box, and which operator each of them folds into.

Two kinds fold. Constants, shape arithmetic and weight preparation depend on no input's elements.
Aliases, casts to the same type and dropout that is off change nothing.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import filterfalse, takewhile
from operator import attrgetter

from ..ir import COPIES, CallTypes, Node, Value, meaning_of, settings_of
from ..ir.order import Dependencies, closes_loop
from ..ir.settings import Lookup

_ALWAYS_SHOWN = frozenset({"linear", "conv", "attention", "recurrent", "control"})
_MAY_BE_IDLE = frozenset({"identity", "cast", "dropout", "concat", "reshape", "broadcast"})
_is_constant = attrgetter("is_constant")


@dataclass
class Folding:
    hidden: set[Value]
    folded: dict[Node, list[Node]]
    """For each node that keeps its box, in order, the nodes that fold into it."""
    aliases: dict[Value, Value]
    """For the result of each folded node that changes nothing, the value that is drawn."""


def unlinked_values(dependencies: Dependencies, given: frozenset[Value]) -> set[Value]:
    """Stored constants, and `given`: the arguments that the caller draws no link for."""
    return {v for v in dependencies.read if v.producer is None and v.is_constant} | given


def fold(dependencies: Dependencies, unlinked: set[Value], types: CallTypes) -> Folding:
    hidden = set(unlinked)
    barriers = _final_barriers(dependencies)
    waiting = (node for node in dependencies.waiting if node not in barriers)
    awaited = {other for node in waiting for other in node.control_inputs}
    foldable = _foldable(dependencies, unlinked, awaited)
    owners = _choose_owners(dependencies, foldable)
    owners |= {barrier: owners.get(node, node) for barrier, node in barriers.items()}
    owners = _rehoused(owners, _unused_preparation(dependencies, owners, foldable))
    owners = _rehoused(owners, _shape_checks(dependencies, owners, awaited))
    aliases, moved = _idle_operators(dependencies, owners, unlinked, awaited, types)
    owners = _rehoused(owners, moved)
    shown = filterfalse(owners.__contains__, dependencies.order)
    folded: dict[Node, list[Node]] = {node: [] for node in shown}
    for node in filter(owners.__contains__, dependencies.order):
        folded[owners[node]].append(node)
        hidden.update(node.outputs)
    hidden.difference_update(aliases)
    return Folding(hidden, folded, aliases)


def _rehoused(owners: dict[Node, Node], moved: dict[Node, Node]) -> dict[Node, Node]:
    """Folds more nodes, which take what had folded into them along."""
    if not moved:
        return owners
    taken = {node: moved[owner] for node, owner in owners.items() if owner in moved}
    return owners | taken | moved


def _foldable(dependencies: Dependencies, unlinked: set[Value], awaited: set[Node]) -> set[Node]:
    graph = dependencies.graph
    boundary = {*graph.inputs, *graph.outputs}
    # Where nothing flows in, what is computed from constants is all there is to see.
    has_data = any(value not in unlinked for value in graph.inputs) or graph.kind != "main"
    static = set(unlinked)
    foldable: set[Node] = set()
    for node in dependencies.order:
        if not (reads := dependencies.reads[node]):
            is_static = all(map(_is_constant, node.outputs))
        elif node.spec.meaning == "shape":
            is_static = True
        else:
            is_static = has_data and static.issuperset(reads) and _is_preparation(node)
        if is_static and node not in awaited and boundary.isdisjoint(node.outputs):
            foldable.add(node)
            static.update(node.outputs)
    for node in filterfalse(foldable.__contains__, reversed(dependencies.order)):
        # A slice that is only asked for its shape is shape arithmetic too.
        if node.spec.category == "layout" and not node.bodies:
            readers: list[Node] = []
            for value in node.outputs:
                readers += value.consumers
            is_asked_only = readers and foldable.issuperset(readers)
            if is_asked_only and node not in awaited and boundary.isdisjoint(node.outputs):
                foldable.add(node)
    return foldable


def _is_preparation(node: Node) -> bool:
    if node.bodies or node.spec.category in _ALWAYS_SHOWN or node.spec.meaning == "random":
        return False
    return not is_lookup(node)  # Position embeddings are part of the architecture.


def is_lookup(node: Node) -> bool:
    """Whether it gathers rows from a table of weights."""
    if node.spec.meaning != "gather":
        return node.spec.category == "embedding"
    if node.spec.category != "embedding" and not any(map(_is_table, node.inputs)):
        return False  # Most gathers are no lookups, and reading their settings would be slow.
    found = settings_of(node)
    table = node.input_at(found.table) if isinstance(found, Lookup) else None
    if table and table.producer and table.producer.spec.meaning == "shape":
        return False
    return node.spec.category == "embedding" or _is_table(table)


def _is_table(table: Value | None) -> bool:
    maker = table.producer if table else None
    if maker and maker.inputs and maker.spec.meaning in (*COPIES, "cast", "dequantize"):
        table = maker.inputs[0]
    return table is not None and table.role == "weight" and len(table.declared.shape or ()) > 1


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


def _unused_preparation(
    dependencies: Dependencies, owners: dict[Node, Node], foldable: set[Node]
) -> dict[Node, Node]:
    """Folds what exporters leave unread: a mask that no layer takes, or a layer's constant."""
    unused = [
        node
        for node in foldable.difference(owners, dependencies.graph.ghosts)
        if node.outputs and (node.spec.meaning or not node.inputs)
    ]
    hosts: dict[tuple[str, ...], Node] = {}
    boxless = {*owners, *foldable, *dependencies.graph.ghosts} if unused else set()
    for node in dependencies.order if unused else ():
        if node.inputs and node not in boxless:
            for depth in range(len(node.scope) + 1):
                hosts.setdefault(node.scope[:depth], node)
    moved = {}
    for node in unused:
        # One step that belongs to no layer may be an edit under way, so it keeps its box.
        is_long = any(v.producer in owners and not v.is_constant for v in dependencies.reads[node])
        scopes = (node.scope[:depth] for depth in range(len(node.scope), -is_long, -1))
        if host := next((hosts[scope] for scope in scopes if scope in hosts), None):
            moved[node] = host
    return moved


def _shape_checks(
    dependencies: Dependencies, owners: dict[Node, Node], awaited: set[Node]
) -> dict[Node, Node]:
    """Folds what only asks about a tensor: an assertion, or a slice that nothing reads."""
    checks = {}
    read = dependencies.read
    for node in dependencies.order:
        if (
            node.spec.meaning not in ("shape", "slice", "gather")
            or node is dependencies.graph.failed
        ):
            continue
        if not node.outputs and node.spec.meaning == "shape":
            readers = (r for value in dependencies.reads[node] for r in value.consumers)
            shown = (owners.get(r, r) for r in readers if r.graph is node.graph)
            if owner := next((reader for reader in shown if reader.outputs), None):
                checks[node] = owner
        elif node.spec.meaning in ("slice", "gather") and read.isdisjoint(node.outputs):
            maker = node.inputs[0].producer if node.inputs and node.inputs[0] else None
            is_needed = node in awaited or node in node.graph.ghosts or is_lookup(node)
            if maker and maker.graph is node.graph and maker.inputs and not is_needed:
                checks[node] = owners.get(maker, maker)
    # The maker may itself have folded into the question, as the shape behind a slice does.
    return {node: owner for node, owner in checks.items() if owner not in checks}


def _final_barriers(dependencies: Dependencies) -> dict[Node, Node]:
    """The nodes that only delay the results until all else has run, each with one that waits."""
    returning = {value.producer for value in dependencies.graph.outputs}
    waiting: dict[Node, list[Node]] = {}
    for node in dependencies.waiting:
        for barrier in node.control_inputs:
            if not (barrier.inputs or barrier.outputs or barrier.bodies):
                waiting.setdefault(barrier, []).append(node)
    return {
        barrier: nodes[0]
        for barrier, nodes in waiting.items()
        if all(node in returning and node.spec.meaning == "identity" for node in nodes)
    }


def _idle_operators(
    dependencies: Dependencies,
    owners: dict[Node, Node],
    unlinked: set[Value],
    awaited: set[Node],
    types: CallTypes,
) -> tuple[dict[Value, Value], dict[Node, Node]]:
    """Folds what changes nothing. Returns the aliases, and the owner of each such node."""
    graph = dependencies.graph
    # A body meets its caller at ports that are named after values, so those keep their names.
    callers = [*graph.openers, *(node for node in graph.ghosts if node.bodies or node.parts)]
    passed = {value for node in callers for value in dependencies.reads[node]}
    kept = {*awaited, *graph.ghosts, graph.failed}
    shown = list(filterfalse(owners.__contains__, dependencies.order))
    idle = {
        node: source
        for node in shown
        if node.spec.meaning in _MAY_BE_IDLE and node not in kept and not node.parts
        if node.inputs and (source := node.inputs[0]) and source not in unlinked
        if source.producer not in owners and _changes_nothing(node, types, owners)
        if _has_one_result(node) and node.outputs[0] not in passed
        if all(other in owners for other in node.control_inputs)
    }
    readers: dict[Node, Node] = {}
    results = {value for node in idle for value in node.outputs}
    for node in reversed(shown) if idle else ():
        if results.isdisjoint(dependencies.reads[node]):
            continue
        reader = readers.get(node) if node in idle else node
        for value in dependencies.reads[node]:
            if reader and value.producer in idle:
                readers[value.producer] = reader
    aliases: dict[Value, Value] = {}
    moved: dict[Node, Node] = {}
    for node, source in idle.items():
        source = aliases.get(source, source)
        maker = source.producer if source.graph is graph and source not in graph.inputs else None
        hosts = [host for host in (maker, readers.get(node)) if host]
        if hosts and not (maker and closes_loop(maker)):
            moved[node] = max(hosts, key=lambda host: _shared_scopes(host, node))
            aliases[node.outputs[0]] = source
    return aliases, moved


def _changes_nothing(node: Node, types: CallTypes, owners: dict[Node, Node]) -> bool:
    source, *others = node.inputs
    if node.spec.meaning not in ("reshape", "broadcast") or not (source and node.outputs):
        return meaning_of(node, types) == "identity"
    shape, result = source.declared.shape, node.outputs[0]
    # A compiler transposes a square tensor by giving it another layout, which is an attribute.
    if (
        shape is None
        or None in shape
        or (source.declared, source.attrs) != (result.declared, result.attrs)
    ):
        return False
    return all(value.is_constant or value.producer in owners for value in filter(None, others))


def _has_one_result(node: Node) -> bool:
    """Whether only its first result is used. Dropout also gives its mask."""
    others = node.outputs[1:]
    return bool(node.outputs) and not any(v.consumers or v in node.graph.outputs for v in others)


def _shared_scopes(one: Node, other: Node) -> int:
    pairs = zip(one.scope, other.scope, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
