"""Notices the mistakes of a training loop that only its optimisers show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from ..training.diagnoses import Diagnosis, layers_text
from ..training.history import NONE
from ..training.watcher import Watcher

_STEPS_CHECKED = 4
"""A loop that clears its gradients in these does so later too, and each check reads a tensor."""
_PATIENCE = 10
"""Within so many updates, each of a loop's optimisers has had its turn."""


class OptimizerChecks:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._own = {id(each.live) for each in watcher.parameters}
        self._optimizers: dict[int, Any] = {}
        self._steps = 0
        self._probe: torch.Tensor | None = None
        """A weight that was updated, and whose gradient has not been seen cleared since."""
        self._is_uncleared = False
        watcher.warnings = self._warnings

    def listening(self) -> Any:
        return register_optimizer_step_post_hook(self._after_step)

    def before_backward(self) -> None:
        probe = self._probe
        if probe is not None and (probe.grad is None or not probe.grad.any()):
            self._probe = None

    def _after_step(self, optimizer: Any, *_: object) -> None:
        if id(optimizer) not in self._optimizers and self._own.isdisjoint(
            map(id, _held(optimizer))
        ):
            return
        self._optimizers[id(optimizer)] = optimizer
        self._steps += 1
        if self._steps > _STEPS_CHECKED:
            self._probe = None
        elif id(optimizer) == next(iter(self._optimizers)):
            self._is_uncleared |= self._probe is not None
            dense = (w for w in _held(optimizer) if w.grad is not None and not w.grad.is_sparse)
            self._probe = next((w for w in dense if id(w) in self._own), None)

    def _warnings(self) -> Iterator[Diagnosis]:
        watcher = self._watcher
        if self._is_uncleared:
            yield Diagnosis(
                "warning",
                "Gradients pile up from one update to the next: the loop never calls zero_grad().",
            )
        if not self._steps or (self._steps < _PATIENCE and not watcher.is_finished):
            return
        held = {id(weight) for each in self._optimizers.values() for weight in _held(each)}
        rows = zip(watcher.parameters, watcher.latest_gradients, watcher.moved, strict=True)
        missed = [
            each
            for each, gradient, moved in rows
            if gradient != NONE and not moved and each.is_registered and id(each.live) not in held
        ]
        if missed:
            layers, are_many = layers_text(missed)
            sentence = (
                f"{layers} {'get gradients' if are_many else 'gets a gradient'}, but no optimiser "
                f"holds {'their' if are_many else 'its'} weights, so they never move."
            )
            advice = "Make the optimiser after the model's last change, from all that should train."
            yield Diagnosis("warning", sentence, None, missed, advice)


def _held(optimizer: Any) -> Iterator[torch.Tensor]:
    return (weight for group in optimizer.param_groups for weight in group["params"])
