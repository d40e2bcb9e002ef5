"""Builds each graph's outline on demand, once for all calls that pass it the same way."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property

from ..ir import CallTypes, Graph, Node
from ..ir.calls import Captures, arguments, carried, insides, reachable_graphs
from ..ir.describing import DECLARED
from ..ir.order import find_dependencies
from .boundary import caches_of, gathered
from .fitting.signatures import Signatures
from .fitting.top import FIRST_VIEW_ROWS, WRAPPER_SHARE
from .flow import flow_of
from .folding import Folding, fold, unlinked_values
from .patterns import recognise
from .scopes.grouping import group_by_scope
from .scopes.mending import with_prefixes
from .tree import Group, Leaf, Outline, part_key
from .unfolding import unfold
from .wiring import Boundary, add_tensors, draws_boundary, output_leaves, wire_up


class Outliner:
    def __init__(self, *, plumbing: bool, tensors: bool) -> None:
        self.captures = Captures()
        self._signatures = Signatures()
        self._rows: dict[Graph, int] = {}
        self._types: dict[Graph, CallTypes] = {}
        self._plumbing = plumbing
        self._tensors = tensors
        self._outlines: dict[tuple[Graph, Boundary], Outline] = {}

    def of_main(self, graph: Graph) -> Outline:
        # Each frame around a body takes about a row.
        wrapped = enumerate(self._through_wrappers(graph))
        self._rows = {body: max(FIRST_VIEW_ROWS - frames, 8) for frames, body in wrapped}
        self._types[graph] = graph.types.fast()
        return self._outline(graph, Boundary())

    def of_body(self, caller: Outline, node: Node, role: str) -> Outline:
        body = insides(node)[role]
        # One outline serves every call of a body, so only a body with one call gets its types.
        is_called_once = caller.graph in self._types and self._callers[body] == 1
        if is_called_once and role in node.bodies and body not in self._types:
            self._types[body] = self._types[caller.graph].enter(node, role)
        passed = arguments(node, role)
        unlinked = {v for v in body.inputs if v not in passed or passed[v] in caller.hidden}
        unlinked.update(v for v in self.captures.of_graph(body) if v in caller.hidden)
        return self._outline(body, Boundary(frozenset(unlinked), tuple(carried(node, role))))

    @cached_property
    def _callers(self) -> Counter[Graph]:
        """How many nodes call each body."""
        nodes = (
            node for graph in reachable_graphs(next(iter(self._types))) for node in graph.openers
        )
        return Counter(body for node in nodes for body in node.bodies.values())

    def _through_wrappers(self, main: Graph) -> list[Graph]:
        """The main graph, and the bodies that the first view will open."""
        chain = [main]
        for graph in chain:
            bodies = [body for node in graph.openers for body in node.bodies.values()]
            least = WRAPPER_SHARE * self._signatures.of_body(main).size if bodies else 0
            chain += [
                body
                for body in bodies
                if self._signatures.of_body(body).size >= least > 0 and body not in chain
            ][:1]
        return chain

    def _outline(self, graph: Graph, boundary: Boundary) -> Outline:
        if (graph, boundary) not in self._outlines:
            self._outlines[graph, boundary] = self._build(graph, boundary)
        return self._outlines[graph, boundary]

    def _build(self, graph: Graph, boundary: Boundary) -> Outline:
        dependencies = find_dependencies(graph, self.captures)
        inputs = [
            Leaf(part_key("n", node.id) if node else part_key("i", value.id), "input", node, value)
            for value in dict.fromkeys(graph.inputs)
            if (node := value.producer) or draws_boundary(dependencies)
        ]
        drawn = {leaf.value for leaf in inputs}
        unlinked = unlinked_values(dependencies, boundary.unlinked) - drawn
        types = self._types.get(graph, DECLARED)
        folding = fold(dependencies, unlinked, types)
        placed = {leaf.node for leaf in inputs}
        leaves = {
            node: Leaf(part_key("n", node.id), "op", node, folded=tuple(folded))
            for node, folded in folding.folded.items()
            if node not in placed
        }
        flow = flow_of(list(leaves), dependencies, folding)
        blocks = recognise(flow, with_prefixes([node.scope for node in leaves]), types, folding)
        parts = group_by_scope(blocks, leaves, self._signatures, self._rows.get(graph, 0))
        caches = caches_of(graph, blocks.items, types)
        caches |= {value for value in graph.outputs if folding.aliases.get(value) in caches}
        if self._plumbing:
            parts, folding = (
                unfold(parts, dependencies, folding, unlinked),
                Folding(unlinked, {}, {}),
            )
        outputs = output_leaves(dependencies)
        root = Group(
            "", graph.name, [*gathered(inputs, caches), *parts, *gathered(outputs, caches)]
        )
        if self._tensors:
            add_tensors(root, dependencies, folding.hidden)
        return replace(wire_up(root, dependencies, folding, boundary), blocks=blocks)
