"""Goes through a graph in order, and into its bodies. Calls that are alike share the result."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....ir import DECLARED, CallTypes, Graph, Model, Node, Type, Value, settings_of, small_constant
from ....ir import settings as s
from ....ir.calls import PARTS, Captures, arguments, carried, insides, results
from ....ir.constants import MAX_ELEMENTS
from ...dims import BATCH, Dims, size_of
from . import shapes
from .contents import content_of
from .facts import NOTHING, Fact, Sizes
from .loops import Facts, follow_loop

# Calls can multiply while their arguments all differ. Later ones are told nothing of theirs.
_MAX_DISTINCT_CALLS = 5000
_FAILURES = (LookupError, TypeError, ValueError, ArithmeticError)


@dataclass
class _Shared:
    dims: Dims
    calls: dict[Hashable, Sizing] = field(default_factory=dict)
    captures: Captures = field(default_factory=Captures)
    active: set[Graph] = field(default_factory=set)


class Sizing(CallTypes):
    """The types within one call, in numbers wherever the given sizes decide them."""

    def __init__(self, graph: Graph, types: CallTypes, given: Facts, shared: _Shared) -> None:
        self.graph, self.stated = graph, types
        self.runs: dict[Node, dict[str, tuple[Sizing, int]]] = {}
        """For a call or a loop of known length, each body and how often it runs."""
        self._shared = shared
        self._facts: dict[Value, Fact] = {}
        for value, fact in given.items():
            self._facts[value] = self._fitted(value, fact)
        shared.active.add(graph)
        for node in self._in_order():
            if is_call(node):
                self._follow_bodies(node)
            elif node.inputs or node.spec.meaning == "fill":
                self._follow(node)
        shared.active.discard(graph)

    @classmethod
    def of_model(cls, model: Model, dims: Dims) -> Sizing:
        types = model.types.final()
        batched = [v for v in model.main.inputs if (types.of(v).shape or (0,))[0] is None]
        given = dict.fromkeys(batched, Fact(open_size=dims.get(BATCH)))
        return cls(model.main, types, given, _Shared(dims))

    def of(self, value: Value) -> Type:
        stated, sizes = self.stated.of(value), self.fact(value).sizes
        return stated if sizes is None or sizes == stated.shape else stated._replace(shape=sizes)

    def computed(self, value: Value) -> NDArray[Any] | None:
        fact = self.fact(value)
        is_known = fact.numbers is not None and fact.sizes is not None and value.data is None
        return np.array(fact.numbers) if is_known else None

    def attrs(self, node: Node) -> Mapping[str, Any]:
        return self.stated.attrs(node)

    def enter(self, node: Node, role: str) -> Sizing:
        given = {inner: self.fact(outer) for inner, outer in arguments(node, role).items()}
        return self._run(node, role, given, self.fact)

    def fact(self, value: Value) -> Fact:
        if value not in self._facts:
            is_fixed = value.role == "constant" and value.data is not None
            content = small_constant(value, self.stated) if is_fixed else None
            self._facts[value] = self._fitted(value, Fact(content=content))
        return self._facts[value]

    def _pattern(self, value: Value | None) -> shapes.Pattern | None:
        shape = self.stated.of(value).shape if value else None
        if shape is None:
            return None
        return tuple(None if dim is None else size_of(dim, 0, self._shared.dims) for dim in shape)

    def _fitted(self, value: Value, fact: Fact) -> Fact:
        """Adds what the value's own type says to what is known of its source."""
        pattern, stated = self._pattern(value), self.stated.of(value).shape or ()
        if pattern is None or fact.members:
            return fact
        sizes: Sizes | None = fact.sizes
        if None not in pattern or sizes is None or len(sizes) != len(pattern):
            size = fact.open_size if pattern.count(None) == stated.count(None) == 1 else None
            filled = tuple(n for n in (size if n is None else n for n in pattern) if n is not None)
            sizes = filled if len(filled) == len(pattern) else None
        if not pattern:  # Some formats give a list of tensors the shape of a scalar.
            return fact._replace(sizes=sizes)
        is_open = sizes is not None and stated.count(None) == 1
        return Fact(sizes, sizes[stated.index(None)] if sizes and is_open else None, fact.content)

    def _follow(self, node: Node) -> None:
        given = [self.fact(value) if value else NOTHING for value in node.inputs]
        settings = settings_of(node, self)
        for value in node.outputs:
            if value.data is None and node.spec.meaning != "input":
                try:
                    self._facts[value] = self._result(node, value, settings, given)
                except _FAILURES:  # A damaged model may hold any ports, ranks and indices.
                    self._facts[value] = self._fitted(value, NOTHING)

    def _result(
        self, node: Node, value: Value, settings: s.Settings | None, given: list[Fact]
    ) -> Fact:
        if isinstance(settings, s.Tuple):
            return Fact(members=tuple(given))
        if isinstance(settings, s.Member):
            return self._fitted(value, given[0].members[settings.index])
        pattern = self._pattern(value)
        if node.spec.meaning == "identity" and not pattern:
            return self._fitted(value, given[0])
        if not pattern and node.spec.category == "layout" and node.spec.meaning is None:
            return self._fitted(value, Fact(open_size=shapes.open_size_among(given)))
        sizes = None
        if pattern and None in pattern and None in (self.stated.of(value).shape or ()):
            first = self._pattern(node.input_at(0))
            sizes = shapes.sizes_of(node, settings, given, pattern)
            sizes = sizes or shapes.by_convention(node, given, first, pattern)
        fact = self._fitted(value, Fact(sizes))
        count = None if fact.sizes is None else prod(fact.sizes)
        is_short = count is not None and count <= MAX_ELEMENTS and len(node.outputs) == 1
        if fact.sizes is not None and is_short and (count == 1 or len(fact.sizes) == 1):
            with suppress(*_FAILURES):
                content = content_of(node, settings, given, self.stated.of(value), fact.sizes)
                if not isinstance(content, tuple) or len(content) == count:
                    return fact._replace(content=content)
        return fact

    def _follow_bodies(self, node: Node) -> None:
        kinds = {body.kind for body in node.bodies.values()}
        if "branch" in kinds or not self._shared.active.isdisjoint(node.bodies.values()):
            return
        if "loop" in kinds:
            with suppress(*_FAILURES):
                self._follow_loop(node)
        elif len(node.bodies) == 1:
            (role,) = node.bodies
            inner = self.enter(node, role)
            self.runs[node] = {role: (inner, 1)}
            for outer, returned in results(node, role).items():
                self._facts[outer] = self._fitted(outer, inner.fact(returned))

    def _follow_loop(self, node: Node) -> None:
        def outside(value: Value) -> Fact:
            """What counts the passes of an enclosing loop does not count those of this one."""
            return self.fact(value).changed(lambda _, x: x._replace(content=x.numbers))

        def run(role: str, given: Facts) -> Callable[[Value], Fact]:
            return self._run(node, role, given, outside).fact

        passes = follow_loop(node, settings_of(node, self), outside, run)
        if passes is None:
            return
        step = self._run(node, passes.step, passes.inputs[passes.step], outside)
        if passes.count is not None:
            self.runs[node] = {passes.step: (step, passes.count)}
            if passes.test:
                test = self._run(node, passes.test, passes.inputs[passes.test], outside)
                self.runs[node][passes.test] = test, passes.count + 1
        # After a pass, the state has the sizes that the body gives it. Without any, it may not.
        state = {output for output, _ in carried(node, passes.step)}
        for outer, returned in results(node, passes.step).items() if passes.count else ():
            fact, pattern = step.fact(returned), self._pattern(outer)
            if returned in state and len(fact.sizes or ()) == len(pattern or ()):
                self._facts[outer] = self._fitted(outer, fact)
            elif pattern and fact.sizes is not None:  # It is collected from all the passes.
                with suppress(*_FAILURES):
                    sizes = shapes.agreeing(pattern, (passes.count, *fact.sizes))
                    self._facts[outer] = self._fitted(outer, Fact(sizes))

    def _run(self, node: Node, role: str, given: Facts, outside: Callable[[Value], Fact]) -> Sizing:
        body, calls = insides(node)[role], self._shared.calls
        types = DECLARED if role == PARTS else self.stated.enter(node, role)
        facts = {**given, **{v: outside(v) for v in self._shared.captures.of_graph(body)}}
        if len(calls) > _MAX_DISTINCT_CALLS:
            facts = {}
        stated = tuple(map(types.of, body.values.values()))
        key = (body, stated, repr(dict(self.attrs(node))), tuple(facts.items()))
        if key not in calls:
            calls[key] = Sizing(body, types, facts, self._shared)
        return calls[key]

    def _in_order(self) -> list[Node]:
        feeders = {
            node: [
                value.producer
                for value in self._shared.captures.reads(node)
                if value.producer and value.graph is self.graph
            ]
            for node in self.graph.nodes
        }
        try:
            return list(TopologicalSorter(feeders).static_order())
        except CycleError:
            return list(self.graph.nodes)


def is_call(node: Node) -> bool:
    """Any other operator with a body applies it to elements, as a reduction does."""
    kinds = {body.kind for body in node.bodies.values()}
    return bool(kinds) and ("fusion" in kinds or node.spec.category in ("other", "control"))
