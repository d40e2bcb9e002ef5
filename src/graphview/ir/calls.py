"""How nodes call bodies, and what those bodies read from outside themselves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .graph import Binding, Graph, Node, Value

PARTS = "parts"


def insides(node: Node) -> Mapping[str, Graph]:
    """By role, the graphs that a node opens into: its bodies, or else its parts."""
    return node.bodies if node.bodies or node.parts is None else {PARTS: node.parts}


def binding_of(node: Node, role: str) -> Binding:
    if role in node.bindings:
        return node.bindings[role]
    body = insides(node)[role]
    return Binding(tuple(range(len(body.inputs))), tuple(range(len(node.outputs))))


def arguments(node: Node, role: str) -> dict[Value, Value]:
    """The node's input behind each of the body's inputs that has one."""
    pairs = zip(insides(node)[role].inputs, binding_of(node, role).arguments, strict=False)
    return {
        inner: outer
        for inner, index in pairs
        if index is not None and index < len(node.inputs) and (outer := node.inputs[index])
    }


def results(node: Node, role: str) -> dict[Value, Value]:
    """The body's output behind each of the node's outputs that has one."""
    returned = insides(node)[role].outputs
    pairs = zip(node.outputs, binding_of(node, role).results, strict=False)
    return {outer: returned[at] for outer, at in pairs if at is not None and at < len(returned)}


def carried(node: Node, role: str) -> list[tuple[Value, Value]]:
    """Pairs of a body's output and the input that it becomes in the next iteration."""
    body = insides(node)[role]
    return [
        (body.outputs[output], body.inputs[input_])
        for output, input_ in binding_of(node, role).carried
        if output < len(body.outputs) and input_ < len(body.inputs)
    ]


def steering_inputs(node: Node) -> list[Value]:
    """The inputs that no body receives, and so decide what runs: a condition, a trip count."""
    if not any(body.kind in ("branch", "loop") for body in node.bodies.values()):
        return []
    passed = {index for role in node.bodies for index in binding_of(node, role).arguments}
    return [value for index, value in enumerate(node.inputs) if value and index not in passed]


def reachable_graphs(start: Graph) -> Iterator[Graph]:
    """`start` and every graph that it opens into at any depth, each once."""
    seen = {start}
    pending = [start]
    while pending:
        graph = pending.pop()
        yield graph
        for node in graph.openers:
            fresh = [body for body in insides(node).values() if body not in seen]
            seen.update(fresh)
            pending += dict.fromkeys(fresh)


class Captures:
    """Finds the values of enclosing graphs that bodies read without declaring them."""

    def __init__(self) -> None:
        self._by_graph: dict[Graph, tuple[Value, ...]] = {}

    def of_graph(self, graph: Graph) -> tuple[Value, ...]:
        if graph not in self._by_graph:
            self._by_graph[graph] = ()  # Ends the descent into a recursive function.
            read = [value for node in graph.drawn_nodes for value in self.reads(node)]
            outer = (value for value in (*read, *graph.outputs) if value.graph is not graph)
            self._by_graph[graph] = tuple(sorted(set(outer), key=lambda value: value.id))
        return self._by_graph[graph]

    def reads(self, node: Node) -> list[Value]:
        """A node's inputs, then what its bodies capture."""
        values = list(filter(None, node.inputs))
        if node.bodies:
            for body in node.bodies.values():
                values += self.of_graph(body)
        return values
