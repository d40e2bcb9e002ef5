"""Which nodes lie upstream or downstream of others, followed through calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from ..ir import Graph, Node, Value
from ..ir.calls import Captures, arguments, carried, insides, results, steering_inputs

CallPath = tuple[tuple[Node, str], ...]
"""The nodes and roles that lead from the main graph to one call of a body."""

_Vertex = Node | Value
_Edges = defaultdict[_Vertex, list[_Vertex]]


class Influence:
    """Which of a calling node's inputs reach which of its outputs."""

    def __init__(self, captures: Captures) -> None:
        self.captures = captures
        self._by_node: dict[Node, dict[Value, set[Value]]] = {}
        self._by_body: dict[tuple[Graph, tuple[tuple[Value, Value], ...]], dict[Value, set[Value]]]
        self._by_body = {}

    def of_node(self, node: Node) -> dict[Value, set[Value]]:
        """For each output, the inputs and captures that it depends on."""
        if node in self._by_node:
            return self._by_node[node]
        everything = set(self.captures.reads(node))
        # A recursive call sees this cautious answer.
        self._by_node[node] = dict.fromkeys(node.outputs, everything)
        steering = set(steering_inputs(node))
        found = {output: set(steering) for output in node.outputs}
        explained: set[Value] = set()
        for role in insides(node):
            for output, sources in self.of_role(node, role).items():
                found[output] |= sources
                explained.add(output)
            if not results(node, role):  # A loop's condition, or a reduction's operator.
                for sources in found.values():
                    sources |= self.sources(node, role, insides(node)[role].outputs)
        self._by_node[node].update({output: found[output] for output in explained})
        return self._by_node[node]

    def of_role(self, node: Node, role: str) -> dict[Value, set[Value]]:
        """The same, through one body alone."""
        pairs = results(node, role).items()
        return {outer: self.sources(node, role, [inner]) for outer, inner in pairs}

    def sources(self, node: Node, role: str, outputs: Iterable[Value]) -> set[Value]:
        """The node's inputs and captures that those outputs of a body depend on."""
        body, passed = insides(node)[role], arguments(node, role)
        key = (body, tuple(carried(node, role)))
        if key not in self._by_body:
            self._by_body[key] = self._summarise(*key)
        return {
            passed.get(value, value)
            for output in outputs
            for value in self._by_body[key][output]
            if value in passed or value.graph is not body
        }

    def _summarise(
        self, body: Graph, loop: tuple[tuple[Value, Value], ...]
    ) -> dict[Value, set[Value]]:
        backward = self.edges(body, loop, "upstream")
        outside = {*body.inputs, *self.captures.of_graph(body)}
        return {output: outside & _flood(backward, [output]) for output in body.outputs}

    def edges(self, graph: Graph, loop: Iterable[tuple[Value, Value]], direction: str) -> _Edges:
        """One graph's dependencies. A call is stepped over, from its inputs to its outputs.

        The calling node itself is reached only where all of its inside is.
        """
        pairs: list[tuple[_Vertex, _Vertex]] = list(loop)
        is_downstream = direction == "downstream"
        for node in graph.nodes:
            for other in node.control_inputs:
                pairs.append((other, node))
                if is_downstream and other.bodies:
                    pairs += [(value, node) for value in self.captures.reads(other)]
                if not is_downstream and node.bodies:
                    pairs += [(other, value) for value in node.outputs]
            if node.bodies:
                through = self.of_node(node).items()
                pairs += [(source, output) for output, sources in through for source in sources]
            if not (node.bodies and is_downstream):
                pairs += [(value, node) for value in self.captures.reads(node)]
            if not node.bodies or is_downstream:
                pairs += [(node, value) for value in node.outputs]
        edges: _Edges = defaultdict(list)
        for source, target in pairs:
            if not is_downstream:
                source, target = target, source
            edges[source].append(target)
        return edges


def _flood(edges: _Edges, starts: Iterable[_Vertex]) -> set[_Vertex]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        for other in edges.get(pending.pop(), ()):
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen


def trace(
    main: Graph,
    starts: Iterable[tuple[CallPath, Node | Value]],
    direction: Literal["upstream", "downstream"],
    influence: Influence,
) -> set[Node]:
    """The nodes that the starts reach, themselves included."""
    by_path: defaultdict[CallPath, list[_Vertex]] = defaultdict(list)
    for path, start in starts:
        by_path[path].append(start)
    tracer = _Tracer(direction, influence)
    # Only the calls that hold a start are left again, each to its own caller.
    while by_path:
        path = max(by_path, key=len)
        graph = insides(path[-1][0])[path[-1][1]] if path else main
        reached = tracer.spread(graph, carried(*path[-1]) if path else [], by_path.pop(path))
        if path and (leaving := tracer.leave(*path[-1], reached)):
            by_path[path[:-1]] += leaving
    return tracer.nodes


class _Tracer:
    def __init__(self, direction: str, influence: Influence) -> None:
        self.nodes: set[Node] = set()
        self._direction = direction
        self._is_downstream = direction == "downstream"
        self._influence = influence
        self._edges: dict[tuple[Graph, tuple[tuple[Value, Value], ...]], _Edges] = {}
        self._entered: defaultdict[Graph, set[_Vertex]] = defaultdict(set)

    def spread(
        self, graph: Graph, loop: list[tuple[Value, Value]], starts: list[_Vertex]
    ) -> set[_Vertex]:
        key = (graph, tuple(loop))
        if key not in self._edges:
            self._edges[key] = self._influence.edges(graph, loop, self._direction)
        reached = _flood(self._edges[key], starts)
        self.nodes.update(vertex for vertex in reached if isinstance(vertex, Node))
        for node in graph.nodes:
            if node.bodies:
                self._enter(node, reached)
        return reached

    def _enter(self, node: Node, reached: set[_Vertex]) -> None:
        captures = self._influence.captures
        behind = captures.reads(node) if self._is_downstream else node.outputs
        if node not in reached and reached.isdisjoint(behind):
            return
        self.nodes.add(node)
        is_whole = node in reached or (
            self._is_downstream and not reached.isdisjoint(steering_inputs(node))
        )
        for role, body in node.bodies.items():
            starts: list[_Vertex]
            if is_whole:
                starts = list(body.nodes)
            elif self._is_downstream:
                starts = [i for i, outer in arguments(node, role).items() if outer in reached]
                starts += [value for value in captures.of_graph(body) if value in reached]
            elif returned := results(node, role):
                starts = [inner for outer, inner in returned.items() if outer in reached]
            else:
                starts = list(body.outputs)
            if fresh := [start for start in starts if start not in self._entered[body]]:
                self._entered[body].update(fresh)
                self.spread(body, carried(node, role), fresh)

    def leave(self, node: Node, role: str, reached: set[_Vertex]) -> list[_Vertex]:
        body, returned = insides(node)[role], results(node, role)
        leaving: list[_Vertex]
        if not self._is_downstream:
            leaving = [outer for i, outer in arguments(node, role).items() if i in reached]
            leaving += [v for v in self._influence.captures.of_graph(body) if v in reached]
            leaving += [*steering_inputs(node), *node.control_inputs]
        elif returned:
            leaving = [outer for outer, inner in returned.items() if inner in reached]
        else:
            leaving = [] if reached.isdisjoint(body.outputs) else list(node.outputs)
        return leaving
