"""Copies a model into one graph without calls, so that a block is seen whole across functions."""

from __future__ import annotations

from collections.abc import Mapping

from ..ir import CallTypes, Graph, Model, ModelBuilder, Node, OpSpec, Value
from ..ir.calls import Captures, arguments, results
from ..ir.order import find_dependencies
from ..scene.weights import Weights

MOST_NODES = 60_000
"""Calls can multiply. Copying and recognising this many nodes takes several seconds."""
_DEEPEST_CALL = 100
"""It ends the descent into a function that calls itself."""
_UNOPENED = OpSpec("control")


class _TooLarge(Exception):
    pass


def needs_inlining(model: Model) -> bool:
    """Whether the main graph, as it is drawn, is not just the model's operators."""
    return bool(model.main.ghosts) or any(node.bodies for node in model.main.nodes)


def inlined(model: Model, types: CallTypes) -> Graph | None:
    """The copy, whose values declare their types at each call. None if it would be too large."""
    try:
        return _Inliner(model).finish(types)
    except _TooLarge:
        return None


class _Inliner:
    def __init__(self, model: Model) -> None:
        self._main = model.main
        self._model = ModelBuilder(model.name, model.description)
        self._graph = self._model.graph(model.name, "main")
        self._captures = Captures()
        self._weights = Weights()
        self._orders: dict[Graph, list[Node]] = {}
        self._constants: dict[Value, Value] = {}
        """A stored tensor has one copy, however often its graph is called."""
        self._count = 0

    def finish(self, types: CallTypes) -> Graph:
        copies: dict[Value, Value] = {}
        self._copy_graph(self._main, types, copies, (), 0)
        self._graph.inputs += [self._copy(value, types, copies) for value in self._main.inputs]
        self._graph.outputs += [self._copy(value, types, copies) for value in self._main.outputs]
        return self._model.finish().main

    def _copy_graph(
        self,
        graph: Graph,
        types: CallTypes,
        copies: dict[Value, Value],
        scope: tuple[str, ...],
        depth: int,
    ) -> None:
        self._count += len(graph.nodes)
        if self._count > MOST_NODES or depth > _DEEPEST_CALL:
            raise _TooLarge
        if graph not in self._orders:
            own, order = set(graph.nodes), find_dependencies(graph, self._captures).order
            self._orders[graph] = [node for node in order if node in own]
        for node in self._orders[graph]:
            if (role := self._body_to_inline(node)) is None:
                self._copy_node(node, types, copies, scope)
                continue
            body, inner_types = node.bodies[role], types.enter(node, role)
            captured = {value: value for value in self._captures.of_graph(body)}
            passed = (captured | arguments(node, role)).items()
            inner = {name: self._copy(value, types, copies) for name, value in passed}
            # A call bounds a layer as a module does. A fusion may begin and end anywhere.
            own_scope = (node.id,) if body.kind == "function" else ()
            self._copy_graph(body, inner_types, inner, (*scope, *node.scope, *own_scope), depth + 1)
            for outer, returned in results(node, role).items():
                copies[outer] = self._copy(returned, inner_types, inner)

    def _body_to_inline(self, node: Node) -> str | None:
        """A call's body, or the branch that has all the weights, as with and without a cache."""
        kinds = [body.kind for body in node.bodies.values()]
        is_call = node.spec.category in ("other", "control") and kinds in (["function"], ["main"])
        if is_call or kinds == ["fusion"]:
            return next(iter(node.bodies))
        if set(kinds) != {"branch"}:
            return None
        read = {role: self._weights.of_graph(body) for role, body in node.bodies.items()}
        everything = set().union(*read.values())
        return next((role for role, own in read.items() if own and own == everything), None)

    def _copy_node(
        self, node: Node, types: CallTypes, copies: dict[Value, Value], scope: tuple[str, ...]
    ) -> None:
        is_stored = not node.inputs and bool(node.outputs) and node.outputs[0].is_constant
        if is_stored and node.outputs[0] in self._constants:
            return
        # A loop keeps its place in the flow, but not its body. Another body is a mere function.
        is_unopened = bool(node.bodies) and node.spec.category in ("other", "control")
        reads = self._captures.reads(node) if is_unopened else node.inputs
        attrs: Mapping[str, object] = types.attrs(node)
        self._graph.node(
            node.op,
            [value and self._copy(value, types, copies) for value in reads],
            [self._copy(value, types, copies) for value in node.outputs],
            name=node.name,
            domain=node.domain,
            attrs=attrs,
            scope=(*scope, *node.scope),
            spec=_UNOPENED if is_unopened else node.spec,
            metadata=node.metadata,
            omitted_outputs=node.omitted_outputs,
        )

    def _copy(self, value: Value, types: CallTypes, copies: dict[Value, Value]) -> Value:
        if value in copies:
            return copies[value]
        is_stored = value.is_constant and not (value.producer and value.producer.inputs)
        home = self._constants if is_stored else copies
        if value not in home:
            home[value] = self._graph.value(
                value.name,
                value.declared if value.role == "weight" else types.of(value),
                role=value.role,
                data=value.data,
                attrs=value.attrs,
                quantization=value.quantization,
            )
        return home[value]
