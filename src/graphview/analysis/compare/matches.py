"""What matching has found so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir import Graph, Node, Value

PRODUCTS = ("linear", "conv")
HEAVY = (*PRODUCTS, "attention", "recurrent")


@dataclass
class Matches:
    """Over all graphs, because bodies read the values of the graphs around them."""

    values: dict[Value, Value] = field(default_factory=dict)
    """The old value behind each new one."""
    survivors: set[Value] = field(default_factory=set)
    """Those old values."""
    pairs: dict[Node, Node] = field(default_factory=dict)
    """The old node that each new one is a version of."""
    fused: dict[Node, list[Node]] = field(default_factory=dict)
    """The old nodes that each new one replaced."""
    relayed: dict[Value, Value] = field(default_factory=dict)
    """For the result of an added node, the old value that went into it."""
    converted: set[Value] = field(default_factory=set)
    """The relayed values that are still the same numbers, in another type or layout."""
    graphs: dict[Graph, Graph] = field(default_factory=dict)
    """The old graph that each new one is a version of."""

    def behind(self, value: Value) -> Value | None:
        return self.values.get(value) or self.relayed.get(value)

    def forget(self, node: Node) -> None:
        self.pairs.pop(node, None)
        self.fused.pop(node, None)
        for value in node.outputs:
            if old := self.values.pop(value, None):
                self.survivors.discard(old)


def is_same_op(one: Node, other: Node) -> bool:
    return (one.op, one.domain) == (other.op, other.domain)


def does_the_same(one: Node, other: Node) -> bool:
    """Whether they have one meaning, as a product and its quantised form do."""
    return one.spec.meaning == other.spec.meaning and one.spec.meaning not in (None, "irregular")
