"""Reads a live model: the graph that Keras recorded, or else a trace of its `call`."""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from ...ir import Model, ModelBuilder, ModelError, Type
from ..common.limits import MAX_NESTING, too_deep
from ..common.source import Source
from ..tensorflow.internals import function_graph
from .config import chain
from .graphs import GraphWriter
from .internals import call_behind, is_symbolic, maker_of, restored, sublayers
from .network import LayerNetwork, LayerTensor, automatic_name, leaves, mapped, weights_in
from .objects import Catalogue, call_directly, is_builtin, package_of, type_of
from .recording import record
from .walking import LiveCall, walk

_EXAMPLE = "such as GraphView(model, inputs=np.zeros((1, 28, 28, 1)))"
# Keras lists every argument of the call after the cause.
_CAUSE_CHARACTERS = 500


def read_live(source: Source) -> Model:
    model: Any = source.live
    reader = _LiveReader(model)
    specs = None if source.inputs is None else reader.specs(source.inputs)
    if specs is not None and not _has_graph(model):
        network = reader.trace_model(model, specs)
    elif recorded := reader.recorded(model):
        network = recorded
    else:
        raise ModelError(
            f"{type(model).__name__} is a subclassed model, so only a call shows how its layers "
            f"connect. Pass an example input as inputs=, {_EXAMPLE}."
        )
    given = () if specs is None else tuple(Type(None, spec.shape) for spec in leaves(specs))
    return GraphWriter(reader.builder, network, given).finish(source)


class _Spec:
    """Stands for a tensor among the arguments of a call."""

    def __init__(self, kind: Type) -> None:
        self.dtype, self.shape = kind.dtype, kind.shape

    def __repr__(self) -> str:
        return f"{self.dtype}{self.shape}"


def _is_spec(item: Any) -> bool:
    return isinstance(item, _Spec)


def _has_graph(layer: Any) -> bool:
    if not hasattr(layer, "layers") or not is_builtin(type(layer).call):
        return False
    with suppress(AttributeError, ValueError):
        return bool(layer.inputs and layer.outputs)
    return False


def _cause(error: Exception) -> str:
    """An error on one line, without Keras's terminal styles."""
    lines = [line.strip() for line in str(error).replace("\x1b[1m", "").splitlines()]
    text = " ".join(filter(None, lines)).replace("\x1b[0m", "")
    return f"{type(error).__name__}: {text[:_CAUSE_CHARACTERS]}"


class _LiveReader:
    def __init__(self, model: Any) -> None:
        self._keras = package_of(model)
        self._is_keras_3 = hasattr(self._keras, "KerasTensor")
        version = getattr(self._keras, "__version__", "2")
        self.builder = ModelBuilder(model.name, f"Keras {version}")
        self._catalogue = Catalogue()
        self._bodies: dict[tuple[int, str], LayerNetwork | None] = {}
        self._depth = 0

    def specs(self, inputs: Any) -> Any:
        """Replaces each array, tensor, spec or shape with a `_Spec`, in lists and dicts too."""
        floatx = self._keras.backend.floatx()
        if isinstance(inputs, dict):
            return {key: self.specs(item) for key, item in inputs.items()}
        if isinstance(inputs, tuple) and all(dim is None or type(dim) is int for dim in inputs):
            return _Spec(Type(floatx, inputs))
        if isinstance(inputs, list | tuple):
            if not all(
                isinstance(x, int | float) for x in leaves(inputs, lambda x: type(x) is tuple)
            ):
                items = [self.specs(item) for item in inputs]
                return items if isinstance(inputs, list) else tuple(items)
            inputs = np.asarray(inputs)
        if not hasattr(inputs, "shape"):
            raise ModelError(
                f"inputs= holds a {type(inputs).__name__}. Pass arrays or shapes, {_EXAMPLE}."
            )
        dtype, shape, _ = type_of(inputs)
        dtype = "string" if dtype and dtype.startswith(("str", "bytes", "object")) else dtype
        return _Spec(Type(floatx if dtype in (None, "float64") else dtype, shape))

    def recorded(self, model: Any) -> LayerNetwork | None:
        if _has_graph(model):
            inputs = [(maker_of(tensor).name, tensor) for tensor in model.inputs]
            return self._walk(model.name, inputs, list(model.outputs))
        if isinstance(model, self._keras.Sequential) and is_builtin(type(model).call):
            network = chain(
                model.name, LayerTensor(), "input", [*map(self._catalogue.layer, model.layers)]
            )
            for call, member in zip(network.calls, model.layers, strict=True):
                call.body = self.recorded(member)
            return network
        return None

    def trace_model(self, model: Any, specs: Any) -> LayerNetwork:
        required = _required_parameters(model)
        spread = isinstance(specs, list | tuple) and 1 < len(required) <= len(specs)
        args = list(specs) if spread else [specs]
        kwargs = {"training": False} if "training" in required[len(args) :] else {}
        try:
            if not all(layer.built for layer in (model, *sublayers(model))):
                self._build(model, args, kwargs)
            network = self._trace(model, args, kwargs)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(
                f"{type(model).__name__} cannot be traced with the inputs {specs}. Check that "
                f"inputs= has the shapes and types that it is called with. {_cause(error)}"
            ) from error
        if unused := self._unused_weights(model, network):
            self.builder.warn(
                f"{unused} of the model's weights do not reach its outputs in this call, "
                "so they are not shown or counted."
            )
        return network

    def _build(self, model: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        with restored(model):
            if self._is_keras_3:
                model(*mapped(args, self._placeholder), **kwargs)
                return
            tf = sys.modules["tensorflow"]
            with function_graph(model.name).as_default():
                model(*mapped(args, lambda x: tf.compat.v1.placeholder(x.dtype, x.shape)), **kwargs)

    def _placeholder(self, item: Any) -> Any:
        return (
            self._keras.Input(batch_shape=item.shape, dtype=item.dtype) if _is_spec(item) else item
        )

    def _trace(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> LayerNetwork:
        """Traces a layer's `call`, with Keras 3's symbolic tensors if that works.

        Those name operations best. TensorFlow's tensors, the fallback, accept more code.
        """
        if "training" in _required_parameters(layer)[len(args) :]:
            kwargs = {"training": False, **kwargs}
        names = _input_names(layer, args, kwargs)
        on_tensorflow = self._keras.backend.backend() == "tensorflow"
        if self._is_keras_3:
            try:
                with restored(layer):
                    given, named = mapped([args, kwargs], self._placeholder)
                    inputs = filter(is_symbolic, leaves([given, *named.values()]))
                    pairs = list(zip(names, inputs, strict=True))
                    results = call_directly(layer, given, named, self._keras.ops.cast)
                    network = self._walk(layer.name, pairs, [*leaves(results)])
                if not on_tensorflow or not self._unused_weights(layer, network):
                    return _renumbered(network)
            except Exception:
                if not on_tensorflow:
                    raise
        with restored(layer):
            return record(layer, [args, kwargs], names, _is_spec, self._catalogue, self._step)

    def _unused_weights(self, layer: Any, network: LayerNetwork) -> int:
        return len(set(map(self._catalogue.weight, layer.weights)) - weights_in(network))

    def _walk(self, name: str, inputs: list[tuple[str, Any]], outputs: list[Any]) -> LayerNetwork:
        return walk(name, inputs, outputs, self._step_behind, is_symbolic, self._constant)

    def _constant(self, item: Any) -> Any:
        if hasattr(item, "trainable") and hasattr(item, "assign"):
            return self._catalogue.weight(item)
        if getattr(item, "shape", None) is None:
            return item
        return (
            np.asarray(item).item() if len(item.shape) == 0 else [f"constant {tuple(item.shape)}"]
        )

    def _step_behind(self, tensor: Any) -> LiveCall:
        args, kwargs, outputs = call_behind(tensor)
        results = [x for x in leaves(outputs) if x is not None]
        return self._step(maker_of(tensor), args, kwargs, results)

    def _step(self, layer: Any, args: Any, kwargs: dict[str, Any], outputs: list[Any]) -> LiveCall:
        return LiveCall(
            self._catalogue.layer(layer), args, kwargs, outputs, self._body(layer, args, kwargs)
        )

    def _body(self, layer: Any, args: Any, kwargs: dict[str, Any]) -> LayerNetwork | None:
        is_model = isinstance(layer, self._keras.Model)
        if not (is_model or (not is_builtin(type(layer)) and sublayers(layer))):
            return None

        def spec(item: Any) -> Any:
            is_tensor = is_symbolic(item) or type(item).__name__ == "SymbolicTensor"
            return _Spec(type_of(item)) if is_tensor else item

        args, kwargs = mapped([args, kwargs], spec)
        key = id(layer), "" if _has_graph(layer) else repr([args, kwargs])
        if key not in self._bodies:
            if self._depth >= MAX_NESTING:
                raise too_deep("models", MAX_NESTING)
            self._depth += 1
            try:
                opened = (
                    self.recorded(layer) if _has_graph(layer) else self._trace(layer, args, kwargs)
                )
                self._bodies[key] = opened
            except ModelError:
                raise
            except Exception as error:
                self.builder.warn(
                    f"{layer.name} cannot be traced, so it stays closed. {_cause(error)}"
                )
                self._bodies[key] = None
            finally:
                self._depth -= 1
        return self._bodies[key]


def _renumbered(network: LayerNetwork) -> LayerNetwork:
    """Numbers operations from zero. Keras counts across the process, so names would vary."""
    repeats: Counter[str] = Counter()
    for layer in (call.layer for call in network.calls if call.layer.is_operation):
        layer.name = automatic_name(layer.op, repeats)
    return network


def _required_parameters(layer: Any) -> list[str]:
    parameters = inspect.signature(layer.call).parameters.values()
    return [
        p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]


def _input_names(layer: Any, args: Any, kwargs: dict[str, Any]) -> list[str]:
    """Names each tensor after its parameter of `call`, or its key in a dict."""
    parameters = [*inspect.signature(layer.call).parameters, *["input"] * len(args)]
    names: list[str] = []
    for name, held in (*zip(parameters, args, strict=False), *kwargs.items()):
        count = sum(map(_is_spec, leaves(held)))
        if isinstance(held, dict) and all(map(_is_spec, held.values())):
            names += sorted(map(str, held))
        else:
            names += [name] if count == 1 else [f"{name}[{index}]" for index in range(count)]
    return names
