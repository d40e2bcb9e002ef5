"""Inference's results as the IR's `TypeTable`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any

from onnx import FunctionProto

from ....ir import CallTypes, Graph, Node, Type, TypeTable, Value
from ..attributes import Bound, bind_attributes, decode_attributes, resolve_references
from ..definition import Definition
from ..tensors import OnnxTensorReader
from . import quick
from .facts import Engine, join, refine
from .frames import NOT_INFERRED, Frame, TypeInference


def type_table(definitions: Mapping[Graph, Definition], tensors: OnnxTensorReader) -> TypeTable:
    main = next(iter(definitions))

    def run(engine: Engine) -> Frame:
        try:
            return TypeInference(definitions, tensors, engine).run(main, (), None, {})
        except Exception:  # No fault in a model's types may stop it from being drawn.
            return NOT_INFERRED

    def fast() -> _InferredTypes:
        return _InferredTypes(definitions, tensors, main, (run(quick.infer),), None)

    def final() -> _InferredTypes:
        from . import symbolic  # It imports SymPy, which takes longer than a first picture.

        first = table.fast()
        assert isinstance(first, _InferredTypes)
        return _InferredTypes(
            definitions, tensors, main, (*first.frames, run(symbolic.infer)), None
        )

    table = TypeTable(fast, final)
    return table


class _InferredTypes(CallTypes):
    """One call, with a frame from each pass so far, so that a later pass retracts nothing."""

    def __init__(
        self,
        definitions: Mapping[Graph, Definition],
        tensors: OnnxTensorReader,
        graph: Graph,
        frames: tuple[Frame, ...],
        bound: Bound | None,
    ) -> None:
        self.frames = frames
        self._definitions = definitions
        self._tensors = tensors
        self._graph = graph
        self._bound = bound
        self._entered: dict[tuple[Node, str], _InferredTypes] = {}

    def of(self, value: Value) -> Type:
        if len(self.frames) == 1:
            return self.frames[0].facts.type(value)
        return reduce(refine, [frame.facts.type(value) for frame in self.frames])

    def attrs(self, node: Node) -> Mapping[str, Any]:
        if self._bound is None:
            return node.attrs
        proto = self._definitions[node.graph].nodes[node]
        return decode_attributes(resolve_references(proto.attribute, self._bound), self._tensors)

    def enter(self, node: Node, role: str) -> CallTypes:
        if (node, role) not in self._entered:
            graph, bound = node.bodies[role], self._bound
            function = self._definitions[graph].proto
            if isinstance(function, FunctionProto):
                call = self._definitions[node.graph].nodes[node]
                bound = bind_attributes(call, function, bound or {})
            frames = tuple(frame.bodies.get((node, role), NOT_INFERRED) for frame in self.frames)
            self._entered[node, role] = _InferredTypes(
                self._definitions, self._tensors, graph, frames, bound
            )
        return self._entered[node, role]

    def definition(self, value: Value) -> Type:
        calls = self._calls.get(value.graph)
        if not calls:
            return value.declared
        return reduce(join, (reduce(refine, [f.facts.type(value) for f in c]) for c in calls))

    @cached_property
    def _calls(self) -> dict[Graph, set[tuple[Frame, ...]]]:
        """By graph, the frames of its distinct calls."""
        calls = {self._graph: {self.frames}}
        todo = [(self._graph, self.frames)]
        while todo:
            graph, frames = todo.pop()
            for node in graph.nodes:
                for role, body in node.bodies.items():
                    inner = tuple(frame.bodies.get((node, role), NOT_INFERRED) for frame in frames)
                    if inner not in calls.setdefault(body, set()):
                        calls[body].add(inner)
                        todo.append((body, inner))
        return calls
