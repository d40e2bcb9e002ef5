"""Measures the nodes of a graph at one call. Calls that are alike share one meter."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ...ir import COPIES, Graph, Model, Node, Value, settings_of
from ...ir.calls import PARTS
from ..dims import BATCH, UNNAMED, Dims, byte_size, input_names, unbound
from .flops import flops_of
from .operands import Operands, Uncounted
from .sizing import Sizes, Sizing, is_call

_IN_LOOP = "how often it runs depends on the data"


class Amounts(NamedTuple):
    flops: int = 0
    bytes: int = 0
    uncounted: int = 0
    """How many operators `flops` leaves out."""
    unsized: int = 0
    """How many operators `bytes` leaves out."""

    @staticmethod
    def sum(parts: Iterable[Amounts]) -> Amounts:
        return Amounts(*map(sum, zip(*parts, strict=True)))

    def times(self, runs: int) -> Amounts:
        return Amounts(self.flops * runs, self.bytes * runs, *self[2:]) if runs else Amounts()


class Meter:
    def __init__(
        self, sizing: Sizing, dims: Dims, lacks_batch: bool, known: dict[Sizing, Meter]
    ) -> None:
        self.reasons: dict[Node, str] = {}
        """Why a node's FLOPs are uncounted."""
        self.calls: dict[tuple[Node, str], tuple[Meter, int]] = {}
        """By node and role, each body that is counted, and how often it runs."""
        self._sizing, self._dims, self._lacks_batch, self._known = sizing, dims, lacks_batch, known
        looping = _in_cycles(sizing.graph)
        self.amounts = {node: self._measure(node, node in looping) for node in sizing.graph.nodes}

    @classmethod
    def of_model(cls, model: Model, dims: Dims) -> Meter:
        lacks_batch = BATCH not in dims and BATCH in input_names(model)
        return cls(Sizing.of_model(model, dims), dims, lacks_batch, {})

    @cached_property
    def total(self) -> Amounts:
        return Amounts.sum(self.amounts.values())

    def inside(self, node: Node, role: str) -> tuple[Meter, int] | None:
        """A body, and how often it runs for each run of the node. None if that is not known."""
        if role == PARTS:
            return self._meter(self._sizing.enter(node, role)), 1
        return self.calls.get((node, role))

    def _meter(self, inner: Sizing) -> Meter:
        if inner not in self._known:
            self._known[inner] = Meter(inner, self._dims, self._lacks_batch, self._known)
        return self._known[inner]

    def _measure(self, node: Node, is_looping: bool) -> Amounts:
        if node is node.graph.failed:
            self.reasons[node] = "it failed"
            return Amounts(uncounted=1, unsized=1)
        kinds = [body.kind for body in node.bodies.values()]
        is_open = is_call(node) or len(kinds) > 1 or {"loop", "branch"} & set(kinds)
        if is_looping or (is_open and node not in self._sizing.runs):
            self.reasons[node] = _IN_LOOP
            return Amounts(uncounted=1, unsized=1)
        written = self._written(node)
        own = Amounts(bytes=written or 0, unsized=int(written is None))
        if bodies := self._sizing.runs.get(node):
            for role, (inner, runs) in bodies.items():
                self.calls[node, role] = self._meter(inner), runs
            total = Amounts.sum(self._meter(inner).total.times(n) for inner, n in bodies.values())
            if kinds != ["fusion"]:
                return total
            return own._replace(flops=total.flops, uncounted=total.uncounted)
        try:
            flops = flops_of(Operands(node, self._sizes), settings_of(node, self._sizing))
            return own._replace(flops=flops)
        except Uncounted as reason:
            self.reasons[node] = str(reason)
            return own._replace(uncounted=1)

    def _written(self, node: Node) -> int | None:
        if node.spec.meaning in ("reshape", *COPIES):
            return 0
        if node.spec.category == "layout" and any(v.declared.container for v in node.outputs):
            return 0  # A tuple only points at its members.
        try:
            sizes = [
                byte_size(self._sizing.of(value).dtype, self._sizes(value), None)
                for value in node.outputs
                if not value.is_constant
            ]
        except Uncounted:
            return None
        return None if None in sizes else sum(filter(None, sizes))

    def _sizes(self, value: Value) -> Sizes:
        if (sizes := self._sizing.fact(value).sizes) is not None:
            return sizes
        shape = self._sizing.of(value).shape
        if shape and None in shape:
            raise Uncounted(f"dims lacks {BATCH!r}" if self._lacks_batch else "unknown shape")
        names = unbound(shape, self._dims)
        lacking = f"dims lacks {', '.join(map(repr, names))}"
        raise Uncounted("unknown shape" if UNNAMED in names else lacking)


def _feeders(node: Node) -> list[Node]:
    producers = (value.producer for value in node.inputs if value and value.graph is node.graph)
    return [producer for producer in producers if producer]


def _in_cycles(graph: Graph) -> set[Node]:
    """The nodes of loops that are spelled out with back edges."""
    ends = [node for node in graph.nodes if node.spec.meaning == "next_iteration"]
    before, after = set(ends), set(ends)
    for seen, is_forward in ((before, False), (after, True)):
        pending = list(ends)
        for node in pending:
            readers = [reader for value in node.outputs for reader in value.consumers]
            fresh = set(readers if is_forward else _feeders(node)) - seen
            seen |= fresh
            pending += fresh
    return before & after
