"""Turns what a user wants changed in a run into replacements of its results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.tracing import CallPath
from ...ir import ModelError, Node, Value
from ...runtime.attention import silencing
from ...runtime.paths import results_at
from ...runtime.replacing import Replacement, change_to
from ..captions import label_of, outputs_of
from ..places import Place
from ..slabs import channel_axis
from ..targets import Target, Targets
from ..wire.messages import Silence
from .attentions import sites_in


def replacements_for(targets: Targets, given: object) -> list[Replacement]:
    if not isinstance(given, Mapping):
        raise TypeError(
            f'replace= is a dict, as in replace={{"fc1": 0}}, not {type(given).__name__}.'
        )
    return [
        Replacement(value, path, change_to(new), f"{name} is replaced")
        for target, new in given.items()
        for name, value, path in _results(targets, target)
    ]


def _results(targets: Targets, target: Target) -> Iterator[tuple[str, Value, CallPath | None]]:
    """A name means what it means in `run[name]`, and otherwise what it means in `select`."""
    model, name = targets.scene.model, getattr(target, "name", target)
    values: list[Value] = []
    if isinstance(target, Value):
        values = [target]
    elif isinstance(target, Node):
        values = list(target.outputs[:1])
    elif isinstance(target, str):
        values = [graph.values[target] for graph in model.graphs if target in graph.values][:1]
        values = values or results_at(model, target)
    if stored := next((value for value in values if value.role == "weight"), None):
        raise ModelError(f"{stored.name!r} is a weight. Name the layer or operator that uses it.")
    yield from ((str(name), value, None) for value in values)
    for place in () if values else targets.places(target):
        yield _name(targets, place), _result(targets, place), place.call.path


def silenced(targets: Targets, wish: Silence) -> Replacement:
    """A head, a channel or a whole box becomes zero."""
    if (place := targets.scene.find(wish["box"])) is None:
        raise ModelError("The model has changed, and the silenced box is gone. Press Restore.")
    name = _name(targets, place)
    if "head" in wish:
        return silencing(
            next(sites_in([place])), wish["head"], f"Head {wish['head']} of {name} is silenced"
        )
    value, types = _result(targets, place), place.call.types(False)
    zero = np.ravel(value.quantization[1])[0] if value.quantization else 0
    if "channel" not in wish:
        return Replacement(value, place.call.path, change_to(zero), f"{name} is silenced")
    value = next(each for each in outputs_of(place)[::-1] if channel_axis(each, types))
    channel, axis = wish["channel"], channel_axis(value, types) or 1

    def change(array: NDArray[Any], _: object) -> NDArray[Any]:
        np.moveaxis(array, axis, 0)[channel] = zero
        return array

    return Replacement(value, place.call.path, change, f"Channel {channel} of {name} is silenced")


def _name(targets: Targets, place: Place) -> str:
    """The path of its module, as in `h.1.attn`."""
    scene = targets.scene
    paths = scene.modules(place.call.outline).paths.get(place.part)
    return paths[0] if paths else label_of(scene, place)


def _result(targets: Targets, place: Place) -> Value:
    """The one that the rest of the model reads, rather than a cache that is only handed out."""
    types, results = place.call.types(False), outputs_of(place)
    floats = [value for value in results if "float" in (types.of(value).dtype or "")]
    read = [value for value in floats or results if value.consumers] or floats or results
    if not read:
        raise ModelError(f"{_name(targets, place)} has no result to replace. Name another box.")
    return read[-1]
