"""Builds each graph's outline on demand, once for all calls that pass it the same way."""

from __future__ import annotations

from ..ir import Graph, Node
from ..ir.calls import Captures, arguments, carried, insides
from ..ir.order import find_dependencies
from .flow import Flow
from .folding import Folding, fold, unlinked_values
from .gathering import gathered
from .scopes import WRAPPER_SHARE, group_by_scope
from .signatures import Signatures
from .tree import Group, Leaf, Outline, part_key
from .unfolding import unfold
from .wiring import Boundary, add_tensors, draws_boundary, output_leaves, wire_up

FIRST_VIEW_ROWS = 10


class Outliner:
    def __init__(self, *, plumbing: bool, tensors: bool) -> None:
        self.captures = Captures()
        self._signatures = Signatures()
        self._rows: dict[Graph, int] = {}
        self._plumbing = plumbing
        self._tensors = tensors
        self._outlines: dict[tuple[Graph, Boundary], Outline] = {}

    def of_main(self, graph: Graph) -> Outline:
        # Each frame around a body takes about a row.
        wrapped = enumerate(self._through_wrappers(graph))
        self._rows = {body: max(FIRST_VIEW_ROWS - frames, 6) for frames, body in wrapped}
        return self._outline(graph, Boundary())

    def of_body(self, caller: Outline, node: Node, role: str) -> Outline:
        body = insides(node)[role]
        passed = arguments(node, role)
        unlinked = {v for v in body.inputs if v not in passed or passed[v] in caller.hidden}
        unlinked.update(v for v in self.captures.of_graph(body) if v in caller.hidden)
        return self._outline(body, Boundary(frozenset(unlinked), tuple(carried(node, role))))

    def _through_wrappers(self, main: Graph) -> list[Graph]:
        """The main graph, and the bodies that the first view will open."""
        chain = [main]
        for graph in chain:
            bodies = [body for node in graph.nodes for body in node.bodies.values()]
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
        folding = fold(dependencies, unlinked)
        placed = {leaf.node for leaf in inputs}
        nodes = [node for node in folding.folded if node not in placed]
        leaves = [Leaf(part_key("n", n.id), "op", n, folded=(*folding.folded[n],)) for n in nodes]
        flow = Flow(nodes, dependencies, folding.hidden)
        parts = group_by_scope(flow, leaves, self._signatures, self._rows.get(graph, 0))
        if self._plumbing:
            parts, folding = unfold(parts, dependencies, unlinked), Folding(unlinked, {}, {})
        outputs = output_leaves(dependencies)
        root = Group("", graph.name, [*gathered(inputs), *parts, *gathered(outputs)])
        if self._tensors:
            add_tensors(root, dependencies, folding.hidden)
        return wire_up(root, dependencies, folding, boundary)
