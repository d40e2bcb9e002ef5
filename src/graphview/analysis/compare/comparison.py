"""The differences between two versions of a model."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...ir import CallTypes, Graph, Model, Node, Value
from ...ir.calls import Captures, reachable_graphs
from .inlining import Inlined, inline_calls
from .live import live_caveat
from .matches import Matches, does_the_same, is_same_op
from .matching import match_graphs
from .pairing import Pairing
from .sides import Fingerprints, Side, may_be_equal

RewriteKind = Literal["fused", "changed", "added", "removed", "folded"]

LITTLE_MATCHED = 0.3
_NAMED_PARTS = 4
_FEW = 20


@dataclass(frozen=True)
class Rewrite:
    """All the changes of one kind."""

    kind: RewriteKind
    text: str
    """Such as `Conv + Relu → FusedConv`."""
    nodes: tuple[Node, ...]
    """Of the new model, or of the old one where they are gone."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Print it for a summary, or pass it to `GraphView`."""

    before: Model
    after: Model
    inlined: Inlined
    """The old model as it was matched. `matches`, `gone` and `static` hold its nodes."""
    matches: Matches
    added: list[Node]
    gone: list[Node]
    aspects: dict[Node, tuple[str, ...]]
    """What differs in each changed node."""
    static: frozenset[Node]
    """The old nodes that depended on no input's elements. Removed, they count as folded."""
    caveat: str = ""
    """What could not be compared."""

    @cached_property
    def fused(self) -> list[tuple[Node, tuple[Node, ...]]]:
        """Each new node with the old nodes that it replaced."""
        return [(node, self._originals(region)) for node, region in self.fusions()]

    @cached_property
    def changed(self) -> list[tuple[Node, Node]]:
        """Each new node with its old version."""
        return [(node, self.inlined.origin(self.matches.pairs[node])[1]) for node in self.aspects]

    @cached_property
    def removed(self) -> list[Node]:
        return [*dict.fromkeys(self._originals(self.gone)), *self.inlined.calls]

    def fusions(self) -> list[tuple[Node, list[Node]]]:
        """`fused`, with the nodes as they were matched."""
        regions = self.matches.fused
        return [(node, regions[node]) for node in self.after.nodes() if node in regions]

    def _originals(self, nodes: list[Node]) -> tuple[Node, ...]:
        return tuple(self.inlined.origin(node)[1] for node in nodes)

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        kinds: defaultdict[tuple[RewriteKind, str], list[Node]]
        kinds = defaultdict(list)
        formulas: dict[tuple[str, ...], str] = {}
        for node, replaced in self.fusions():
            parts = [old for old in replaced if old not in self.static] or list(replaced)
            # The same operators in another order are the same kind.
            formula = formulas.setdefault(tuple(sorted(old.op for old in parts)), _formula(parts))
            if len(parts) == 1 < len(replaced):
                formula += " + its arguments"
            kinds["fused", f"{formula} → {_title(node, parts)}"].append(node)
        for node, old in self.changed:
            listed = f": {', '.join(self.aspects[node])}"
            change = listed if is_same_op(node, old) else f" → {_title(node, [old])}"
            kinds["changed", old.op + change].append(node)
        for node in self.added:
            kinds["added", node.op].append(node)
        for node in self.gone:
            kinds["folded" if node in self.static else "removed", node.op].append(node)
        for node in self.inlined.calls:
            kinds["removed", f"call of {node.op}, inlined"].append(node)
        order = list(dict.fromkeys(kind for kind, _ in kinds))
        ranked = sorted(
            kinds, key=lambda key: (key[0] == "folded", order.index(key[0]), -len(kinds[key]))
        )
        return [Rewrite(kind, text, tuple(kinds[kind, text])) for kind, text in ranked]

    @property
    def matched_little(self) -> bool:
        return _matched_little(self.inlined.model, self.after, self.matches)

    @property
    def headline(self) -> str:
        sides = {"Before": self.before.failure, "After": self.after.failure}
        stops = (
            f"{side}, the{failure.sentence.removeprefix('The')}, so only what ran is compared."
            for side, failure in sides.items()
            if failure
        )
        caveat = " ".join(filter(None, [self.caveat, *stops]))
        if caveat and not self.rewrites:
            return f"The {len(self.after.nodes()):,} operators are the same. {caveat}"
        return f"{self._counts()} {caveat}".rstrip()

    def _counts(self) -> str:
        before, after = len(self.before.nodes()), len(self.after.nodes())
        counts = f"{before:,} → {after:,} operators"
        if not self.rewrites:
            return f"No differences in {after:,} operators."
        matched = len(self.matches.pairs) + len(self.fused)
        if self.matched_little:
            return f"{counts}. Little matched ({matched:,} of them): these may be unrelated models."
        return f"{counts}."

    def __repr__(self) -> str:
        lines, kind = [self.headline], ""
        for rewrite in self.rewrites:
            if rewrite.kind != kind:
                kind = rewrite.kind
                lines.append("Folded into constants:" if kind == "folded" else f"{kind.title()}:")
            lines.append(f"{len(rewrite.nodes):>6} × {rewrite.text}")
        return "\n".join(lines)


def _matched_little(before: Model, after: Model, matches: Matches) -> bool:
    fewest = min(len(before.nodes()), len(after.nodes()))
    # A call stands for all that it holds.
    matched = sum(len(parts) if node.bodies else 1 for node, parts in matches.fused.items())
    matched += sum(
        is_same_op(new, old) or does_the_same(new, old) for new, old in matches.pairs.items()
    )
    return fewest > 3 and matched < LITTLE_MATCHED * fewest


def _title(node: Node, originals: list[Node]) -> str:
    """With its domain where only that tells it from an original."""
    is_moved = any(old.op == node.op and old.domain != node.domain for old in originals)
    return f"{node.op} ({node.domain or 'default domain'})" if is_moved else node.op


def _formula(nodes: list[Node]) -> str:
    counts = Counter(node.op for node in nodes)
    if len(counts) > _NAMED_PARTS + 1:  # Only some are named, and moving data says least.
        counts = Counter(n.op for n in sorted(nodes, key=lambda n: n.spec.category == "layout"))
    terms = [op if count == 1 else f"{count} {op}" for op, count in counts.items()]
    if len(terms) > _NAMED_PARTS + 1:
        return f"{' + '.join(terms[:_NAMED_PARTS])} + … ({len(nodes)} operators)"
    return " + ".join(terms)


def compare_models(source: Model, after: Model) -> Comparison:
    inlined = inline_calls(source, after)
    before = inlined.model
    matches, prints, captures = Matches(), Fingerprints(), Captures()
    aspects: dict[Node, tuple[str, ...]] = {}
    static: set[Node] = set()
    paired: set[Graph] = set()
    # Graphs that nothing calls, such as other signatures, come last and go by their keys.
    by_key = {graph.key: graph for graph in before.graphs}
    pending = [
        (by_key[graph.key], CallTypes(), graph, CallTypes())
        for graph in after.graphs[1:]
        if graph.key in by_key
    ]
    pending.append((before.main, before.types.fast(), after.main, after.types.fast()))
    while pending:
        old_graph, old_types, new_graph, new_types = pending.pop()
        if not paired.isdisjoint([old_graph, new_graph]):
            continue
        paired.update([old_graph, new_graph])
        old, new = Side(old_graph, old_types, captures), Side(new_graph, new_types, captures)
        static |= old.static
        match_graphs(Pairing(old, new, matches, prints))
        for node in new.order:
            if original := matches.pairs.get(node):
                if found := _aspects(old, original, new, node, matches, prints):
                    aspects[node] = found
                pending += [
                    (body, old_types.enter(original, role), twin, new_types.enter(node, role))
                    for role, body in original.bodies.items()
                    if (twin := node.bodies.get(role))
                ]
    if min(len(before.nodes()), len(after.nodes())) > _FEW and _matched_little(
        before, after, matches
    ):
        # Between unrelated models, a likeness short of equality is chance.
        for node in (*matches.fused, *aspects):
            matches.forget(node)
        aspects.clear()
    kept = {*matches.pairs.values(), *(node for own in matches.fused.values() for node in own)}
    nodes = after.nodes()
    # A fusion's body holds what it replaced, which is nothing new.
    starts = {body for node in matches.fused for body in node.bodies.values()}
    bodies = {body for start in starts for body in reachable_graphs(start)}
    explained = {*matches.pairs, *matches.fused, *(node for body in bodies for node in body.nodes)}
    return Comparison(
        source,
        after,
        inlined,
        matches,
        added=[node for node in nodes if node not in explained],
        gone=[node for node in before.nodes() if node not in kept],
        aspects={node: aspects[node] for node in nodes if node in aspects},
        static=frozenset(static),
        caveat=live_caveat(source, after),
    )


def _aspects(
    old: Side, original: Node, new: Side, node: Node, matches: Matches, prints: Fingerprints
) -> tuple[str, ...]:
    """A neighbour that was added, removed or replaced does not count as a change of the node."""

    def is_rewired(before: Value | None, after: Value | None) -> bool:
        if before is None or after is None:
            return before is not after
        source = matches.values.get(after)
        is_data = not old.is_static(before) and not new.is_static(after)
        return is_data and source is not None and source is not before and before in survivors

    survivors = matches.survivors
    arguments = list(zip(original.inputs, node.inputs, strict=False))
    constants = [(a, b) for a, b in arguments if a and b and a.is_constant and b.is_constant]
    # A constant that a node makes shows as a change of that node's attributes. A variable does not.
    held = [(a, b) for a, b in constants if not b.producer or (b.data and b.data.live)]
    differing = {b.role for a, b in held if prints.differ(a, b)}
    results = zip(original.outputs, node.outputs, strict=False)
    found = {
        "operator": not is_same_op(original, node),
        "attributes": not prints.has_same_attrs(original, node),
        "inputs": len(original.inputs) != len(node.inputs)
        or any(is_rewired(*a) for a in arguments),
        "weights": "weight" in differing,
        "constants": "constant" in differing,
        "type": not all(may_be_equal(old.types.of(a), new.types.of(b)) for a, b in results),
    }
    return tuple(aspect for aspect, differs in found.items() if differs)
