"""Turns whatever a view is given into the model that it draws."""

from __future__ import annotations

from ..analysis.compare import Comparison, annotate
from ..gc_pause import gc_paused
from ..ir import Model
from ..readers import load


def to_model(source: object, inputs: object = None, signature: str | None = None) -> Model:
    """A comparison's models are read already, so `inputs` and `signature` do not concern it."""
    if isinstance(source, Comparison):
        with gc_paused():
            return annotate(source).model
    return load(source, inputs=inputs, signature=signature)
