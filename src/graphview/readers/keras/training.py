"""Draws a live model with a loss after it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...ir import Model, Type
from .examples import Spec
from .graphs import GraphWriter, KerasSource
from .network import LayerCall, LayerTensor, leaves, packed
from .objects import package_of, type_of
from .tracing import Tracer


def training_model(plain: Model, loss: Callable[[Any], Any], outputs: Any) -> Model:
    """`outputs` is what a call returned. The loss opens into its operators if it can be traced."""
    native = plain.native
    assert isinstance(native, KerasSource)
    live, network = native.live, native.network
    tensors = [item for item in leaves(outputs) if hasattr(item, "shape")]
    name = next(n for n in ("loss", "loss_function") if n not in plain.main.values)
    layer = _loss_layer(package_of(live), name, loss, outputs)
    tracer = Tracer(live)
    tracer.builder.idle_layers += plain.idle_layers
    call = LayerCall(
        tracer.catalogue.layer(layer), [network.outputs], {}, [LayerTensor(Type(None, ()))]
    )
    with suppress(Exception):  # It then stays one box.
        call.body = tracer.trace(layer, [[Spec(type_of(x), x) for x in tensors]], {})
    whole = replace(
        network, calls=[*network.calls, call], outputs=[*network.outputs, *call.outputs]
    )
    model = GraphWriter(tracer.builder, whole, native.given).finish(native.source)
    return replace(
        model,
        format=plain.format,
        registered_parameters=plain.registered_parameters,
        without_loss=plain,
        loss=model.main.outputs[-1],
    )


def _loss_layer(keras: Any, name: str, loss: Callable[[Any], Any], like: Any) -> Any:
    def call(_: object, outputs: Sequence[Any]) -> Any:
        return loss(packed(like, outputs, lambda item: hasattr(item, "shape")))

    kind = type("Loss", (keras.layers.Layer,), {"call": call, "__doc__": "The run's loss."})
    layer = kind(name=name, autocast=False)
    layer.built = layer.supports_masking = True
    return layer
