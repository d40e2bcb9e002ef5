"""Restates a comparison for the copy of its new model that is drawn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ...ir import Node
from ...ir.changes import Change, Changes
from .comparison import Comparison


def changes_of(
    comparison: Comparison, copies: Mapping[Node, Node], parts: Mapping[Node, Node]
) -> Changes:
    """`copies` has the new nodes and the ghosts, and `parts` the old nodes inside fusions."""
    texts = {node: rewrite.text for rewrite in comparison.rewrites for node in rewrite.nodes}
    found = {node: Change("added") for node in comparison.added}
    found |= {node: Change("removed") for node in comparison.gone if node in copies}
    for node, aspects in comparison.aspects.items():
        found[node] = Change("changed", (comparison.matches.pairs[node],), ", ".join(aspects))
    for node, region in comparison.fusions():
        found[node] = Change("fused", tuple(region), texts[node].rpartition(" → ")[0])

    heirs = {old: copies[new] for new, old in comparison.matches.pairs.items()}
    heirs |= {old: copies[new] for new, region in comparison.fusions() for old in region}
    heirs |= {old: copies[old] for old in comparison.gone if old in copies}
    gone = [node for node in comparison.gone if node in comparison.static]
    readers = _readers(set(gone), heirs)
    folded: defaultdict[str, list[Node]] = defaultdict(list)
    for node in gone:
        if node in readers:
            folded[readers[node].id].append(node)
    stand_ins = {**readers, **heirs, **parts, **copies}
    # An inlined call and its function's nodes are found at the first of their copies.
    for copy, (calls, original) in comparison.inlined.nodes.items():
        for node in (original, *(call for call, _ in calls)) if copy in stand_ins else ():
            stand_ins.setdefault(node, stand_ins[copy])
    return Changes(
        comparison.headline,
        comparison.matched_little,
        by_id={copies[node].id: change for node, change in found.items()},
        folded=dict(folded),
        rewrites=[(rewrite.kind, rewrite.text, rewrite.nodes) for rewrite in comparison.rewrites],
        stand_ins=stand_ins,
        types_before=comparison.inlined.model.types,
    )


def _readers(gone: set[Node], heirs: Mapping[Node, Node]) -> dict[Node, Node]:
    """For each node that became a constant, the heir of the nearest node that read it."""
    readers: dict[Node, Node] = {}
    pending = list(heirs.items())
    for old, heir in pending:
        for maker in (value.producer for value in old.inputs if value):
            if maker is not None and maker in gone and maker not in readers:
                readers[maker] = heir
                pending.append((maker, heir))
    return readers
