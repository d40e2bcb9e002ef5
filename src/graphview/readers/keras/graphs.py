"""Writes networks into the IR."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ...ir import (
    CallTypes,
    Failure,
    GraphBuilder,
    Model,
    ModelBuilder,
    Node,
    Type,
    TypeTable,
    Value,
)
from ..common.source import Source
from .attributes import attributes
from .inference import LayerInference, Types
from .network import Layer, LayerCall, LayerNetwork, LayerTensor, Weight, networks_in, weights_in
from .scopes import scopes_of
from .specs import spec_of


class KerasSource(NamedTuple):
    """`Model.native`: the source, and what its values and nodes stand for."""

    source: Source
    flows: dict[Value, LayerTensor]
    calls: dict[Node, LayerCall]
    weights: dict[Weight, Value]
    network: LayerNetwork
    given: tuple[Type, ...]

    @property
    def live(self) -> Any:
        return self.source.live


class GraphWriter:
    def __init__(
        self, builder: ModelBuilder, main: LayerNetwork, given: tuple[Type, ...] = ()
    ) -> None:
        self.inference = LayerInference()
        self.flows: dict[Value, LayerTensor] = {}
        self.calls: dict[Node, LayerCall] = {}
        self._builder = builder
        self._main, self._given = main, given
        self._top = self.inference.types(main, given)
        self._graphs: dict[LayerNetwork, GraphBuilder] = {}
        self._weights: dict[Weight, Value] = {}
        self._users: defaultdict[Weight, set[LayerNetwork]] = defaultdict(set)
        self._own: dict[LayerCall, list[Weight]] = {}

    def finish(self, source: Source, failure_at: Callable[[Node], Failure] | None = None) -> Model:
        networks = networks_in(self._main)
        for network in networks:
            kind = "main" if network is self._main else "function"
            self._graphs[network] = self._builder.graph(network.name, kind)  # type: ignore[arg-type]
            for call in network.calls:
                inner = weights_in(call.body) if call.body and call.layer.weights else ()
                self._own[call] = [w for w in _weights_of(call.layer) if w not in inner]
                for weight in (*self._own[call], *(x for _, x in call.operands())):
                    if isinstance(weight, Weight):
                        self._users[weight].add(network)
        common = self._common_types()
        for network in networks:
            self._write(network, common)
        for node, call in self.calls.items():
            if failure_at and call.has_failed and not call.body:
                self._builder.failure = failure_at(node)
        types = _Types(self, self._top)
        native = KerasSource(source, self.flows, self.calls, self._weights, self._main, self._given)
        model = self._builder.finish(TypeTable(lambda: types), native=native)
        return (
            model
            if source.content
            else replace(model, trainable_parameters=_trainable(source.live))
        )

    def _common_types(self) -> Types:
        """What holds for each tensor at all of its calls."""
        common: Types = {}
        pending, seen = [(self._main, self._top)], set()
        while pending:
            network, types = pending.pop()
            for flow in (*network.inputs, *(f for call in network.calls for f in call.outputs)):
                common[flow] = _agreed(common.get(flow, types[flow]), types[flow])
            for call in network.calls:
                if call.body and id(inner := self.inference.inside(call, types)) not in seen:
                    seen.add(id(inner))
                    pending.append((call.body, inner))
        return common

    def _write(self, network: LayerNetwork, types: Types) -> None:
        graph, scopes = self._graphs[network], scopes_of(network)
        values: dict[LayerTensor, Value] = {}

        def define(flow: LayerTensor, name: str) -> Value:
            values[flow] = graph.value(name, types[flow])
            self.flows[values[flow]] = flow
            return values[flow]

        graph.inputs += [define(flow, name) for flow, name in network.inputs.items()]
        for call in network.calls:
            layer, own = call.layer, self._own[call]
            name = layer.name or "raised"  # Only the place of a plain exception has none.
            inputs = [
                values[x] if isinstance(x, LayerTensor) else self._weight(x, network.name)
                for x in (operand for _, operand in call.operands())
            ]
            node = graph.node(
                layer.op,
                inputs + [self._weight(weight, layer.name) for weight in own],
                [define(f, f"{name}:{i}" if i else name) for i, f in enumerate(call.outputs)],
                name=name,
                title=layer.name or None,
                attrs=attributes(call),
                scope=scopes[call],
                spec=spec_of(call, [_port(weight) for weight in own]),
                bodies={"body": self._graphs[call.body].graph} if call.body else None,
            )
            self.calls[node] = call
        graph.outputs += [values[flow] for flow in network.outputs]

    def _weight(self, weight: Weight, owner: str) -> Value:
        if weight not in self._weights:
            users = self._users[weight]
            # Only the main graph encloses every body that shares a weight.
            graph = self._graphs[next(iter(users)) if len(users) == 1 else self._main]
            name = f"{owner}/{_port(weight)}"
            self._weights[weight] = graph.value(name, weight.type, role="weight", data=weight.data)
        return self._weights[weight]


def _trainable(live: Any) -> int | None:
    """None for a model that is not built."""
    try:
        shapes = {id(variable): variable.shape for variable in live.trainable_weights}
    except ValueError:  # Keras 2 refuses to list the weights of an unbuilt model.
        return None
    return sum(map(math.prod, shapes.values())) if live.weights else None


def _weights_of(layer: Layer) -> list[Weight]:
    """One weight of unknown shape stands for those that only Keras could tell."""
    if layer.weights is None:
        layer.weights = [] if layer.is_operation else [Weight("weights")]
    return layer.weights


def _port(weight: Weight) -> str:
    return "/".join(part for part in weight.name.split("/") if part not in ("cell", "layer"))


def _agreed(one: Type, other: Type) -> Type:
    shape = None
    if one.shape is not None and other.shape is not None and len(one.shape) == len(other.shape):
        shape = tuple(a if a == b else None for a, b in zip(one.shape, other.shape, strict=True))
    return Type(one.dtype if one.dtype == other.dtype else None, shape)


class _Types(CallTypes):
    def __init__(self, writer: GraphWriter, types: Types) -> None:
        self._writer = writer
        self._types = types

    def of(self, value: Value) -> Type:
        flow = self._writer.flows.get(value)
        return self._types.get(flow, value.declared) if flow else value.declared

    def enter(self, node: Node, role: str) -> CallTypes:
        writer = self._writer
        return _Types(writer, writer.inference.inside(writer.calls[node], self._types))

    def definition(self, value: Value) -> Type:
        return value.declared
