"""Tells whether gradients vanish or explode on their way back to the first layers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .contract import Parameter
from .flow import Flow

_FEWEST_LAYERS = 4
_VANISHING = 1e-3
"""A sigmoid layer passes on about a seventh of a gradient, so five of them fall below this."""
_EXPLODING = 1e4
"""Batch norm makes the gradient of a new, healthy ResNet grow a thousandfold."""
_TOO_SMALL, _TOO_LARGE = 1e-3, 1e3
"""Beside its weights, a gradient beyond these moves them not at all, or far too much."""


class LayerGradient(NamedTuple):
    parameter: Parameter
    norm: float
    weight_norm: float
    arriving: float | None = None
    """The norm of the gradient at the layer's result."""


class Trend(NamedTuple):
    vanishes: bool
    early: LayerGradient
    late: LayerGradient
    norms: tuple[float, float]
    """What was compared at those two."""


def trend_with_depth(flow: Flow, layers: Sequence[LayerGradient]) -> Trend | None:
    """Compares the largest gradient in the first quarter of the layers with that in the last.

    A single small gradient proves nothing: a new transformer's queries and keys have such.
    """
    usable = {
        value: layer
        for layer in layers
        if (value := layer.parameter.value) and len(layer.parameter.shape) > 1
        if 0 < layer.norm < math.inf and layer.weight_norm > 0
    }
    depths = flow.depths(usable)
    count = max(depths.values(), default=0) + 1
    if count < _FEWEST_LAYERS:
        return None
    early = [usable[value] for value, depth in depths.items() if depth < count // 4]
    late = [usable[value] for value, depth in depths.items() if depth >= count - count // 4]
    reach = max(layer.norm / layer.weight_norm for layer in early)
    # Weights that are all too large or too small scale every layer's own gradient alike.
    for norms in ({x: x.norm for x in usable.values()}, {x: x.arriving for x in usable.values()}):
        (first, at_first), (last, at_last) = _largest(early, norms), _largest(late, norms)
        if first and last and first / last < _VANISHING and reach < _TOO_SMALL:
            return Trend(True, at_first, at_last, (first, last))
        if first and last and first / last > _EXPLODING and reach > _TOO_LARGE:
            return Trend(False, at_first, at_last, (first, last))
    return None


def _largest(
    layers: Sequence[LayerGradient], norms: Mapping[LayerGradient, float | None]
) -> tuple[float, LayerGradient]:
    return max(((norms[layer] or 0, layer) for layer in layers), key=lambda pair: pair[0])
