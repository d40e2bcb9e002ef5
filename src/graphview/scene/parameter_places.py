"""Which boxes hold which of a live model's parameters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..runtime.training.contract import Parameter
from .places import Place
from .scene import Scene


class ParameterPlaces:
    """It goes by ids, which a training call shares with the model that it was made from."""

    def __init__(self, scene: Scene, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self._scene = scene
        self._by_value = {p.value.id: at for at, p in enumerate(parameters) if p.value}
        self._unread = {
            at: f".{p.name.replace('/', '.')}" for at, p in enumerate(parameters) if not p.value
        }
        self.held_by = cache(self._held_by)
        """The indices of the parameters that a box holds."""

    def _held_by(self, place: Place) -> list[int]:
        if idle := self._scene.idle.of.get(place.part):
            paths = [f".{layer.name}." for layer in idle.layers]
            return [at for at, name in self._unread.items() if any(path in name for path in paths)]
        ids = (value.id for value in self._scene.weights.of(place))
        return sorted(self._by_value[id] for id in ids if id in self._by_value)

    def place_of(self, parameter: Parameter) -> Place | None:
        """The innermost box that holds it."""
        names = [each.name for each in self.parameters]
        if parameter.name not in names:
            return None
        index, found = names.index(parameter.name), None
        while inner := next(
            (box for box in (found or self._scene.root).children if index in self.held_by(box)),
            None,
        ):
            found = inner
        return found
