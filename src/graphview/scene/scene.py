"""A model as a tree of boxes, and the ways to find one's way in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from ..analysis.parameters import model_parameters
from ..analysis.tracing import CallPath, Influence
from ..ir import Graph, Model, Node
from ..ir.calls import insides, reachable_graphs
from ..outline import Modules, Outliner
from .findings import Findings
from .idle import IdleBoxes
from .places import GraphCall, Place
from .tally import OperatorCount, Tally
from .text import Symbols
from .unseen import Unseen
from .weights import Weights

MAX_OPEN_BOXES = 200_000


def too_many_boxes() -> ValueError:
    return ValueError(
        f"That would show more than {MAX_OPEN_BOXES:,} boxes, which is the limit. "
        "Open a smaller part with view.expand(target)."
    )


@dataclass(frozen=True)
class Options:
    plumbing: bool = False
    tensors: bool = False
    label: Callable[[Node], object] | None = None
    insets: bool = True
    """Whether a model opens with insets."""


class Scene:
    """It never changes: another model, other options or a run make another scene."""

    def __init__(self, model: Model, options: Options, findings: Findings | None = None) -> None:
        self.model = model
        self.options = options
        outliner = Outliner(plumbing=options.plumbing, tensors=options.tensors)
        self.main = GraphCall(outliner, outliner.of_main(model.main))
        self.idle = IdleBoxes(model, self.main.outline)
        self.findings = self.main.findings = findings or Findings()
        self.root = self.main.frame
        self.influence = Influence(outliner.captures)
        self.symbols = Symbols(model.main)
        self.ghosts = ghosts = {node for graph in model.graphs for node in graph.ghosts}
        self.weights = Weights(ghosts)
        # The parts of these belong to the earlier version, so each counts as one operator.
        changed = model.changes.by_id if model.changes else {}
        self.replacements = fused = {
            node: change.text
            for node in (model.nodes() if changed else ())
            if (change := changed.get(node.id)) and change.kind == "fused" and not node.bodies
        }
        self.ops = OperatorCount(ghosts, whole=fused)
        # All at once, so that a faulty function fails in the caller's cell.
        label = options.label
        self.labels = {node: label(node) for node in self.nodes} if label else {}
        self._calls: dict[Graph, list[GraphCall]] = {model.main: [self.main]}
        self._first_calls: dict[Graph, GraphCall | None] = {}
        self.modules = cache(Modules)
        """Of each outline."""
        self._unseen: dict[GraphCall, Unseen] = {}

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes that some box stands for, parts included."""
        return [node for graph in reachable_graphs(self.model.main) for node in graph.drawn_nodes]

    @cached_property
    def parameters(self) -> int | None:
        return model_parameters(self.model)

    @cached_property
    def way_to_failure(self) -> list[Place]:
        """The box at which the model's call stopped, after those around it. Empty if none."""
        if self.model.failure is None:
            return []
        place = self.places_of(self.model.failure.node)[-1]
        return [*place.way(), place]

    def is_ghost(self, place: Place) -> bool:
        """Whether all that it draws was removed from the model."""
        return bool(self.ghosts) and all(leaf.node in self.ghosts for leaf in place.part.leaves)

    def unseen(self, call: GraphCall) -> Unseen:
        if call not in self._unseen:
            self._unseen[call] = Unseen(call, draws_weights=self.options.tensors)
        return self._unseen[call]

    def find(self, box_id: str) -> Place | None:
        place = self.root
        for key in box_id.split(">"):
            call = self.main if place is self.root else place.inner
            if call is not None:
                part = call.outline.parts.get(key) if key else None
                found = call.place(part) if part else None
            else:
                wanted = f"{place.id}>{key}"
                found = next((child for child in place.children if child.id == wanted), None)
            if found is None:
                return None
            place = found
        return place

    def visible(
        self, expanded: Container[str], within: Place | None = None
    ) -> Iterator[tuple[Place, bool]]:
        """Each box that is open to view, and whether it is itself open. Frames come first."""
        pending = (within or self.root).children[::-1]
        count = 0
        while pending:
            place = pending.pop()
            is_open = place.id in expanded and place.can_open
            if (count := count + 1) > MAX_OPEN_BOXES:
                raise too_many_boxes()
            yield place, is_open
            if is_open:
                pending += reversed(place.children)

    def open_levels(self, expanded: Container[str], within: Place | None = None) -> list[Place]:
        """The top level, or that of `within`, and the levels that are open inside it."""
        inner = (place for place, is_open in self.visible(expanded, within) if is_open)
        return [within or self.root, *inner]

    def places_of(self, node: Node) -> list[Place]:
        """The box that stands for the node, at each call."""
        return [call.place(call.outline.leaf_of[node]) for call in self.calls_of(node.graph)]

    def place_at(self, path: CallPath, node: Node | None) -> Place | None:
        """A node's box at one call. It goes by ids, so the node may be of a copy of the model."""
        call, place = self.main, None
        for wanted, role in (*path, (node, "")) if node else ():
            leaves = (leaf for own, leaf in call.outline.leaf_of.items() if own.id == wanted.id)
            if (leaf := next(leaves, None)) is None:
                break
            place = call.place(leaf)
            if (inner := next((c for c in place.inner_calls() if c.role == role), None)) is None:
                break
            call = inner
        return place

    def calls_of(self, graph: Graph) -> list[GraphCall]:
        if graph not in self._calls:
            if self._call_count(graph) > MAX_OPEN_BOXES:
                raise too_many_boxes()
            self._calls[graph] = list(self._find_calls(graph))
        return self._calls[graph]

    def first_call_of(self, graph: Graph) -> GraphCall | None:
        """None if nothing calls it, or if its calls are past the limit."""
        if graph not in self._first_calls:
            try:
                self._first_calls[graph] = next(iter(self.calls_of(graph)), None)
            except ValueError:
                self._first_calls[graph] = None
        return self._first_calls[graph]

    def _call_count(self, graph: Graph) -> int:
        counter: Tally[int] = Tally(lambda node: list(insides(node).values()).count(graph), sum)
        return counter.of_graph(self.model.main)

    def _find_calls(self, graph: Graph) -> Iterator[GraphCall]:
        """Descends only through the nodes that lead to `graph`."""
        leads: defaultdict[Graph, dict[Node, None]] = defaultdict(dict)
        wanted = [graph]
        for body in wanted:
            for node in self._callers[body]:
                if node.graph not in leads and node.graph is not graph:
                    wanted.append(node.graph)
                leads[node.graph][node] = None
        calls = [self.main]
        for call in calls:
            if len(calls) > MAX_OPEN_BOXES:
                raise too_many_boxes()
            if call.outline.graph is graph:
                yield call
            for node in leads.get(call.outline.graph, ()):
                place = call.place(call.outline.leaf_of[node])
                calls += place.inner_calls() if place.node is node else []

    @cached_property
    def _callers(self) -> defaultdict[Graph, list[Node]]:
        callers: defaultdict[Graph, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for body in insides(node).values():
                callers[body].append(node)
        return callers
