"""Turns operators and variables into the IR."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from ...ir import Graph, GraphBuilder, ModelBuilder, ModelError, Type, Value, ValueRole
from ..common.limits import check_operator_count
from .network import WebdnnNetwork, WebdnnOperator, WebdnnVariable
from .specs import in_order, spec_of


def add_main(model: ModelBuilder, network: WebdnnNetwork) -> None:
    _fill(model, model.graph(model.name, "main"), network, {})


def _fill(
    model: ModelBuilder,
    graph: GraphBuilder,
    network: WebdnnNetwork,
    outer: Mapping[WebdnnVariable, WebdnnVariable],
) -> Graph:
    """`outer` gives the real variable behind each dummy at the boundary of a fused operator."""
    check_operator_count(len(network.operators))
    producers = {v: operator for operator in network.operators for v in operator.outputs.values()}
    values: dict[WebdnnVariable, Value] = {}

    def value(variable: WebdnnVariable) -> Value:
        if variable in values:
            return values[variable]
        real = outer.get(variable, variable)
        is_stored = variable.is_constant and variable not in outer and variable not in producers
        role: ValueRole = "activation" if not is_stored else "weight" if real.shape else "constant"
        values[variable] = made = graph.value(
            real.name,
            Type("float32", real.shape),  # WebDNN computes in no other type.
            role=role,
            data=real.data if is_stored else None,
            attrs=real.attrs,
        )
        if not is_stored and variable not in producers:
            graph.inputs.append(made)
            # A dump marks a variable that is both an input and an output only as an output.
            if variable not in declared and variable not in network.outputs:
                model.warn(f"Nothing computes {real.name}, so it is drawn as an input.")
        return made

    declared = set(network.inputs)
    for variable in network.inputs:
        value(variable)
    for operator in _sorted(network, producers):
        reads, writes = in_order(operator.inputs), in_order(operator.outputs)
        graph.node(
            operator.op,
            [value(operator.inputs[port]) for port in reads],
            [value(operator.outputs[port]) for port in writes],
            name=operator.name,
            attrs=operator.parameters,
            spec=spec_of(operator.op, reads, writes),
            bodies=_bodies(model, operator),
        )
    graph.outputs += map(value, network.outputs)
    return graph.graph


def _bodies(model: ModelBuilder, operator: WebdnnOperator) -> dict[str, Graph]:
    inside = operator.sub_graph
    if inside is None:
        return {}
    # By position, because `dummy2real` goes stale when a later rule replaces a variable.
    outer: dict[WebdnnVariable, WebdnnVariable] = {}
    for dummies, ports in ((inside.inputs, operator.inputs), (inside.outputs, operator.outputs)):
        outer.update(zip(dummies, (ports[port] for port in in_order(ports)), strict=False))
    return {"sub_graph": _fill(model, model.graph(operator.name, "fusion"), inside, outer)}


def _sorted(
    network: WebdnnNetwork, producers: Mapping[WebdnnVariable, WebdnnOperator]
) -> list[WebdnnOperator]:
    needs = {
        operator: [producers[v] for v in operator.inputs.values() if v in producers]
        for operator in network.operators
    }
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise ModelError(
            f"The WebDNN operator {error.args[1][0].name} depends on its own result. "
            "Check the rule or the edit that last rewired it."
        ) from None
