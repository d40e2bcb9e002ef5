"""Measures the nodes of a graph at one call. Calls that are alike share one meter."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

from ...ir import COPIES, DECLARED, CallTypes, Graph, Model, Node, Value, settings_of
from ...ir.calls import PARTS, arguments, insides, results
from ..dims import BATCH, UNNAMED, Dims, bind, byte_size, unbound
from .flops import flops_of
from .operands import Operands, Sizes, Uncounted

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


class Meter:
    def __init__(
        self,
        graph: Graph,
        types: CallTypes,
        dims: Dims,
        leads: dict[Value, int],
        caller: Meter | None = None,
        constants: dict[Value, Value] | None = None,
    ) -> None:
        self.graph = graph
        self.reasons: dict[Node, str] = {}
        """Why a node's FLOPs are uncounted."""
        self.calls: dict[Node, Meter] = {}
        self.amounts: dict[Node, Amounts] = {}
        self._types, self._dims = types, dims
        self._constants = constants or {}
        self._leads = leads
        """The sizes of first dimensions that have no name."""
        self._stack: tuple[Graph, ...] = (*caller._stack, graph) if caller else (graph,)
        self._known: dict[object, Meter] = caller._known if caller else {}
        looping = _in_cycles(graph)
        for node in _in_order(graph):
            self.amounts[node] = self._measure(node, node in looping)

    @classmethod
    def of_model(cls, model: Model, dims: Dims) -> Meter:
        leads = dict.fromkeys(model.main.inputs, dims[BATCH]) if BATCH in dims else {}
        return cls(model.main, model.types.final(), dims, leads)

    @cached_property
    def total(self) -> Amounts:
        return Amounts.sum(self.amounts.values())

    def inside(self, node: Node, role: str) -> Meter | None:
        """None for a body that does not run exactly once for each run of the node."""
        return self._enter(node, role) if role == PARTS else self.calls.get(node)

    def _enter(self, node: Node, role: str) -> Meter:
        body = insides(node)[role]
        types = DECLARED if role == PARTS else self._types.enter(node, role)
        passed = arguments(node, role).items()
        leads = {inner: self._leads[outer] for inner, outer in passed if outer in self._leads}
        # A constant argument, such as a shape, can matter deeper down than these types show.
        constants = {
            inner: self._constants.get(outer, outer)
            for inner, outer in passed
            if outer.role == "constant" or outer in self._constants
        }
        shapes = tuple(map(types.of, body.values.values()))
        attrs = repr(dict(self._types.attrs(node)))
        key = (body, shapes, attrs, tuple(leads.items()), tuple(constants.values()))
        if key not in self._known:
            self._known[key] = Meter(body, types, self._dims, leads, self, constants)
        return self._known[key]

    def _measure(self, node: Node, is_looping: bool) -> Amounts:
        self._pass_lead(node)
        kinds = [body.kind for body in node.bodies.values()]
        # Any other operator applies its body to elements, as a reduction does.
        is_call = kinds and ("fusion" in kinds or node.spec.category in ("other", "control"))
        is_recursive = any(body in self._stack for body in node.bodies.values())
        if is_looping or is_recursive or len(kinds) > 1 or {"loop", "branch"} & set(kinds):
            self.reasons[node] = _IN_LOOP
            return Amounts(uncounted=1, unsized=1)
        written = self._written(node)
        own = Amounts(bytes=written or 0, unsized=int(written is None))
        if is_call:
            (role,) = node.bodies
            inner = self.calls[node] = self._enter(node, role)
            for outer, returned in results(node, role).items():
                if returned in inner._leads:
                    self._leads[outer] = inner._leads[returned]
            if kinds != ["fusion"]:
                return inner.total
            return own._replace(flops=inner.total.flops, uncounted=inner.total.uncounted)
        try:
            flops = flops_of(Operands(node, self._sizes), settings_of(node, self._types))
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
                byte_size(self._types.of(value).dtype, self._sizes(value), None)
                for value in node.outputs
                if not value.is_constant
            ]
        except Uncounted:
            return None
        return None if None in sizes else sum(filter(None, sizes))

    def _sizes(self, value: Value) -> Sizes:
        shape = self._types.of(value).shape
        if shape and shape[0] is None:
            if value not in self._leads:
                is_open = BATCH not in self._dims and any(
                    map(self._has_lead, self._stack[0].inputs)
                )
                raise Uncounted(f"dims lacks {BATCH!r}" if is_open else "unknown shape")
            shape = (self._leads[value], *shape[1:])
        if (sizes := bind(shape, self._dims)) is not None:
            return sizes
        names = unbound(shape, self._dims)
        lacking = f"dims lacks {', '.join(map(repr, names))}"
        raise Uncounted("unknown shape" if UNNAMED in names else lacking)

    def _has_lead(self, value: Value) -> bool:
        shape = self._types.of(value).shape if value.graph is self.graph else value.declared.shape
        return bool(shape and shape[0] is None)

    def _pass_lead(self, node: Node) -> None:
        """A nameless first dimension follows the input's, unless the operator regroups rows."""
        sources = [value for value in node.inputs if value in self._leads and self._has_lead(value)]
        for value in filter(self._has_lead, node.outputs if sources and not node.bodies else ()):
            if node.spec.meaning not in ("reshape", "concat"):
                self._leads[value] = self._leads[sources[0]]
                continue
            joined = node.inputs[:1] if node.spec.meaning == "reshape" else sources
            row = bind((1, *(self._types.of(value).shape or ())[1:]), self._dims)
            with suppress(Uncounted, ZeroDivisionError):
                elements = sum(prod(self._sizes(part)) for part in joined if part)
                if row and (node.spec.meaning == "reshape" or elements % prod(row) == 0):
                    self._leads[value] = elements // prod(row)


def _feeders(node: Node) -> list[Node]:
    producers = (value.producer for value in node.inputs if value and value.graph is node.graph)
    return [producer for producer in producers if producer]


def _in_order(graph: Graph) -> list[Node]:
    try:
        order = TopologicalSorter({node: _feeders(node) for node in graph.nodes}).static_order()
        return list(order)
    except CycleError:
        return list(graph.nodes)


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
