"""Runs a model on its own runtime, and holds what was seen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.statistics import statistics_of
from ..analysis.tracing import CallPath
from ..ir import Model, ModelError, Node, Value
from .contract import Feeds, Key, RunFailure, key
from .inputs import checked_inputs
from .observations import BUDGET, Fault, Observed
from .samples import made_up_inputs

__all__ = ["BUDGET", "Fault", "Key", "Observed", "Run", "key", "run_model"]


class Run:
    key = staticmethod(key)

    def __init__(self, model: Model, feeds: Feeds) -> None:
        self.model = model
        self.inputs = {value.name: array for value, array in feeds.items()}
        self.observed: dict[Key, Observed] = {}
        self.fault: Fault | None = None
        self.notes: list[str] = []

    @property
    def first_non_finite(self) -> Node | None:
        return self.fault.node if self.fault and self.fault.kind == "non-finite" else None

    @property
    def error(self) -> str | None:
        return self.fault.message if self.fault and self.fault.kind == "failure" else None

    def __getitem__(self, name: str) -> Any:
        return {seen.value.name: seen.array for seen in self.observed.values()}[name]


def run_model(
    model: Model,
    inputs: Any = None,
    *,
    dims: Mapping[str, int] | None = None,
    budget: int = BUDGET,
    on_progress: Callable[[str], None] | None = None,
) -> Run:
    runner = f"{__package__}.runners.{model.format}"
    if not model.format or not find_spec(runner):
        raise ModelError(f"{model.name} is {model.description}, which cannot be run here.")
    feeds, note = (
        made_up_inputs(model, dims) if inputs is None else (checked_inputs(model, inputs), "")
    )
    run = Run(model, feeds)
    run.notes += [note] if note else []

    def record(path: CallPath, value: Value, array: NDArray[Any]) -> None:
        array = np.asarray(array)
        seen = Observed(path, value, array.dtype.name, array.shape, statistics_of(array), array)
        run.observed[key(path, value)] = seen
        if seen.statistics.nans and not run.fault:
            run.fault = Fault("non-finite", value.producer, path, "NaN first arises here.")

    for value, array in feeds.items():
        record((), value, array)
    try:
        import_module(runner).execute(model, feeds, record)
    except RunFailure as failure:
        run.fault = Fault("failure", failure.node, failure.path, failure.message)
    return run
