"""Finds the protobuf messages behind the IR, and walks them."""

from __future__ import annotations

import heapq

from onnx import ModelProto, NodeProto

from ...ir import Graph, Model, Node
from ...readers.onnx.protos import Body, subgraphs
from ...readers.onnx.types import plain_domain


def output_names(body: Body) -> list[str]:
    return [port if isinstance(port, str) else port.name for port in body.output]


def names_read(node: NodeProto) -> set[str]:
    """The names of a node's inputs, and of everything that its subgraphs read or return."""
    names = set(node.input)
    for graph in subgraphs(node):
        names.update(output_names(graph), *map(names_read, graph.node))
    return names - {""}


def sort_nodes(body: Body) -> None:
    """Sorts a body's nodes so that each follows those it reads. A cycle leaves them unsorted."""
    maker = {name: at for at, node in enumerate(body.node) for name in node.output if name}
    needs = [{maker[name] for name in names_read(node) if name in maker} for node in body.node]
    if all(source < at for at, sources in enumerate(needs) for source in sources):
        return
    readers: list[list[int]] = [[] for _ in needs]
    for at, sources in enumerate(needs):
        for source in sources:
            readers[source].append(at)
    ready = [at for at, sources in enumerate(needs) if not sources]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for reader in readers[order[-1]]:
            needs[reader].discard(order[-1])
            if not needs[reader]:
                heapq.heappush(ready, reader)
    if len(order) == len(needs):
        nodes = [body.node[at] for at in order]
        del body.node[:]
        body.node.extend(nodes)


class Locator:
    """Pairs a model with a proto that it was read from, where nodes are in the same order."""

    def __init__(self, model: Model, proto: ModelProto) -> None:
        self.bodies: dict[Graph, Body] = {model.main: proto.graph}
        self.nodes: dict[Node, NodeProto] = {}
        self.owners: dict[Graph, Node] = {}
        """The node around each subgraph. A function has none, as it sees no outer values."""
        functions = {(plain_domain(f.domain), f.name, f.overload): f for f in proto.functions}
        graphs = [model.main]
        for graph in graphs:
            for node, message in zip(graph.nodes, self.bodies[graph].node, strict=True):
                self.nodes[node] = message
                inner: dict[str, Body] = {a.name: a.g for a in message.attribute if a.HasField("g")}
                key = (plain_domain(message.domain), message.op_type, message.overload)
                for role, body in node.bodies.items():
                    found = functions.get(key) if body.kind == "function" else inner.get(role)
                    if found is not None and body not in self.bodies:
                        self.bodies[body] = found
                        graphs.append(body)
                        if body.kind != "function":
                            self.owners[body] = node
