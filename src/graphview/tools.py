"""The public functions that take any source: each loads it, then calls one analysis."""

from __future__ import annotations

from typing import Any

from .analysis.compare import Comparison, compare_models
from .analysis.cost import Cost
from .analysis.dims import Dims, check_dims
from .analysis.memory import MemoryPlan, plan_model
from .facts import Description, read_findings
from .gc_pause import gc_paused
from .ir import Model
from .readers import load
from .runtime.training.memory import with_training
from .runtime.tuning import optimize_model


def compare(before: object, after: object) -> Comparison:
    """Finds what was fused, added, removed and changed between two versions of a model."""
    old, new = load(before), load(after)
    with gc_paused():
        return compare_models(old, new)


def cost(source: object, *, dims: Dims | None = None) -> Cost:
    """Counts parameters, FLOPs and activation bytes. `dims` gives symbolic sizes their values."""
    model = load(source)
    with gc_paused():
        return Cost(model, check_dims(model, dims))


def describe(source: object, *, inputs: Any = None) -> Description:
    """Reads a fact sheet from the graph. `describe(a) | describe(b)` sets two side by side."""
    model = load(source, inputs=inputs)
    with gc_paused():
        return Description(read_findings(model))


def optimize(source: object, level: str = "extended") -> Model:
    """The model that ONNX Runtime would execute, at level `basic`, `extended` or `all`."""
    return optimize_model(load(source), level)


def plan_memory(
    source: object,
    *,
    dims: dict[str, int] | None = None,
    target: str = "generic",
    training: str | None = None,
    inputs: Any = None,
) -> MemoryPlan:
    """Finds when each activation lives, and packs them into the memories of a target.

    With `training`, which is "adam" or "sgd", the plan also says what a training step needs.
    """
    model = load(source, inputs=inputs)
    with gc_paused():
        plan = plan_model(model, dims, target)
    return plan if training is None else with_training(plan, model, dims, training)
