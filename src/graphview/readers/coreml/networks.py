"""Makes the graphs of a NeuralNetwork.

Layers write named blobs, and may write a name again. Each write becomes a value of its own, and
a branch or a loop returns the blobs that it writes and that something reads afterwards.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...ir import UNKNOWN, Binding, Graph, GraphBuilder, ModelBuilder, Type, Value, element_count
from ..common.lazy import LazyMapping
from ..common.limits import check_operator_count
from .programs import scope_in
from .schema import CoremlDamage, enum_name, settings
from .specs import spec_of
from .tensors import checked, feature_type
from .weights import weights_in

Known = ChainMap[str, Value]
IsNeeded = Callable[[str], bool]
Insides = tuple[dict[str, Graph], dict[str, Binding]]


def fill_network(model: ModelBuilder, graph: GraphBuilder, spec: Any, kind: str) -> None:
    network = getattr(spec, kind)
    check_operator_count(sum(1 for _ in _within(network.layers)))
    steps = {step.featureName: settings(step) for step in network.preprocessing}
    graph.inputs += (
        graph.value(feature.name, feature_type(feature.type), attrs=steps.get(feature.name))
        for feature in spec.description.input
    )
    known = ChainMap({value.name: value for value in graph.inputs})
    types = {feature.name: feature_type(feature.type) for feature in spec.description.output}
    labelled, scores = [], ""
    if kind == "neuralNetworkClassifier":
        named = spec.description.predictedProbabilitiesName, spec.description.predictedFeatureName
        labelled = [name for name in types if name in named]
        last = [name for layer in network.layers[-1:] for name in layer.output[:1]]
        scores = network.labelProbabilityLayerName or "".join(last)
    stated = {name: declared for name, declared in types.items() if name not in labelled}
    _layers(model, graph, network.layers, known, {*stated, scores}.__contains__, stated)
    if labelled:
        outputs = [graph.value(name, types[name]) for name in labelled]
        labels = list(network.stringClassLabels.vector or network.int64ClassLabels.vector)
        graph.node("classify", [blob(known, scores)], outputs, attrs={"classes": labels})
        known.update(zip(labelled, outputs, strict=True))
    graph.outputs += (blob(known, name) for name in types)


def blob(known: Mapping[str, Value], name: str) -> Value:
    if name not in known:
        raise CoremlDamage(f"nothing writes {name!r}")
    return known[name]


def _within(layers: Iterable[Any]) -> Iterator[Any]:
    for layer in layers:
        yield layer
        if layer.HasField("branch"):
            yield from _within([*layer.branch.ifBranch.layers, *layer.branch.elseBranch.layers])
        elif layer.HasField("loop"):
            loop = layer.loop
            yield from _within([*loop.conditionNetwork.layers, *loop.bodyNetwork.layers])


def _reads(layers: Iterable[Any]) -> set[str]:
    return {name for layer in _within(layers) for name in (*layer.input, layer.loop.conditionVar)}


def _writes(layers: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(name for layer in _within(layers) for name in layer.output))


def _layers(
    model: ModelBuilder,
    graph: GraphBuilder,
    layers: Any,
    known: Known,
    is_returned: IsNeeded,
    stated: Mapping[str, Type],
) -> None:
    last_read = {name: at for at, layer in enumerate(layers) for name in _reads([layer])}
    last_write = {name: at for at, layer in enumerate(layers) for name in _writes([layer])}
    for at, layer in enumerate(layers):

        def is_needed(name: str, at: int = at) -> bool:
            return last_read.get(name, -1) > at or is_returned(name)

        kind = layer.WhichOneof("layer") or "unknown"
        inputs = [blob(known, name) for name in layer.input]
        written = list(layer.output)
        insides: Insides = {}, {}
        if kind == "branch":
            written = list(filter(is_needed, _writes([layer])))
            insides = _branch(model, layer, known, written)
        elif kind == "loop":
            written = list(filter(is_needed, _writes([layer])))
            insides = _loop(model, layer, known, written, inputs)
        recorded = dict(zip(layer.output, map(_recorded, layer.outputTensor), strict=False))
        types = recorded | {n: stated[n] for n in written if n in stated and last_write[n] == at}
        outputs = _node(graph, layer, kind, inputs, [(n, types.get(n)) for n in written], insides)
        known.update(zip(written, outputs, strict=True))


def _recorded(tensor: Any) -> Type:
    dims = tuple(dim if dim >= 0 else None for dim in tensor.dimValue)
    return Type(None, dims or None)


def _branch(model: ModelBuilder, layer: Any, known: Known, written: list[str]) -> Insides:
    bodies, bindings = {}, {}
    for role, network in (("if", layer.branch.ifBranch), ("else", layer.branch.elseBranch)):
        inner = known.new_child()
        if not network.layers and not any(name in inner for name in written):
            continue
        body = model.graph(f"{layer.name}/{role}", "branch")
        _layers(model, body, network.layers, inner, written.__contains__, {})
        returned = [name for name in written if name in inner]
        body.outputs += (inner[name] for name in returned)
        bodies[role], bindings[role] = body.graph, Binding((), _places(written, returned))
    return bodies, bindings


def _loop(
    model: ModelBuilder, layer: Any, known: Known, written: list[str], inputs: list[Value]
) -> Insides:
    """Appends to `inputs` the first values of the blobs that the loop writes."""
    loop = layer.loop
    test, step = loop.conditionNetwork.layers, loop.bodyNetwork.layers
    used = _reads([layer]) | set(written)
    state = [name for name in _writes([layer]) if name in known and name in used]
    if loop.conditionVar in known and loop.conditionVar not in state:
        inputs.append(known[loop.conditionVar])
    first = {name: len(inputs) + index for index, name in enumerate(state)}
    inputs += (known[name] for name in state)
    stepped = _writes(step)
    # What the test writes reaches the body from the test, and not from before the loop.
    tested = [name for name in _writes(test) if name in _reads(step)]
    bodies, bindings = {}, {}
    for role, layers in (("cond", test), ("body", step)):
        if not layers:
            continue
        body = model.graph(f"{layer.name}/{role}", "loop")
        received = list(dict.fromkeys(state + tested if role == "body" else state))
        body.inputs += map(body.value, received)
        inner = known.new_child(dict(zip(received, body.inputs, strict=True)))
        wanted = {*state, *written, *tested, loop.conditionVar}
        returned = [name for name in _writes(layers) if name in wanted]
        _layers(model, body, layers, inner, returned.__contains__, {})
        body.outputs += (blob(inner, name) for name in returned)
        results = [name if (name in stepped) == (role == "body") else None for name in written]
        bodies[role] = body.graph
        bindings[role] = Binding(
            tuple(None if role == "body" and n in tested else first[n] for n in received),
            _places(results, returned),
            tuple((at, received.index(name)) for at, name in enumerate(returned) if name in state),
        )
    return bodies, bindings


def _places(names: Iterable[str | None], among: list[str]) -> tuple[int | None, ...]:
    places: dict[str | None, int] = {name: at for at, name in enumerate(among)}
    return tuple(map(places.get, names))


def _node(
    graph: GraphBuilder,
    layer: Any,
    kind: str,
    inputs: list[Value],
    written: list[tuple[str, Type | None]],
    insides: Insides,
) -> list[Value]:
    params = getattr(layer, kind, None)
    weights = dict(weights_in(params, kind)) if params is not None else {}
    ports = ["input"] if len(inputs) == 1 else [f"input[{at}]" for at in range(len(inputs))]
    if kind.startswith("loadConstant") and (data := weights.pop("data", None)):
        # The format has no scalars: they are tensors of one element.
        is_scalar = element_count(data.shape) == 1
        declared = Type(data.dtype, data.shape)
        outputs = [
            graph.value(name, declared, role="constant" if is_scalar else "weight", data=data)
            for name, _ in written
        ]
    else:
        outputs = [graph.value(name, stated or UNKNOWN) for name, stated in written]
    for port, data in weights.items():
        declared = Type(data.dtype, data.shape)
        inputs.append(graph.value(f"{layer.name}.{port}", declared, role="weight", data=data))
        ports.append(port)
    if kind in ("add", "multiply") and len(inputs) == 1:
        scalar = Type("float32", ())
        data = checked(scalar, lambda: np.float32(getattr(layer, kind).alpha), in_memory=True)
        inputs.append(graph.value(f"{layer.name}.alpha", scalar, role="constant", data=data))
        ports.append("alpha")
    variant = _variant(kind, params)
    title = variant if kind in ("activation", "unary") else None
    if kind == "unary" and (layer.unary.scale not in (0, 1) or layer.unary.shift):
        variant = ""  # It applies its function to a scaled input, which no one name says.
    elif kind == "custom":
        title = layer.custom.className
    graph.node(
        kind,
        inputs,
        outputs,
        name=layer.name,
        attrs=None if params is None else LazyMapping(settings, params),
        scope=scope_in(layer.name),
        spec=spec_of(kind, tuple(ports), variant),
        bodies=insides[0],
        bindings=insides[1],
        title=title or None,
    )
    return outputs


def _variant(kind: str, params: Any) -> str:
    """Which of its several functions a layer applies. Empty if it has only one."""
    if kind == "activation":
        return str(params.WhichOneof("NonlinearityType") or "")
    if kind in ("unary", "pooling", "pooling3d", "globalPooling3d", "reduce"):
        return enum_name(params, "mode" if kind == "reduce" else "type").lower()
    return "instance" if kind == "batchnorm" and params.instanceNormalization else ""
