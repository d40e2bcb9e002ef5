"""A watched training loop in wire form: its steps, and the overlays of one of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.training.history import NONE, Step, Timeline
from .overlays import OverlayRule
from .parameter_places import ParameterPlaces
from .places import Place
from .training_overlays import ACTIVATION, CHANGE, UPDATE, gradient_rule, movement_rule
from .wire.decorations import WatchedBox
from .wire.traits import WatchedStep

_MOST_NUMBERS = 120_000
"""About 300 KB once packed. A larger history sends only every second step, or every fourth."""
_FEWEST_STEPS = 40
_NOT_FINITE = -2


def steps_to_send(timeline: Timeline) -> list[Step]:
    numbers = 4 * len(timeline.parameters) + len(timeline.results)
    most, stride = max(_MOST_NUMBERS // max(numbers, 1), _FEWEST_STEPS), timeline.stride
    while timeline.records and timeline.records[-1].number // stride > most:
        stride *= 2
    lasting = [step for step in timeline.records[:-1] if timeline.is_lasting(step, stride)]
    return lasting + timeline.records[-1:]


def wire_step(step: Step) -> WatchedStep:
    found: WatchedStep = {
        "number": step.number,
        "gradients": _rounded(step.gradients),
        "weights": _rounded(step.weights),
        "updates": _rounded(step.updates),
        "changes": _rounded(step.changes),
        "activations": _rounded(step.activations[:, 0]),
    }
    if step.loss is not None and math.isfinite(step.loss):
        found["loss"] = float(f"{step.loss:.4g}")
    if step.is_skipped:
        found["skipped"] = True
    return found


def _rounded(norms: NDArray[Any]) -> list[float]:
    return [float(f"{x:.3g}") for x in np.where(np.isfinite(norms), norms, _NOT_FINITE).tolist()]


class WatchedPlaces:
    def __init__(self, held: ParameterPlaces, timeline: Timeline) -> None:
        self._held, self._timeline = held, timeline
        self._results = {value.id: at for at, value in enumerate(timeline.results)}

    def _result_of(self, place: Place) -> int | None:
        """The last result in a box that has statistics."""
        nodes = (leaf.node for leaf in reversed(place.part.leaves) if leaf.node)
        ids = (value.id for node in nodes for value in node.outputs)
        return next((self._results[id] for id in ids if id in self._results), None)

    def wire_boxes(self, places: Iterable[Place], alarms: Mapping[Place, str]) -> list[WatchedBox]:
        boxes = []
        for place in places:
            own = self._held.held_by(place)
            trained = [at for at in own if self._held.parameters[at].is_trainable]
            box: WatchedBox = {"id": place.id, "parameters": trained}
            if (result := self._result_of(place)) is not None:
                box["result"] = result
            if place in alarms:
                box["alarm"] = alarms[place]
            if trained or len(box) > 2:
                boxes.append(box)
        return boxes

    def change(self, step: Step) -> OverlayRule:
        sizes: Sequence[Any] = (self._timeline.first_weights, step.weights)
        return movement_rule(CHANGE, "Change in weights", self._held, list(step.changes), *sizes)

    def rules(self, step: Step, alarms: Mapping[Place, str]) -> list[OverlayRule]:
        def size(place: Place) -> float | None:
            at = self._result_of(place)
            found = NONE if at is None else float(step.activations[at, 0])
            return found if 0 <= found < math.inf else None

        gradients = [0.0] * len(step.gradients) if step.is_skipped else list(step.gradients)
        return [
            gradient_rule(self._held, gradients, alarms, {}),
            movement_rule(
                UPDATE, "Update size", self._held, list(step.updates), list(step.weights)
            ),
            self.change(step),
            OverlayRule(
                ACTIVATION,
                "Activation size",
                size,
                ranking="Activation size by layer",
                is_by_layer=True,
            ),
        ]
