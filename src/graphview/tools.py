"""The public functions that take any source: each loads it, then calls one analysis."""

from __future__ import annotations

from .analysis.compare import Comparison, compare_models
from .collector import collector_paused
from .ir import Model
from .readers import load
from .runtime.optimizing import optimize_model


def compare(before: object, after: object) -> Comparison:
    """Finds what was fused, added, removed and changed between two versions of a model."""
    old, new = load(before), load(after)
    with collector_paused():
        return compare_models(old, new)


def optimize(source: object, level: str = "extended") -> Model:
    """The model that ONNX Runtime would execute, at level `basic`, `extended` or `all`."""
    return optimize_model(load(source), level)
