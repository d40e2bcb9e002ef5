"""Times each operator of a live PyTorch model, and its backward step after a run with a loss."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import fx

from ...ir import Model, ModelError
from ...readers.pytorch.live.evaluating import Branches
from ...readers.pytorch.live.program import TracedProgram
from ...readers.pytorch.live.recording import Recorder
from ..contract import RunFailure, Timing
from ..timing import Clocked, median_timing, read_time
from .running import Observer, call_again, check_weights, evaluate, feeds_of, program_of
from .training import TrainingCall

__all__ = ["measure_time", "read_time"]


def measure_time(model: Model, inputs: Mapping[str, Any]) -> Timing:
    program = program_of(model)
    check_weights(model)
    feeds = feeds_of(model, inputs)
    arrays = list(feeds.values())
    is_resized = any(array.shape != value.shape for value, array in feeds.items())

    def call() -> Clocked:
        clock = _Clock(model, program)
        if not program.is_recorded:
            evaluate(program, arrays, clock, is_resized=is_resized)
        elif program.call and program.call.trains:
            call_again(program, arrays, clock, clock, clock.time_backward, is_resized=is_resized)
        else:
            call_again(program, arrays, clock, clock, is_resized=is_resized)
        return clock.clocked

    try:
        return median_timing(model, call, "PyTorch, one operator at a time")
    except RunFailure as failure:
        raise ModelError(f"{model.name} cannot be timed: {failure.message}") from failure


def _now() -> float:
    """The time, once a GPU has finished what it was given."""
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


class _Clock(Observer):
    def __init__(self, model: Model, program: TracedProgram) -> None:
        super().__init__(model, program, lambda *_: None)
        self.clocked = Clocked()
        self._training = TrainingCall(program) if program.call and program.call.trains else None
        self._since = _now()

    def see(self, branches: Branches, node: fx.Node, result: Any) -> None:
        """An evaluated graph does nothing between its operators, so the gaps are their times."""
        if not self._program.is_recorded:
            self._add(self.clocked.forward, node, _now() - self._since)
            self._since = _now()

    def read(self, maker: fx.Node, tensor: torch.Tensor) -> None:
        if self._training:
            self._training.read(maker, tensor)

    def made(self, ran: fx.Node, drawn: fx.Node, result: Any, seconds: float) -> None:
        returned = time.perf_counter()
        self._add(self.clocked.forward, drawn, seconds + _now() - returned)
        if self._training:
            self._training.made(ran, drawn, result, seconds)

    def time_backward(self, recorder: Recorder) -> None:
        assert self._training
        graph = self._training.graph
        for step, operator in graph.owners.items():
            stop = partial(self._stop, self._training.drawn.get(operator))
            graph.hooks += [step.register_prehook(self._start), step.register_hook(stop)]
        try:
            self._training.run(recorder)
        finally:
            graph.release()

    def _start(self, _: object) -> None:
        self._since = _now()

    def _stop(self, drawn: fx.Node, *_: object) -> None:
        self._add(self.clocked.backward, drawn, _now() - self._since)

    def _add(self, totals: dict[Any, float], drawn: fx.Node, seconds: float) -> None:
        if node := self._program.nodes.get(drawn):
            totals[node] += seconds
