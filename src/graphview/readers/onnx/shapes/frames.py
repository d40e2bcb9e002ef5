"""Follows calls, branches and loops, and hands the operators between them to an engine."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from onnx import AttributeProto, FunctionProto, NodeProto

from ....ir import UNKNOWN, Graph, Node, Type
from ...common.limits import MAX_NESTING
from ..attributes import Bound, bind_attributes, resolve_references
from ..constants import constant_data
from ..definition import Definition
from ..tensors import OnnxTensorReader
from . import control
from .facts import Engine, Fact, Facts, Step, elements_of, join, refine

# Calls can multiply while their shapes all differ. Past this much work, counted in operators,
# further bodies keep their declared types.
_BASE_BUDGET = 20_000
_BUDGET_PER_OPERATOR = 20
_COST_OF_A_CALL = 10


@dataclass(slots=True, eq=False)
class Frame:
    """The result for one graph and one set of arguments, shared by all such calls."""

    facts: Facts = field(default_factory=Facts)
    bodies: dict[tuple[Node, str], Frame] = field(default_factory=dict)


NOT_INFERRED = Frame()


class TypeInference:
    def __init__(
        self, definitions: Mapping[Graph, Definition], tensors: OnnxTensorReader, engine: Engine
    ) -> None:
        self._definitions = definitions
        self._tensors = tensors
        self._engine = engine
        self._calls: dict[Hashable, Frame] = {}
        self._active: set[Graph] = set()
        operators = sum(len(definition.nodes) for definition in definitions.values())
        self._budget = _BASE_BUDGET + _BUDGET_PER_OPERATOR * operators

    def run(
        self, graph: Graph, arguments: Sequence[Fact], outer: Facts | None, bound: Bound
    ) -> Frame:
        """`arguments` are taken as they are, whatever the graph declares for its inputs."""
        if graph in self._active or len(self._active) > MAX_NESTING or self._budget < 0:
            return NOT_INFERRED
        here, frame = self._definitions[graph], Frame(Facts(outer))
        self._budget -= len(here.nodes) + _COST_OF_A_CALL
        self._active.add(graph)
        for value, fact in zip(graph.inputs, arguments, strict=False):
            frame.facts.types[value], frame.facts.elements[value] = fact
        steps: list[Step] = []
        for node, proto in here.nodes.items():
            if node.bodies:
                self._flush(steps, here, frame)
                results = self._run_bodies(node, proto, frame, bound)
                for value, fact in zip(node.outputs, results, strict=False):
                    frame.facts.learn(value, fact)
            elif node not in here.malformed:
                step = proto if graph.kind == "main" else _resolved(proto, bound)
                if not node.inputs and node.outputs[0].is_constant and not node.outputs[0].data:
                    self._learn_constant(node, step, frame)
                elif proto.domain == "ai.onnx":
                    steps.append((node, _in_default_domain(step)))
                else:
                    steps.append((node, step))
        self._flush(steps, here, frame)
        self._active.remove(graph)
        return frame

    def _flush(self, steps: list[Step], here: Definition, frame: Frame) -> None:
        if steps:
            self._engine(steps, here.opsets, frame.facts)
            steps.clear()

    def _learn_constant(self, node: Node, proto: NodeProto, frame: Frame) -> None:
        if data := constant_data(proto.attribute, self._tensors):
            fact = Fact(Type(data.dtype, data.shape), elements_of(data))
            frame.facts.learn(node.outputs[0], fact)

    def _run_bodies(self, node: Node, proto: NodeProto, frame: Frame, bound: Bound) -> list[Fact]:
        """Returns what is known of the node's outputs."""
        ends: list[list[Fact]] = []
        for role, graph in node.bodies.items():
            binding = node.bindings[role]
            given = [None if i is None else node.inputs[i] for i in binding.arguments]
            arguments = [frame.facts.fact(value) if value else Fact(UNKNOWN) for value in given]
            function = self._definitions[graph].proto
            if isinstance(function, FunctionProto):
                inner = self._call(graph, arguments, bind_attributes(proto, function, bound))
                outputs = [inner.facts.fact(value) for value in graph.outputs]
            else:
                proto = _resolved(proto, bound)
                types = control.body_inputs(node, proto, graph, [a.type for a in arguments])
                inner = self._iterate(graph, types, binding.carried, frame.facts, bound)
                types = [inner.facts.type(value) for value in graph.outputs]
                # A loop may not run at all, so a carried result is what entered the body.
                for output, input_ in binding.carried:
                    types[output] = inner.facts.type(graph.inputs[input_])
                types = control.body_results(node, proto, binding, types, arguments)
                outputs = list(map(Fact, types))
            frame.bodies[node, role] = inner
            ends.append([Fact(UNKNOWN) if i is None else outputs[i] for i in binding.results])
        if node.op == "If" and len(ends) == 2:
            return [Fact(_either(a.type, b.type)) for a, b in zip(*ends, strict=True)]
        return [] if node.op == "If" else ends[0]

    def _call(self, graph: Graph, arguments: list[Fact], bound: Bound) -> Frame:
        attributes = frozenset(attribute.SerializeToString() for attribute in bound.values())
        key = (graph, tuple(arguments), attributes)
        if key not in self._calls:
            arguments = [
                Fact(refine(fact.type, value.declared), fact.elements)
                for value, fact in zip(graph.inputs, arguments, strict=True)
            ]
            self._calls[key] = self.run(graph, arguments, None, bound)
        return self._calls[key]

    def _iterate(
        self,
        graph: Graph,
        types: list[Type],
        carried: Sequence[tuple[int, int]],
        outer: Facts,
        bound: Bound,
    ) -> Frame:
        """Forgets what iterations change, until the types hold for every one of them."""
        while True:
            frame = self.run(graph, list(map(Fact, types)), outer, bound)
            widened = list(types)
            for output, input_ in carried:
                after = frame.facts.type(graph.outputs[output])
                widened[input_] = _either(types[input_], after)
            if widened == types or frame is NOT_INFERRED:
                return frame
            types = widened


def _either(one: Type, other: Type) -> Type:
    """ONNX requires one element type of both, so either may tell it."""
    joined = join(one, other)
    if one.container or other.container:
        return joined
    return joined._replace(dtype=one.dtype or other.dtype)


def _resolved(proto: NodeProto, bound: Bound) -> NodeProto:
    if not any(attribute.ref_attr_name for attribute in proto.attribute):
        return proto
    copy = NodeProto()
    copy.CopyFrom(proto)
    del copy.attribute[:]
    resolved = resolve_references(proto.attribute, bound)
    copy.attribute.extend(a for a in resolved if a.type != AttributeProto.GRAPH)
    return copy


def _in_default_domain(proto: NodeProto) -> NodeProto:
    copy = NodeProto()
    copy.CopyFrom(proto)
    copy.domain = ""
    return copy
