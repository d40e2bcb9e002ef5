"""Copies the new model of a comparison, with what it replaced drawn into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from ...ir import (
    Binding,
    CallTypes,
    Graph,
    GraphBuilder,
    Model,
    ModelBuilder,
    Node,
    Type,
    TypeTable,
    Value,
    ValueRole,
)
from ...ir.calls import PARTS, reachable_graphs
from .changes import changes_of
from .comparison import Comparison


@dataclass(frozen=True)
class Annotated:
    model: Model
    """Its nodes have the ids of the new model's, and the scopes of the old one's."""
    copies: Mapping[Node, Node]
    """For each new node its copy, and for each removed one that is drawn its ghost."""


def annotate(comparison: Comparison) -> Annotated:
    return _Copier(comparison).result


class _Copier:
    def __init__(self, comparison: Comparison) -> None:
        before, after = comparison.inlined.model, comparison.after
        self._matches = matches = comparison.matches
        self._old_types = before.types.fast()
        self._builder = ModelBuilder(after.name, after.description)
        self._nodes: dict[Node, Node] = {}
        self._part_copies: dict[Node, Node] = {}
        self._values: dict[Value, Value] = {}
        self._shares = Counter(node for region in matches.fused.values() for node in region)
        self._static = comparison.static
        listed = {g: self._builder.graph(g.name, g.kind, key=g.key) for g in after.graphs}
        own_parts = [g for start in listed for g in reachable_graphs(start) if g not in listed]
        self._graphs = listed | {
            graph: self._builder.parts(graph.key.removeprefix("parts:"))
            for graph in dict.fromkeys(own_parts)
        }
        for graph in self._graphs:
            self._copy_graph(graph)
        for node, copy in self._nodes.items():
            GraphBuilder.run_after(copy, (self._nodes[other] for other in node.control_inputs))
        values = {copy: value for value, copy in self._values.items()}
        nodes = {copy: node for node, copy in self._nodes.items()}
        self._add_ghosts([node for node in comparison.gone if node not in comparison.static])
        for warning in after.warnings:
            self._builder.warn(warning)
        table = after.types
        types = TypeTable(
            lambda: _CopiedTypes(table.fast(), values, nodes),
            (lambda: _CopiedTypes(table.final(), values, nodes)) if table.has_slow_pass else None,
        )
        self._builder.files += (*after.files, *before.files)
        self._builder.idle_layers += after.idle_layers
        if after.failure:
            self._builder.failure = replace(after.failure, node=self._nodes[after.failure.node])
        model = self._builder.finish(types, native=after.native)
        model = replace(model, registered_parameters=after.registered_parameters)
        changes = changes_of(comparison, self._nodes, self._part_copies)
        self.result = Annotated(replace(model, changes=changes, format=after.format), self._nodes)

    def _value(self, value: Value) -> Value:
        if value not in self._values:
            self._values[value] = _copy_value(self._graphs[value.graph], value, value.declared)
        return self._values[value]

    def _copy_graph(self, graph: Graph) -> None:
        builder = self._graphs[graph]
        for value in graph.values.values():
            self._value(value)
        builder.inputs += map(self._value, graph.inputs)
        builder.outputs += map(self._value, graph.outputs)
        builder.scope_classes |= graph.scope_classes
        if original := self._matches.graphs.get(graph):
            builder.scope_classes |= original.scope_classes
        # Unless the old names give no scopes, they replace the new ones, which optimisers garble.
        has_old_scopes = original is not None and any(node.scope for node in original.nodes)
        for node in graph.nodes:
            scope, bindings = node.scope, node.bindings
            parts = self._graphs[node.parts].graph if node.parts else None
            if region := self._matches.fused.get(node):
                home = self._home_of(region)
                scope = home if has_old_scopes else scope
                if not node.bodies:
                    parts, binding = self._parts(node, region, home)
                    bindings = {PARTS: binding}
            elif has_old_scopes and (old := self._matches.pairs.get(node)):
                scope = old.scope or scope
            self._nodes[node] = _copy_node(
                builder,
                node,
                [value and self._value(value) for value in node.inputs],
                map(self._value, node.outputs),
                scope=scope,
                bodies={role: self._graphs[body].graph for role, body in node.bodies.items()},
                bindings=bindings,
                parts=parts,
            )

    def _home_of(self, region: Sequence[Node]) -> tuple[str, ...]:
        """The scope around the replaced nodes, without the work that they share with others."""
        own = [n for n in region if n.scope and self._shares[n] == 1 and n not in self._static]
        columns = zip(*(node.scope for node in own or region[-1:]), strict=False)
        return tuple(names[0] for names in takewhile(lambda n: len(set(n)) == 1, columns))

    def _parts(
        self, node: Node, region: Sequence[Node], home: tuple[str, ...]
    ) -> tuple[Graph, Binding]:
        builder = self._builder.parts(node.id)
        members = set(region)
        position: dict[Value | str, int] = {}
        for index, value in enumerate(node.inputs):
            if value is not None:
                position[self._matches.behind(value) or value.name] = index
        inner: dict[Value, Value] = {}
        arguments: list[int | None] = []

        def inside(old: Value) -> Value:
            if old not in inner:
                index = position.get(old, position.get(old.name))
                # The new node's own weights are the ones that count as parameters.
                role: ValueRole = "constant" if old.is_constant else "activation"
                inner[old] = _copy_value(builder, old, self._old_types.of(old), role)
                if old.producer not in members and (index is not None or not old.is_constant):
                    builder.inputs.append(inner[old])
                    arguments.append(index)
            return inner[old]

        for old in region:
            scope = old.scope[len(home) :] if old.scope[: len(home)] == home else ()
            inputs = [value and inside(value) for value in old.inputs]
            part = _copy_node(builder, old, inputs, list(map(inside, old.outputs)), scope=scope)
            self._part_copies.setdefault(old, part)
        results: list[int | None] = []
        for value in node.outputs:
            made = self._matches.values.get(value)
            results.append(len(builder.outputs) if made in inner else None)
            if made is not None and made in inner:
                builder.outputs.append(inner[made])
        return builder.graph, Binding(tuple(arguments), tuple(results))

    def _add_ghosts(self, removed: list[Node]) -> None:
        """A removed node still reads what it read, as far as that survives or is a ghost's."""
        homes = {old: self._graphs[new] for new, old in self._matches.graphs.items()}
        successors = {old: self._value(new) for new, old in self._matches.values.items()}
        drawn = [node for node in removed if node.graph in homes]
        outputs = {
            value: _copy_value(homes[node.graph], value, self._old_types.of(value), is_ghost=True)
            for node in drawn
            for value in node.outputs
        }
        for node in drawn:
            builder = homes[node.graph]
            inputs = [
                value
                and (
                    outputs.get(value)
                    or successors.get(value)
                    or _copy_value(builder, value, value.declared, "constant", is_ghost=True)
                )
                for value in node.inputs
            ]
            results = [outputs[value] for value in node.outputs]
            self._nodes[node] = _copy_node(
                builder, node, inputs, results, scope=node.scope, is_ghost=True
            )


def _copy_value(
    builder: GraphBuilder,
    value: Value,
    type_: Type,
    role: ValueRole | None = None,
    *,
    is_ghost: bool = False,
) -> Value:
    role = role or value.role
    return builder.value(
        value.name,
        type_,
        role=role,
        data=value.data,
        attrs=value.attrs,
        quantization=value.quantization,
        is_ghost=is_ghost,
    )


def _copy_node(
    builder: GraphBuilder,
    node: Node,
    inputs: Iterable[Value | None],
    outputs: Iterable[Value],
    **changes: Any,
) -> Node:
    return builder.node(
        node.op,
        inputs,
        outputs,
        name=node.name,
        domain=node.domain,
        attrs=node.attrs,
        spec=node.spec,
        metadata=node.metadata,
        title=node.title,
        omitted_outputs=node.omitted_outputs,
        **changes,
    )


class _CopiedTypes(CallTypes):
    def __init__(
        self, types: CallTypes, values: Mapping[Value, Value], nodes: Mapping[Node, Node]
    ) -> None:
        self._types, self._values, self._nodes = types, values, nodes

    def of(self, value: Value) -> Type:
        return self._types.of(self._values[value]) if value in self._values else value.declared

    def attrs(self, node: Node) -> Mapping[str, Any]:
        return self._types.attrs(self._nodes[node]) if node in self._nodes else node.attrs

    def enter(self, node: Node, role: str) -> CallTypes:
        return _CopiedTypes(self._types.enter(self._nodes[node], role), self._values, self._nodes)

    def definition(self, value: Value) -> Type:
        known = value in self._values
        return self._types.definition(self._values[value]) if known else value.declared
