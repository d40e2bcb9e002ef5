"""Flattens a model into steps, and finds when each activation is born and last needed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...ir import COPIES, CallTypes, Graph, Model, ModelError, Node, Type, Value
from ...ir.calls import Captures, arguments, carried, reachable_graphs, results
from ...ir.order import closes_loop, running_order
from ..dims import Dims, bind
from ..tracing import CallPath

MAX_NODES = 500_000
MAX_DEPTH = 100

_BRANCHES = "Branches are laid out one after another, though only one of them runs."
_LOOPS = "A loop is laid out for one iteration, with its own copy of what it carries."


@dataclass(eq=False, slots=True)
class Activation:
    """A value at one call. Where one is expected, None stands for a weight or a constant."""

    value: Value
    type: Type
    shape: tuple[int, ...] | None
    first: int
    last: int
    references: int = 0
    members: tuple[Activation, ...] = ()
    """The tensors that a tuple or a list may refer to."""


@dataclass(eq=False, slots=True)
class ScheduleStep:
    node: Node
    path: CallPath
    types: CallTypes
    inputs: list[Activation | None]
    outputs: list[Activation] = field(default_factory=list)


@dataclass
class _Call:
    types: CallTypes
    path: CallPath = ()
    outer: _Call | None = None
    values: dict[Value, Activation | None] = field(default_factory=dict)

    def get(self, value: Value | None) -> Activation | None:
        if value in self.values:
            return self.values[value]
        return self.outer.get(value) if self.outer else None

    def enter(self, node: Node, role: str) -> _Call:
        if len(self.path) >= MAX_DEPTH:
            raise ModelError(
                f"Calls nest more than {MAX_DEPTH} deep at {node!r}, which is the limit. "
                "A recursive function has no fixed plan: plan a model without it."
            )
        return _Call(self.types.enter(node, role), (*self.path, (node, role)), self)


class Schedule:
    def __init__(self, model: Model, dims: Dims) -> None:
        self.steps: list[ScheduleStep] = []
        self.activations: list[Activation] = []
        self.notes: dict[str, None] = {}
        self._dims = dims
        self._captures = Captures()
        self._orders: dict[Graph, list[Node]] = {}
        self._counts: dict[Graph, int] = {}
        if self._count(model.main) > MAX_NODES:
            raise ModelError(
                f"With its calls inlined, {model.name} has more than {MAX_NODES:,} operators, "
                "which is the limit for a memory plan. Plan a part of it."
            )
        main = _Call(model.types.final())
        for value in model.main.inputs:
            main.values[value] = None if value.is_constant else self._create(value, main, 0)
        self._run(model.main, main)
        self._hold(map(main.get, model.main.outputs))
        self._hold_through_back_edges()
        for activation in reversed(self.activations):
            for member in activation.members:
                member.last = max(member.last, activation.last)

    def _count(self, graph: Graph, depth: int = 0) -> int:
        """Recursion and depth are refused later, where the call can be named."""
        if graph not in self._counts and depth <= MAX_DEPTH:
            self._counts[graph] = 0
            bodies = (body for node in graph.nodes for body in node.bodies.values())
            self._counts[graph] = len(graph.nodes) + sum(self._count(b, depth + 1) for b in bodies)
        return self._counts.get(graph, 0)

    def _run(self, graph: Graph, call: _Call) -> None:
        if graph not in self._orders:
            self._orders[graph] = running_order(graph, self._captures, refuse_cycles=True)
        for node in self._orders[graph]:
            if node.outputs and all(value in call.values for value in node.outputs):
                continue  # It only declares an input.
            if (role := _called_role(node)) is not None:
                self._inline(node, role, call)
            elif not self._is_static(node, call):
                self._execute(node, call)

    def _is_static(self, node: Node, call: _Call) -> bool:
        if node.outputs and all(value.is_constant for value in node.outputs):
            return True
        reads = self._captures.reads(node)
        if not reads:
            return not node.outputs
        if node.spec.meaning == "reshape":
            reads = reads[:1]  # Whatever shape it is given, a weight stays where it is.
        if any(call.get(v) or (v.producer and closes_loop(v.producer)) for v in reads):
            return False
        graphs = (graph for body in node.bodies.values() for graph in reachable_graphs(body))
        inner = (other for graph in graphs for other in graph.nodes)
        return not any(other.spec.meaning == "random" for other in (node, *inner))

    def _inline(self, node: Node, role: str, call: _Call) -> None:
        inner, body = call.enter(node, role), node.bodies[role]
        inner.values = {own: call.get(given) for own, given in arguments(node, role).items()}
        self._run(body, inner)
        for outer, own in results(node, role).items():
            result = call.values[outer] = inner.get(own)
            if result and result.value is own and result.value not in body.inputs:
                result.value = outer  # The caller's name is the one that users know.
                if result.shape is None:
                    result.type = call.types.of(outer)
                    result.shape = bind(result.type.shape, self._dims)

    def _execute(self, node: Node, call: _Call) -> None:
        index = len(self.steps)
        step = ScheduleStep(node, call.path, call.types, list(map(call.get, node.inputs)))
        self.steps.append(step)
        reads = [found for value in self._captures.reads(node) if (found := call.get(value))]
        for value in node.outputs:
            made = call.values[value] = self._create(value, call, index)
            step.outputs.append(made)
            if made.type.container and not node.bodies:
                made.members = tuple(reads)
        for role, body in node.bodies.items():
            if body.kind in ("branch", "loop"):
                self._lay_out(node, role, call)
        self._hold(reads)
        for made in step.outputs:
            made.last = len(self.steps) - 1

    def _lay_out(self, node: Node, role: str, call: _Call) -> None:
        """Runs a branch or one iteration, while the owner holds its inputs and outputs."""
        inner, body = call.enter(node, role), node.bodies[role]
        is_loop = body.kind == "loop"
        self.notes[_LOOPS if is_loop else _BRANCHES] = None
        given = arguments(node, role)
        changing = {own for new, own in carried(node, role) if _unrenamed(new) is not own}
        for own in body.inputs:
            if own in given and own not in changing:
                found = call.get(given[own])
                if not (is_loop and found and found.type != inner.types.of(own)):
                    inner.values[own] = found
                    continue
            inner.values[own] = self._create(own, inner, len(self.steps) - 1)
        self._run(body, inner)
        self._hold(map(inner.get, body.outputs))

    def _hold_through_back_edges(self) -> None:
        """A loop drawn as a cycle needs again, in each iteration, what was made before it."""
        ends = [index for index, step in enumerate(self.steps) if closes_loop(step.node)]
        heads = {n for end in ends for v in self.steps[end].node.outputs for n in v.consumers}
        if not heads:
            return
        self.notes[_LOOPS] = None
        start = next((index for index, step in enumerate(self.steps) if step.node in heads), 0)
        body = set(heads)
        for step in self.steps[start : ends[-1] + 1]:
            if any(value and value.producer in body for value in step.node.inputs):
                body.add(step.node)
            if step.node in body:
                outside = [a for a in step.inputs if a and a.value.producer not in body]
                for held in outside + (step.outputs if closes_loop(step.node) else []):
                    held.last = max(held.last, ends[-1])

    def _create(self, value: Value, call: _Call, step: int) -> Activation:
        type_ = call.types.of(value)
        self.activations.append(Activation(value, type_, bind(type_.shape, self._dims), step, step))
        return self.activations[-1]

    def _hold(self, activations: Iterable[Activation | None]) -> None:
        """Takes a reference to each, which is given back after the latest step."""
        for activation in filter(None, activations):
            activation.references += 1
            activation.last = max(activation.last, len(self.steps) - 1)


def _called_role(node: Node) -> str | None:
    """The role of the body that a plain call runs. A fusion or a reducer is one kernel."""
    if len(node.bodies) != 1:
        return None
    ((role, body),) = node.bodies.items()
    is_call = body.kind in ("function", "main") and len(results(node, role)) == len(node.outputs)
    return role if is_call else None


def _unrenamed(value: Value) -> Value:
    while (node := value.producer) and node.spec.meaning in COPIES and any(node.inputs):
        value = next(filter(None, node.inputs))
    return value
