"""Reads a live model: the graph that Keras recorded, a trace of its `call`, or what ran of it."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

from ...ir import Failure, Model, ModelError, Node, Type, element_count
from ..common.failures import failure_of, users_line
from ..common.source import Source
from .examples import EXAMPLE, OPEN_SIZE, closed, input_names, is_spec, specs_of, ways_to_call
from .graphs import GraphWriter
from .idle import IdleLayers, makes_weights
from .network import LayerCall, LayerNetwork, LayerTensor, leaves, mapped, weights_in
from .objects import package_of
from .rehearsal import Crash, crash_of, succeeds
from .state import Snapshot
from .tracing import Tracer, cause_of, has_graph


def read_live(source: Source) -> Model:
    model: Any = source.live
    floatx = package_of(model).backend.floatx()
    specs = None if source.inputs is None else specs_of(source.inputs, floatx)
    if specs is not None and not has_graph(model):
        return _read_call(source, specs)
    tracer = Tracer(model)
    if not (network := tracer.recorded(model)):
        raise ModelError(
            f"{type(model).__name__} is a subclassed model, so only a call shows how its layers "
            f"connect. Pass an example input as inputs=, {EXAMPLE}."
        )
    return GraphWriter(tracer.builder, network, _shapes(specs)).finish(source)


def _read_call(source: Source, specs: Any) -> Model:
    """Reads the first call that works, or else the one that gets furthest.

    Only a call that works leaves the model built.
    """
    snapshot = Snapshot(source.live)
    failed: list[Model] = []
    errors: list[ModelError] = []
    for args, kwargs in ways_to_call(source.live, specs):
        found = None
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*unbuilt state")  # The failure says more.
                found = _attempt(source, args, kwargs, snapshot)
        except ModelError as error:
            errors.append(error)
        finally:
            if found is None or found.failure:
                snapshot.restore()
        if found and not found.failure:
            return found
        failed += filter(None, [found])
    if not failed:
        raise errors[0]
    return max(reversed(failed), key=lambda model: len(model.nodes()))


def _attempt(source: Source, args: list[Any], kwargs: dict[str, Any], snapshot: Snapshot) -> Model:
    model: Any = source.live
    specs = list(filter(is_spec, leaves(args)))
    has_examples = all(spec.example is not None for spec in specs)
    # Any batch should do, but another size that is made up could itself be the mistake.
    can_call = all(spec.shape is not None and None not in spec.shape[1:] for spec in specs)
    tracer, network, refusal = Tracer(model), None, None
    try:
        tracer.build(model, args, kwargs)
        network = tracer.trace(model, args, kwargs)
    except ModelError:
        raise
    except Exception as error:
        refusal = error
        snapshot.restore()  # Keras marks a model as built even if that failed.
    is_doubtful = has_examples or not (network and tracer.is_complete)
    if can_call and is_doubtful and not succeeds(model, args, kwargs):
        snapshot.restore()
        if crash := crash_of(model, args, kwargs):
            return _until_crash(source, args, kwargs, crash)
    elif can_call and refusal:  # The real call has built what placeholders could not.
        tracer = Tracer(model)
        try:
            network = tracer.trace(model, args, kwargs)
        except Exception as error:
            refusal = error
    if network is None:
        assert refusal is not None
        advice = "Write its call with keras.ops, and without branching on a tensor's values."
        if not can_call:
            advice = "Pass an example with all its sizes, to see where the call stops."
        raise ModelError(
            f"{type(model).__name__} cannot be traced with the inputs {_listed(args)}. "
            f"{advice} {cause_of(refusal)}"
        ) from refusal
    idle = IdleLayers(model, network, tracer.entered, tracer.catalogue)
    tracer.builder.idle_layers += idle.found
    if unused := tracer.unused_weights(model, network) - idle.weights:
        tracer.builder.warn(
            f"{len(unused)} of the model's weights do not reach its outputs in this call, "
            "so they are not shown."
        )
    drawn = GraphWriter(tracer.builder, network, _shapes(args)).finish(source)
    return replace(drawn, registered_parameters=_count(weights_in(network) | idle.weights | unused))


def _until_crash(source: Source, args: list[Any], kwargs: dict[str, Any], crash: Crash) -> Model:
    model: Any = source.live
    if not (crash.way or users_line(crash.error)):
        raise ModelError(
            f"{type(model).__name__} cannot be called with the inputs {_listed(args)}. Check that "
            f"inputs= has the shapes and types that it is called with. {cause_of(crash.error)}"
        ) from crash.error
    tracer, given = Tracer(model), mapped(args, closed)
    if any(spec.example is None for spec in filter(is_spec, leaves(args))):
        batch = f", with a batch of {OPEN_SIZE}" * (repr(given) != repr(args))
        tracer.builder.warn(f"The model was called on zeros{batch}.")
    network = tracer.trace_until(model, given, kwargs, crash, crash.way)
    if network is None:
        network = _as_one_layer(tracer, model, given)
    idle = IdleLayers(model, network, crash.entered, tracer.catalogue)
    tracer.builder.idle_layers += idle.found
    way = [network.calls[-1]]
    while body := way[-1].body:
        way.append(body.calls[-1])
    for call in way[:-1]:
        call.layer.weights = call.layer.weights or []  # Its body shows those that it has.
    last = way[-1].layer
    if last.weights is None and not (last.is_custom or makes_weights(last)):
        last.weights = []
    if last.is_custom and not last.is_operation:
        tracer.builder.warn(f"{last.name} cannot be traced up to the failure, so it stays closed.")
    is_innermost = bool(crash.way) and last.live is crash.way[-1].layer

    def failure_at(node: Node) -> Failure:
        failure = failure_of(
            crash.error,
            node,
            framework="Keras",
            in_operator=bool(last.name) and (last.is_operation or not last.is_custom),
            arguments=crash.arguments() if is_innermost else (),
            message=crash.message,
        )
        return replace(failure, within=".".join(call.layer.name for call in way[:-1]))

    drawn = GraphWriter(tracer.builder, network).finish(source, failure_at)
    is_sized = all(layer.parameters is not None for layer in idle.found)
    count = _count(weights_in(network) | idle.weights) if is_sized else None
    return replace(drawn, registered_parameters=count)


def _as_one_layer(tracer: Tracer, model: Any, args: list[Any]) -> LayerNetwork:
    """All that is known of a model which no trace follows up to its failure."""
    flows = [LayerTensor(Type(x.dtype, x.shape)) for x in filter(is_spec, leaves(args))]
    call = LayerCall(tracer.catalogue.layer(model), flows, {}, [LayerTensor()], has_failed=True)
    names = input_names(model, args, {})
    return LayerNetwork(model.name, dict(zip(flows, names, strict=True)), [call])


def _shapes(specs: Any) -> tuple[Type, ...]:
    return tuple(Type(None, spec.shape) for spec in filter(is_spec, leaves(specs)))


def _listed(args: list[Any]) -> str:
    return ", ".join(map(repr, args))


def _count(weights: set[Any]) -> int | None:
    sizes = [element_count(weight.type.shape) for weight in weights]
    return None if None in sizes else sum(filter(None, sizes))
