"""Layers and their calls: the form that files and live models share on their way to the IR."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...ir import UNKNOWN, Tensor, Type

_CELL = re.compile(r"_cell(_\d+)?$")


@dataclass(eq=False)
class Weight:
    name: str
    type: Type = UNKNOWN
    data: Tensor | None = None
    live: Any = None
    """The variable itself, in a live model."""


@dataclass(eq=False)
class LayerTensor:
    """A tensor between layers, with the type that the source records for it."""

    recorded: Type = UNKNOWN


@dataclass(eq=False)
class Layer:
    name: str
    op: str
    config: Mapping[str, Any] = field(default_factory=dict)
    is_custom: bool = False
    is_operation: bool = False
    """Whether it is a plain function, such as `keras.ops.add`. Some share a layer's class name."""
    weights: list[Weight] | None = None
    """None until they are known."""
    network: LayerNetwork | None = None
    """The inside of a nested model."""
    doc: str | None = None
    live: Any = None
    """The layer or operation itself, in a live model."""
    is_torch_function: bool = False


@dataclass(eq=False)
class LayerCall:
    layer: Layer
    args: list[Any]
    kwargs: dict[str, Any]
    outputs: list[LayerTensor]
    body: LayerNetwork | None = None
    live_arguments: Any = None
    """`[args, kwargs]` with the constants themselves, where the others only describe them."""
    has_failed: bool = False
    """Whether the model's call stopped here, or in its body. It is then its network's last."""

    def operands(self) -> list[tuple[str, LayerTensor | Weight]]:
        """The tensors among the arguments, each with its keyword if it has one."""
        pairs = [("", self.args), *self.kwargs.items()]
        return [
            (k, x) for k, held in pairs for x in leaves(held) if isinstance(x, LayerTensor | Weight)
        ]

    def flows(self) -> list[LayerTensor]:
        return [operand for _, operand in self.operands() if isinstance(operand, LayerTensor)]


@dataclass(eq=False)
class LayerNetwork:
    """Its calls come after those that they read."""

    name: str
    inputs: dict[LayerTensor, str] = field(default_factory=dict)
    calls: list[LayerCall] = field(default_factory=list)
    outputs: list[LayerTensor] = field(default_factory=list)


def leaves(nest: Any, is_leaf: Callable[[Any], bool] = lambda _: False) -> Iterator[Any]:
    """Flattens in Keras's order, which sorts the keys of a dict."""
    if is_leaf(nest) or not isinstance(nest, list | tuple | dict):
        yield nest
        return
    for item in [nest[key] for key in sorted(nest, key=str)] if isinstance(nest, dict) else nest:
        yield from leaves(item, is_leaf)


def mapped(nest: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(nest, dict):
        return {key: mapped(item, change) for key, item in nest.items()}
    if isinstance(nest, list | tuple):
        items = [mapped(item, change) for item in nest]
        return items if isinstance(nest, list) else tuple(items)
    return change(nest)


def packed(like: Any, flat: Iterable[Any], is_slot: Callable[[Any], bool] = lambda _: True) -> Any:
    """The reverse of `leaves`: a nest like `like`, with the items of `flat` in its slots."""
    given = iter(flat)

    def filled(nest: Any) -> Any:
        if isinstance(nest, dict):
            items = {key: filled(nest[key]) for key in sorted(nest, key=str)}
            return {key: items[key] for key in nest}
        if isinstance(nest, list | tuple):
            return (list if isinstance(nest, list) else tuple)(map(filled, nest))
        return next(given) if is_slot(nest) else nest

    return filled(like)


def networks_in(start: LayerNetwork) -> list[LayerNetwork]:
    found, seen = [start], {start}
    for network in found:
        for call in network.calls:
            if call.body and call.body not in seen:
                seen.add(call.body)
                found.append(call.body)
    return found


def weights_in(start: LayerNetwork) -> set[Weight]:
    """The weights that the calls read, at any depth."""
    found: set[Weight] = set()
    for network in networks_in(start):
        for call in network.calls:
            found.update(call.layer.weights or ())
            found.update(x for _, x in call.operands() if isinstance(x, Weight))
    return found


def snake_case(class_name: str) -> str:
    """The name that Keras makes of a class name, for layers and for groups of weights."""
    words = re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", re.sub(r"\W+", "", class_name))
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", words).lower()


def automatic_name(class_name: str, repeats: Counter[str]) -> str:
    """`dense`, then `dense_1`, and so on."""
    stem = snake_case(class_name)
    repeats[stem] += 1
    return f"{stem}_{repeats[stem] - 1}" if repeats[stem] > 1 else stem


def weight_name(path: list[str], layer_name: str) -> str:
    """The part of a weight's path below its layer, without the cell of a recurrent one."""
    start = path.index(layer_name) + 1 if layer_name in path[:-1] else -1
    return "/".join([*(name for name in path[start:-1] if not _CELL.search(name)), path[-1]])
