"""Times each layer of a live Keras model, and its backward step after a run with a loss."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...ir import Model, ModelError
from ..contract import RunFailure, Timing
from ..inputs import checked_inputs
from ..timing import Clocked, median_timing, read_time
from .replay import live_source, run_live
from .training import TrainingReplay

__all__ = ["measure_time", "read_time"]


def measure_time(model: Model, inputs: Mapping[str, Any]) -> Timing:
    native, feeds = live_source(model, "timed"), checked_inputs(model, inputs)

    def ignore(*_: object) -> None:
        pass

    def call() -> Clocked:
        if model.without_loss is None:
            return run_live(model, feeds, ignore)
        replay = TrainingReplay(native, ignore, ignore)
        replay.both_ways(model, list(map(replay.tensor, feeds.values())))
        return replay.clocked

    try:
        return median_timing(model, call, "Keras, one layer at a time and not compiled")
    except RunFailure as failure:
        raise ModelError(f"{model.name} cannot be timed: {failure.message}") from failure
