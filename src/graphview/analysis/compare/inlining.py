"""Copies an old model with its calls spelled out, where the new one has inlined those functions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...ir import CallTypes, Graph, GraphBuilder, Model, ModelBuilder, Node, Value
from ...ir.calls import Captures, arguments, results
from ...ir.order import running_order
from ..tracing import CallPath

_MOST_NODES = 200_000  # Nested calls multiply. Past this many nodes, the rest stay calls.


@dataclass(frozen=True)
class Inlined:
    """The model that is matched. Without calls to inline, it is the old model itself."""

    model: Model
    calls: list[Node] = field(default_factory=list)
    """The old model's calls that were inlined."""
    nodes: Mapping[Node, tuple[CallPath, Node]] = field(default_factory=dict)
    """For each copy, the inlined calls that lead to its original, and that."""
    values: Mapping[Value, list[tuple[CallPath, Value]]] = field(default_factory=dict)
    """The same. A call's result is also a value within its function."""

    def origin(self, node: Node) -> tuple[CallPath, Node]:
        return self.nodes.get(node, ((), node))

    def origins(self, value: Value) -> list[tuple[CallPath, Value]]:
        return self.values.get(value, [((), value)])

    def outermost(self, node: Node) -> Node:
        """The call that holds the node in the graph that it was inlined into, or its original."""
        calls, original = self.origin(node)
        return calls[0][0] if calls else original


def inline_calls(before: Model, after: Model) -> Inlined:
    counts = [sum(graph.kind == "function" for graph in model.graphs) for model in (before, after)]
    if counts[0] <= counts[1]:
        return Inlined(before)
    kept = {(node.op, node.domain) for node in after.nodes()}
    calls = {n for n in before.nodes() if _function_of(n) and (n.op, n.domain) not in kept}
    return _Inliner(before, calls).result if calls else Inlined(before)


def _function_of(node: Node) -> str | None:
    """The role of the one function that it simply calls."""
    roles = [role for role, body in node.bodies.items() if body.kind == "function"]
    is_call = len(roles) == 1 == len(node.bodies) and node.spec.category in ("other", "control")
    return roles[0] if is_call else None


@dataclass
class _Frame:
    """One graph of the old model at one call."""

    graph: Graph
    builder: GraphBuilder
    types: CallTypes
    outer: _Frame | None = None
    calls: CallPath = ()
    scope: tuple[str, ...] = ()
    copies: dict[Value, Value | None] = field(default_factory=dict)
    names: dict[Value, str] = field(default_factory=dict)
    """Results take the names that the caller gives them."""

    def find(self, graph: Graph) -> _Frame | None:
        return self if self.graph is graph else self.outer and self.outer.find(graph)

    def name_of(self, value: Value) -> str:
        return self.names.get(value) or "/".join([*self.scope, value.name])


class _Inliner:
    def __init__(self, model: Model, calls: set[Node]) -> None:
        self._wanted = calls
        self._builder = ModelBuilder(model.name, model.description)
        self._captures = Captures()
        self._calls: dict[Node, None] = {}
        self._nodes: dict[Node, tuple[CallPath, Node]] = {}
        self._values: dict[Value, list[tuple[CallPath, Value]]] = {}
        self._graphs: dict[Graph, Graph] = {}
        self._visited: set[Graph] = set()
        self._copy_graph(model.main, model.types.fast(), None)
        for graph in model.graphs:
            if graph not in self._visited:
                self._copy_graph(graph, CallTypes(), None)
        self.result = Inlined(self._builder.finish(), list(self._calls), self._nodes, self._values)

    def _copy_graph(self, graph: Graph, types: CallTypes, outer: _Frame | None) -> Graph:
        """A branch or a loop's body is copied for each call, since it reads that call's values."""
        is_shared = graph.kind == "function" or (outer and outer.find(graph))
        if is_shared and graph in self._graphs:
            return self._graphs[graph]
        builder = self._builder.graph(graph.name, graph.kind, key=graph.key)
        self._graphs[graph] = builder.graph
        frame = _Frame(graph, builder, types, outer)
        builder.inputs += filter(None, (self._value(frame, value) for value in graph.inputs))
        self._copy_nodes(frame)
        builder.outputs += filter(None, (self._value(frame, value) for value in graph.outputs))
        return builder.graph

    def _copy_nodes(self, frame: _Frame) -> None:
        self._visited.add(frame.graph)
        classes = frame.graph.scope_classes
        frame.builder.scope_classes |= {frame.scope + scope: classes[scope] for scope in classes}
        for node in running_order(frame.graph, self._captures):
            role = _function_of(node) if node in self._wanted else None
            if role and len(self._nodes) < _MOST_NODES and not frame.find(node.bodies[role]):
                self._inline(frame, node, role)
                continue
            copy = frame.builder.node(
                node.op,
                [value and self._value(frame, value) for value in node.inputs],
                filter(None, [self._value(frame, value) for value in node.outputs]),
                name=node.name,
                domain=node.domain,
                attrs=frame.types.attrs(node),
                scope=frame.scope + node.scope,
                spec=node.spec,
                bodies={
                    role: self._copy_graph(body, frame.types.enter(node, role), frame)
                    for role, body in node.bodies.items()
                },
                bindings=node.bindings,
                metadata=node.metadata,
                title=node.title,
                omitted_outputs=node.omitted_outputs,
            )
            self._nodes[copy] = frame.calls, node

    def _inline(self, frame: _Frame, call: Node, role: str) -> None:
        self._calls[call] = None
        body, calls = call.bodies[role], (*frame.calls, (call, role))
        label = call.name.rpartition("/")[2] or call.id
        scope = (*frame.scope, *call.scope, label)
        frame.builder.scope_classes[scope] = body.name
        inner = _Frame(body, frame.builder, frame.types.enter(call, role), frame, calls, scope)
        given, returned = arguments(call, role), results(call, role)
        for value in body.inputs:
            self._alias(inner, value, self._value(frame, given[value]) if value in given else None)
        inner.names = {value: frame.name_of(outer) for outer, value in returned.items()}
        self._copy_nodes(inner)
        for outer, value in returned.items():
            self._alias(frame, outer, self._value(inner, value))

    def _alias(self, frame: _Frame, value: Value, copy: Value | None) -> None:
        frame.copies[value] = copy
        if copy:
            self._values[copy].append((frame.calls, value))

    def _value(self, reader: _Frame, value: Value) -> Value | None:
        frame = reader.find(value.graph) or reader
        if value not in frame.copies:
            frame.copies[value] = copy = frame.builder.value(
                frame.name_of(value),
                frame.types.of(value),
                role=value.role,
                data=value.data,
                attrs=value.attrs,
                quantization=value.quantization,
            )
            self._values[copy] = [(frame.calls, value)]
        return frame.copies[value]
