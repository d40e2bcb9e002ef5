"""Makes a model of what a `Builder` holds now. Later additions do not change it."""

from __future__ import annotations

from ...ir import Graph, GraphKind, Model, ModelBuilder, ModelError
from ..common.source import Source
from .builder import Builder
from .parts import Description


def read(source: Source) -> Model:
    if not isinstance(source.live, Builder):
        raise ModelError(f"{source.label} is not a Builder. Leave format= out.")
    described = source.live._graph
    if not described.values and not described.operators:
        raise ModelError(f"{described.name!r} is empty. Add an input() and a node() to it.")
    model = ModelBuilder(described.name, "Custom graph")
    _build(model, described, "main", {})
    return model.finish()


def _build(
    model: ModelBuilder, described: Description, kind: GraphKind, built: dict[Description, Graph]
) -> Graph:
    if described in built:
        return built[described]
    graph = model.graph(described.name, kind)
    values = {v: graph.value(v.name, v.type, role=v.role, data=v.data) for v in described.values}
    graph.inputs += [values[value] for value in described.inputs]
    graph.outputs += [values[value] for value in described.outputs]
    graph.scope_classes.update(described.classes)
    for operator in described.operators:
        body = operator.body
        graph.node(
            operator.op,
            [values[value] if value else None for value in operator.inputs],
            [values[value] for value in operator.outputs],
            name=operator.name,
            attrs=operator.attrs,
            scope=operator.scope,
            spec=operator.spec,
            bodies={"body": _build(model, body, body.kind, built)} if body else None,
        )
    built[described] = graph.graph
    return graph.graph
