"""Describes live layers, weights and tensors, in the same terms for Keras 2 and 3."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from ...ir import Type
from ..common.sampling import variable_data
from .internals import cast_as_keras_2
from .network import Layer, Weight, mapped, weight_name

_KERAS_2_OPERATIONS = ("TFOpLambda", "SlicingOpLambda", "InstanceMethod", "InstanceProperty")


def is_builtin(definition: Any) -> bool:
    module = str(definition.__module__)
    return module.startswith(("keras.", "tf_keras.", "tensorflow."))


def package_of(model: Any) -> Any:
    """`keras` or `tf_keras`, whichever the model was made with."""
    legacy = sys.modules.get("tf_keras")
    return legacy if legacy and isinstance(model, legacy.layers.Layer) else sys.modules["keras"]


def type_of(tensor: Any) -> Type:
    dtype = getattr(tensor, "dtype", None)
    name = dtype and str(getattr(dtype, "name", dtype)).removeprefix("torch.")
    shape = getattr(tensor, "shape", None)
    if shape is None or getattr(shape, "rank", 0) is None:
        return Type(name)
    return Type(name, tuple(None if dim is None else int(dim) for dim in shape))


def call_directly(layer: Any, args: Any, kwargs: dict[str, Any], cast: Any) -> Any:
    """Runs `call` with the casts that `__call__` would make for mixed precision."""
    if not hasattr(layer, "autocast"):  # Keras 2 casts the first argument only.
        return layer.call(*(cast_as_keras_2(layer, x) for x in args[:1]), *args[1:], **kwargs)

    def converted(item: Any) -> Any:
        dtype = type_of(item).dtype or ""
        differs = layer.autocast and "float" in dtype and dtype != layer.input_dtype
        return cast(item, layer.input_dtype) if differs else item

    return layer.call(*mapped(args, converted), **mapped(kwargs, converted))


class Catalogue:
    """Gives each live layer and variable one description, however often it is met."""

    def __init__(self) -> None:
        self._layers: dict[int, tuple[Any, Layer]] = {}
        self._weights: dict[int, tuple[Any, Weight]] = {}

    def layer(self, live: Any) -> Layer:
        if id(live) not in self._layers:
            kind = type(live)
            is_layer = hasattr(live, "weights")
            layer = Layer(
                live.name,
                kind.__name__,
                is_custom=not is_builtin(kind),
                is_operation=not is_layer or kind.__name__ in _KERAS_2_OPERATIONS,
                doc=kind.__doc__,
                live=live,
            )
            if not hasattr(live, "layers"):
                with suppress(Exception):  # A custom layer need not have a config.
                    layer.config = live.get_config()
            with suppress(ValueError):  # Keras 2 refuses to list the weights of an unbuilt model.
                variables = live.weights if is_layer else []
                if variables or getattr(live, "built", True):
                    layer.weights = list(
                        dict.fromkeys(self.weight(v, live.name) for v in variables)
                    )
            self._layers[id(live)] = live, layer
        return self._layers[id(live)][1]

    def weight(self, variable: Any, owner: str = "") -> Weight:
        if id(variable) not in self._weights:
            path = getattr(variable, "path", variable.name).removesuffix(":0").split("/")
            kind = type_of(variable)
            data = variable_data(variable, kind)
            made = Weight(weight_name(path, owner), kind, data, variable)
            self._weights[id(variable)] = variable, made
        weight = self._weights[id(variable)][1]
        if owner:  # The innermost owner is met last, and gives the shortest name.
            path = weight.name.split("/")
            weight.name = weight_name(path, owner) if owner in path[:-1] else weight.name
        return weight
