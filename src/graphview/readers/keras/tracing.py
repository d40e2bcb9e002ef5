"""Finds the network inside a live layer: the one that Keras recorded, or a trace of its `call`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...ir import ModelBuilder, ModelError
from ..common.limits import MAX_NESTING, too_deep
from ..tensorflow.internals import function_graph
from .config import chain
from .examples import OPEN_SIZE, Spec, input_names, is_spec, required_parameters
from .internals import call_behind, calls_intercepted, is_symbolic, maker_of, restored, sublayers
from .journal import Journal
from .network import LayerNetwork, LayerTensor, automatic_name, leaves, mapped, weights_in
from .objects import Catalogue, call_directly, is_builtin, package_of, type_of
from .recording import record
from .rehearsal import Crash, Visit
from .state import state_kept
from .torch_recording import Flow, TorchRecorder
from .walking import LiveCall, StepMaker, walk

# Keras lists every argument of the call after the cause.
_CAUSE_CHARACTERS = 500

_Way = Callable[[Journal, StepMaker], LayerNetwork]


def has_graph(layer: Any) -> bool:
    if not hasattr(layer, "layers") or not is_builtin(type(layer).call):
        return False
    with suppress(AttributeError, ValueError):
        return bool(layer.inputs and layer.outputs)
    return False


def cause_of(error: Exception) -> str:
    """An error on one line, without Keras's terminal styles."""
    lines = [line.strip() for line in str(error).replace("\x1b[1m", "").splitlines()]
    text = " ".join(filter(None, lines)).replace("\x1b[0m", "")
    return f"{type(error).__name__}: {text[:_CAUSE_CHARACTERS]}"


class Tracer:
    """One attempt at reading a model."""

    def __init__(self, model: Any) -> None:
        self._keras = package_of(model)
        self._is_keras_3 = hasattr(self._keras, "KerasTensor")
        version = getattr(self._keras, "__version__", "2")
        self.builder = ModelBuilder(model.name, f"Keras {version}")
        self.catalogue = Catalogue()
        self.entered: set[int] = set()
        """The ids of the layers that the traces called."""
        self._bodies: dict[tuple[int, str], LayerNetwork | None] = {}
        self._depth = 0

    @property
    def is_complete(self) -> bool:
        """Whether every layer that holds others could be opened."""
        return None not in self._bodies.values()

    def recorded(self, model: Any) -> LayerNetwork | None:
        if has_graph(model):
            inputs = [(maker_of(tensor).name, tensor) for tensor in model.inputs]
            outputs = list(model.outputs)
            return walk(model.name, inputs, outputs, self._behind, is_symbolic, self._constant)
        if isinstance(model, self._keras.Sequential) and is_builtin(type(model).call):
            network = chain(
                model.name, LayerTensor(), "input", [*map(self.catalogue.layer, model.layers)]
            )
            for call, member in zip(network.calls, model.layers, strict=True):
                call.body = self.recorded(member)
            return network
        return None

    def build(self, model: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        """Lets the layers make their weights, if any has yet to."""
        if all(layer.built for layer in (model, *sublayers(model))):
            return
        with restored(model):
            if self._is_keras_3:
                model(*mapped(args, self._placeholder), **kwargs)
                return
            tf = sys.modules["tensorflow"]
            with function_graph(model.name).as_default():
                model(*mapped(args, lambda x: tf.compat.v1.placeholder(x.dtype, x.shape)), **kwargs)

    def trace(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> LayerNetwork:
        """Traces a layer's `call` in the first way that works."""
        *earlier, last = self._ways(layer, args, kwargs)
        for way in earlier:
            with suppress(Exception):
                network = self._followed(way, Journal(layer), self._step)
                # Weights that are read outside Keras's operations leave no symbolic trace.
                if self._backend != "tensorflow" or not self.unused_weights(layer, network):
                    return network
        return self._followed(last, Journal(layer), self._step)

    def trace_until(
        self, layer: Any, args: Any, kwargs: dict[str, Any], crash: Crash, way: Sequence[Visit]
    ) -> LayerNetwork | None:
        """Traces a `call` up to a crash, which `way` leads to. None if no trace gets there."""

        def step(member: Any, args: Any, kwargs: dict[str, Any], outputs: list[Any]) -> LiveCall:
            if outputs:
                return self._step(member, args, kwargs, outputs)
            body = None
            if way and (not is_builtin(type(member)) or (way[1:] and hasattr(member, "layers"))):
                given, named = mapped([args, kwargs], _spec)
                body = self.trace_until(member, given, named, crash, way[1:])
            return LiveCall(self.catalogue.layer(member), args, kwargs, [], body)

        nearest = None
        for attempt in self._ways(layer, args, kwargs):
            journal = Journal(layer, crash, way[0] if way else None)
            with suppress(Exception):
                network = self._followed(attempt, journal, step)
                if journal.is_exact:
                    return network
                has_operator = bool(network.calls[-1].layer.name)
                nearest = network if nearest is None or has_operator else nearest
        return nearest

    def unused_weights(self, layer: Any, network: LayerNetwork) -> set[Any]:
        return set(map(self.catalogue.weight, layer.weights)) - weights_in(network)

    @property
    def _backend(self) -> str:
        return str(self._keras.backend.backend())

    def _followed(self, way: _Way, journal: Journal, step: StepMaker) -> LayerNetwork:
        network = way(journal, step)
        self.entered |= journal.entered
        return network

    def _ways(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> list[_Way]:
        """Keras 3's symbolic tensors name operations best. The backend's accept more code."""
        if "training" in required_parameters(layer)[len(args) :]:
            kwargs = {"training": False, **kwargs}
        of_backend = {"tensorflow": self._in_tensorflow, "torch": self._in_torch}
        ways = [self._symbolically] if self._is_keras_3 else []
        ways += filter(None, [of_backend.get(self._backend)])
        names = input_names(layer, args, kwargs)
        return [partial(way, layer, [args, kwargs], names) for way in ways]

    def _symbolically(
        self, layer: Any, arguments: Any, names: list[str], journal: Journal, step: StepMaker
    ) -> LayerNetwork:
        keras = self._keras
        with restored(layer):
            args, kwargs = mapped(arguments, self._placeholder)
            inputs = filter(is_symbolic, leaves([args, *kwargs.values()]))
            with (
                calls_intercepted(keras.layers.Layer, journal.follow),
                calls_intercepted(keras.Operation, journal.follow, symbolic=True),
            ):
                results = journal.results(
                    lambda: call_directly(layer, args, kwargs, keras.ops.cast)
                )
            network = journal.network(
                list(zip(names, inputs, strict=True)),
                results,
                self._behind,
                is_symbolic,
                self._constant,
                lambda entry: step(entry.maker, entry.args, entry.kwargs, []),
            )
        return _renumbered(network)

    def _in_tensorflow(
        self, layer: Any, arguments: Any, names: list[str], journal: Journal, step: StepMaker
    ) -> LayerNetwork:
        with restored(layer):
            return record(layer, arguments, names, journal, self.catalogue, step)

    def _in_torch(
        self, layer: Any, arguments: Any, names: list[str], journal: Journal, step: StepMaker
    ) -> LayerNetwork:
        recorder = TorchRecorder(layer, journal, self.catalogue)
        with restored(layer), state_kept(layer):
            network = recorder.record(arguments, names, step, self._constant)
        if any(None in spec.shape for spec in filter(is_spec, leaves(arguments))):
            self.builder.warn(f"Sizes that were left open are taken to be {OPEN_SIZE}.")
        if recorder.reads_elements:
            self.builder.warn(
                f"{layer.name} reads its tensors' values in Python. "
                "This is the path of one call, and others may take another."
            )
        return network

    def _placeholder(self, item: Any) -> Any:
        return (
            self._keras.Input(batch_shape=item.shape, dtype=item.dtype) if is_spec(item) else item
        )

    def _constant(self, item: Any) -> Any:
        if hasattr(item, "trainable") and hasattr(item, "assign"):
            return self.catalogue.weight(item)
        if getattr(item, "shape", None) is None:
            return item
        if len(item.shape):
            return [f"constant {tuple(item.shape)}"]
        return (item if hasattr(item, "item") else np.asarray(item)).item()

    def _behind(self, tensor: Any) -> LiveCall:
        args, kwargs, outputs = call_behind(tensor)
        results = [x for x in leaves(outputs) if x is not None]
        return self._step(maker_of(tensor), args, kwargs, results)

    def _step(self, layer: Any, args: Any, kwargs: dict[str, Any], outputs: list[Any]) -> LiveCall:
        return LiveCall(
            self.catalogue.layer(layer), args, kwargs, outputs, self._body(layer, args, kwargs)
        )

    def _body(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> LayerNetwork | None:
        is_model = isinstance(layer, self._keras.Model)
        if not (is_model or (not is_builtin(type(layer)) and sublayers(layer))):
            return None
        args, kwargs = mapped([args, kwargs], _spec)
        key = id(layer), "" if has_graph(layer) else repr([args, kwargs])
        if key not in self._bodies:
            if self._depth >= MAX_NESTING:
                raise too_deep("models", MAX_NESTING)
            self._depth += 1
            try:
                opened = (
                    self.recorded(layer) if has_graph(layer) else self.trace(layer, args, kwargs)
                )
                self._bodies[key] = opened
            except ModelError:
                raise
            except Exception as error:
                self.builder.warn(
                    f"{layer.name} cannot be traced, so it stays closed. {cause_of(error)}"
                )
                self._bodies[key] = None
            finally:
                self._depth -= 1
        return self._bodies[key]


def _spec(item: Any) -> Any:
    """Turns a tensor of any trace into a spec for the trace of the layer that it enters."""
    if isinstance(item, Flow):
        return Spec(type_of(item), item.tensor.detach())
    is_tensor = is_symbolic(item) or type(item).__name__ == "SymbolicTensor"
    return Spec(type_of(item)) if is_tensor else item


def _renumbered(network: LayerNetwork) -> LayerNetwork:
    """Numbers operations from zero. Keras counts across the process, so names would vary."""
    repeats: Counter[str] = Counter()
    for layer in (call.layer for call in network.calls):
        if layer.is_operation and layer.name:
            layer.name = automatic_name(layer.op, repeats)
    return network
