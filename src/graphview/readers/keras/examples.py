"""Turns `inputs=` into descriptions of tensors, and those into the arguments of a call."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import numpy as np

from ...ir import ModelError, Type
from .internals import is_symbolic
from .network import leaves
from .objects import type_of

EXAMPLE = "such as GraphView(model, inputs=np.zeros((1, 28, 28, 1)))"
OPEN_SIZE = 2
"""What a real call takes for a size that is left open. A 1 would broadcast, and hide mistakes."""


class Spec:
    """Stands for a tensor among the arguments of a call. `example` has its elements, if known."""

    def __init__(self, kind: Type, example: Any = None) -> None:
        self.dtype, self.shape, self.example = kind.dtype, kind.shape, example

    def __repr__(self) -> str:
        return f"{self.dtype}{self.shape}"


def is_spec(item: Any) -> bool:
    return isinstance(item, Spec)


def specs_of(inputs: Any, floatx: str) -> Any:
    """Replaces each array, tensor, spec or shape with a `Spec`, in lists and dicts too."""
    if isinstance(inputs, dict):
        return {key: specs_of(item, floatx) for key, item in inputs.items()}
    if isinstance(inputs, tuple) and all(dim is None or type(dim) is int for dim in inputs):
        return Spec(Type(floatx, inputs))
    if isinstance(inputs, list | tuple):
        if not all(isinstance(x, int | float) for x in leaves(inputs, lambda x: type(x) is tuple)):
            items = [specs_of(item, floatx) for item in inputs]
            return items if isinstance(inputs, list) else tuple(items)
        inputs = np.asarray(inputs)
    if not hasattr(inputs, "shape"):
        raise ModelError(
            f"inputs= holds a {type(inputs).__name__}. Pass arrays or shapes, {EXAMPLE}."
        )
    dtype, shape, _ = type_of(inputs)
    dtype = "string" if dtype and dtype.startswith(("str", "bytes", "object")) else dtype
    has_elements = hasattr(inputs, "__array__") and not is_symbolic(inputs)
    kind = Type(floatx if dtype in (None, "float64") else dtype, shape)
    return Spec(kind, inputs if has_elements else None)


def closed(item: Any) -> Any:
    """A spec with `OPEN_SIZE` for each size that it leaves open. Anything else stays."""
    if not is_spec(item) or item.shape is None or None not in item.shape:
        return item
    return Spec(Type(item.dtype, tuple(OPEN_SIZE if n is None else n for n in item.shape)))


def tensor_for(keras: Any, item: Any) -> Any:
    """A tensor of the backend with a spec's example, or else zeros. Anything else stays."""
    if not is_spec(item):
        return item
    elements = np.zeros(closed(item).shape) if item.example is None else item.example
    if item.dtype == "string" or not hasattr(keras, "ops"):
        tf = sys.modules["tensorflow"]
        return tf.cast(tf.convert_to_tensor(elements), item.dtype)
    # A copy, since `call` may write to what it is given.
    return keras.ops.copy(keras.ops.convert_to_tensor(elements, item.dtype))


def ways_to_call(model: Any, specs: Any) -> list[tuple[list[Any], dict[str, Any]]]:
    """`args` and `kwargs`. A list is one argument, as Keras has it, and failing that, several."""
    required = required_parameters(model)
    ways = [[specs]]
    if isinstance(specs, list | tuple) and specs:
        takers = list(inspect.signature(model.call).parameters)[: len(specs)]
        if 1 < len(required) <= len(specs):
            ways = [list(specs)]
        elif len(takers) == len(specs) and "training" not in takers:
            ways.append(list(specs))
    return [(a, {"training": False} if "training" in required[len(a) :] else {}) for a in ways]


def required_parameters(layer: Any) -> list[str]:
    parameters = inspect.signature(layer.call).parameters.values()
    return [
        p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]


def input_names(layer: Any, args: Any, kwargs: dict[str, Any]) -> list[str]:
    """Names each tensor after its parameter of `call`, or its key in a dict."""
    parameters = [*inspect.signature(layer.call).parameters, *["input"] * len(args)]
    names: list[str] = []
    for name, held in (*zip(parameters, args, strict=False), *kwargs.items()):
        count = sum(map(is_spec, leaves(held)))
        if isinstance(held, dict) and all(map(is_spec, held.values())):
            names += sorted(map(str, held))
        else:
            names += [name] if count == 1 else [f"{name}[{index}]" for index in range(count)]
    return names
