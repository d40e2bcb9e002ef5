"""What is kept of a graph or function beside its IR, for inferring its shapes."""

from __future__ import annotations

from dataclasses import dataclass, field

from onnx import FunctionProto, GraphProto, NodeProto

from ...ir import Graph, GraphBuilder, Node, Value


@dataclass(slots=True, eq=False)
class Definition:
    proto: GraphProto | FunctionProto
    builder: GraphBuilder
    opsets: dict[str, int]
    outer_scope: tuple[str, ...] = ()
    """The scope of the operator that owns this graph, which its nodes' names may repeat."""
    names: dict[str, Value] = field(default_factory=dict)
    nodes: dict[Node, NodeProto] = field(default_factory=dict)
    """In running order."""
    bodies: dict[Graph, None] = field(default_factory=dict)
    captures: dict[Node, list[Value]] = field(default_factory=dict)
    """This graph's values that are read within each node's bodies."""
    malformed: set[Node] = field(default_factory=set)
    """Nodes that inference skips: they reuse a name, or break their schema, which can crash it."""
