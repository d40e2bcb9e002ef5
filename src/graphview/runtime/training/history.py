"""What `watch` has recorded of a training loop, in bounded memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Value
from .contract import Parameter

MOST_STEPS = 1000
"""Past this many, every other step is dropped. Each takes 20 bytes for each weight tensor."""
NONE = -1.0
"""Stands for a norm that was not seen."""


@dataclass(eq=False)
class Step:
    """One backward pass. The first four arrays hold a norm for each parameter."""

    number: int
    loss: float | None
    gradients: NDArray[Any]
    weights: NDArray[Any]
    updates: NDArray[Any]
    """How far the next update moved the weights."""
    changes: NDArray[Any]
    """How far that update left them from where they began."""
    activations: NDArray[Any]
    """For each of the history's results, its root mean square and its share of zeros."""
    is_skipped: bool = False
    """Whether its scaled gradients overflowed, so that the loop's scaler drops it."""


class Timeline:
    """The steps that are kept: evenly spaced ones, the first fault and the latest."""

    def __init__(self, parameters: Sequence[Parameter], results: Sequence[Value], every: int):
        self.parameters, self.results = parameters, results
        self.stride = every
        self.records: list[Step] = []
        self.first_weights: list[float] = []
        """Each parameter's norm before the first update."""
        self.first_fault: int | None = None
        self.verdict = ""

    @property
    def latest(self) -> Step:
        return self.records[-1]

    def add(self, step: Step) -> None:
        records = self.records
        if records and not self.is_lasting(records[-1], self.stride):
            records.pop()
        records.append(step)
        if len(records) > MOST_STEPS:
            self.stride *= 2
            records[:-1] = [each for each in records[:-1] if self.is_lasting(each, self.stride)]

    def is_lasting(self, step: Step, stride: int) -> bool:
        return step.number % stride == 0 or step.number == self.first_fault


class History:
    """The backward passes that `GraphView.watch` has recorded."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    @property
    def steps(self) -> list[int]:
        """The passes that were recorded, counted from 0."""
        return [record.number for record in self._timeline.records]

    def gradient_norm(self, name: str) -> NDArray[np.float64]:
        """A parameter's or a layer's gradient norm at each of `steps`. It is 0 without one."""
        parameters = self._timeline.parameters
        own = [at for at, each in enumerate(parameters) if _is_named(each, name)]
        if not own:
            raise KeyError(
                f"No parameter or layer is named {name!r}. "
                f"Use its whole name, such as {parameters[0].name!r}."
            )
        norms = np.array([record.gradients[own] for record in self._timeline.records], np.float64)
        norms = np.where(norms == NONE, 0, norms).reshape(-1, len(own))
        return np.asarray(np.linalg.norm(norms, axis=1))

    def __repr__(self) -> str:
        return f"History of {len(self.steps):,} steps. {self._timeline.verdict}"


def _is_named(parameter: Parameter, name: str) -> bool:
    names = (parameter.name, parameter.value.name if parameter.value else "")
    return any(own == name or own.startswith((f"{name}.", f"{name}/")) for own in names)
