"""Finds ReLU units that give zero for every example of a batch."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...ir import CallTypes, Model, Node, meaning_of, settings_of
from ...ir.settings import Contraction, Convolution
from ..contract import Key, key
from ..observations import Observed, RunTypes
from .contract import Site
from .flow import Flow

_RECTIFIERS = ("relu", "relu6")
_FURTHEST = 6
"""How many norms, sums and copies lie at most between a layer and its activation."""
_FEWEST_SAMPLES = 8
_DEAD_SHARE = 0.7
"""Deep in a new network the examples look alike, so about half of the units are off for all."""
_DEVIATIONS = 4
"""How far above that half the count must lie, so that chance raises no alarm in a small layer."""


class DeadUnits(NamedTuple):
    site: Site
    layer: Node
    dead: int
    units: int


def find_dead_units(
    model: Model, flow: Flow, observed: Mapping[Key, Observed]
) -> Iterator[DeadUnits]:
    for site in flow.sites:
        path, node = site
        if node.spec.category not in ("activation", "linear", "conv") or not node.outputs:
            continue
        inferred = model.types.fast()
        for step in path:
            inferred = inferred.enter(*step)
        types = RunTypes(inferred, observed, path)
        seen = observed.get(key(path, node.outputs[0]))
        if not (seen and _rectifies(node, types) and (found := _layer_before(node, types))):
            continue
        layer, axis = found
        counts = seen.held.nonzero_counts(axis) if seen.shape else None
        if counts is not None and len(counts) and _are_dead(counts, math.prod(seen.shape)):
            yield DeadUnits(site, layer, int((counts == 0).sum()), len(counts))


def _rectifies(node: Node, types: CallTypes) -> bool:
    if node.spec.category == "activation":
        return meaning_of(node, types) in _RECTIFIERS
    return getattr(settings_of(node, types), "activation", None) in _RECTIFIERS


def _layer_before(node: Node, types: CallTypes) -> tuple[Node, int] | None:
    """The layer whose units an activation is applied to, and the axis along which they lie."""
    shape = types.of(node.outputs[0]).shape
    for _ in range(_FURTHEST):
        match settings_of(node, types):
            case Contraction():
                return node, -1
            case Convolution(output_axes=axes):
                return (node, axes.channels) if axes else None
        alike = (v for v in node.inputs if v and v.producer and types.of(v).shape == shape)
        source = next(alike, None)
        if source is None or source.producer is None or node.spec.meaning == "transpose":
            break
        node = source.producer
    return None


def _are_dead(counts: NDArray[Any], size: int) -> bool:
    units, dead = len(counts), int((counts == 0).sum())
    samples = size // units
    if dead == units:
        return units * samples >= _FEWEST_SAMPLES * 2
    # A trained layer may be very sparse. Units that fired only once or twice tell how many more
    # would fire on more examples (Chao's estimate of unseen species).
    once, twice = int((counts == 1).sum()), int((counts == 2).sum())
    surely = dead - once * (once - 1) / (2 * (twice + 1))
    by_chance = units / 2 + _DEVIATIONS * math.sqrt(units) / 2
    return samples >= _FEWEST_SAMPLES and surely >= max(_DEAD_SHARE * units, by_chance)
