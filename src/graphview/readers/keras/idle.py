"""Finds the layers of a subclassed model that a call never reached."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...ir import IdleLayer, element_count
from .internals import sublayers
from .network import Layer, LayerNetwork, Weight, networks_in
from .objects import Catalogue
from .specs import category_of

_WITH_WEIGHTS = ("linear", "conv", "attention", "recurrent", "embedding", "norm")


def makes_weights(layer: Layer) -> bool:
    """Whether it is one of Keras's own layers that have weights once they are built."""
    return category_of(layer) in _WITH_WEIGHTS


class IdleLayers:
    """`entered` has the ids of layers that ran, though their results may have gone unused."""

    def __init__(
        self, model: Any, network: LayerNetwork, entered: set[int], catalogue: Catalogue
    ) -> None:
        calls = [call for each in networks_in(network) for call in each.calls]
        self._catalogue = catalogue
        self._ran = entered | {id(call.layer.live) for call in calls}
        self._opened = {id(call.layer.live) for call in calls if call.body}
        self._read = {x for call in calls for _, x in call.operands() if isinstance(x, Weight)}
        self._read.update(w for call in calls if not call.body for w in call.layer.weights or ())
        self.weights: set[Weight] = set()
        """Those of all the layers found."""
        self._listed: set[int] = set()
        self.found = list(self._within(model, ()))

    def _within(self, layer: Any, path: tuple[str, ...]) -> Iterator[IdleLayer]:
        for child in sublayers(layer, recursive=False):
            own = (*path, child.name)
            if id(child) in self._ran:
                if id(child) in self._opened:
                    yield from self._within(child, own)
            elif any(id(inner) in self._ran for inner in sublayers(child)):
                yield from self._within(child, own)
            elif self._read.isdisjoint(self._weights(child)):
                yield from self._described(child, own)

    def _described(self, layer: Any, path: tuple[str, ...]) -> Iterator[IdleLayer]:
        """Yields the layer if it has weights or is still to make them."""
        if id(layer) in self._listed:
            return
        self._listed.add(id(layer))
        described, weights = self._catalogue.layer(layer), self._weights(layer)
        fresh = set(weights) - self.weights
        opens = described.is_custom or hasattr(layer, "layers")
        children = sublayers(layer, recursive=False) if opens else ()
        inner = tuple(x for child in children for x in self._described(child, (*path, child.name)))
        self.weights |= fresh
        is_unsized = any(x.parameters is None for x in inner) or (
            not layer.built and makes_weights(described)
        )
        if weights or is_unsized:
            count = sum(element_count(weight.type.shape) or 0 for weight in fresh)
            yield IdleLayer(path, described.op, _sizes(layer), None if is_unsized else count, inner)

    def _weights(self, layer: Any) -> list[Weight]:
        return self._catalogue.layer(layer).weights or []


def _sizes(layer: Any) -> str:
    if type(layer).__name__ == "Dense" and layer.built:
        return f"{layer.kernel.shape[0]} → {layer.units}"
    sizes = ((noun, getattr(layer, noun, None)) for noun in ("units", "filters"))
    return next((f"of {size} {noun}" for noun, size in sizes if type(size) is int), "")
