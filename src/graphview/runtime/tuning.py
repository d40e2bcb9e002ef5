"""Times and optimises a model with whatever its format declares for that."""

from __future__ import annotations

from ..ir import Model
from ..readers.abilities import provider
from .contract import Optimizer, Profiler


def profiler_for(model: Model) -> Profiler:
    """Raises `ModelError` if the model's format cannot be timed."""
    profiler: Profiler = provider(model, "time")
    return profiler


def optimize_model(model: Model, level: str) -> Model:
    """Raises `ModelError` if the model's format cannot be optimised."""
    optimizer: Optimizer = provider(model, "optimize")
    return optimizer.optimize_model(model, level)
