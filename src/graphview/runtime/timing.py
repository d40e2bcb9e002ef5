"""Times a live model by calling it a few times with a clock on each operator."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from ..ir import Model, ModelError, Node
from .contract import Timing

_FEWEST_RUNS, _MOST_RUNS = 3, 15
_SECONDS = 1.0
"""More runs than the fewest are made only while they have taken less than this."""


@dataclass
class Clocked:
    """The seconds of one call, by operator."""

    forward: defaultdict[Node, float] = field(default_factory=lambda: defaultdict(float))
    backward: defaultdict[Node, float] = field(default_factory=lambda: defaultdict(float))


def median_timing(model: Model, call: Callable[[], Clocked], runtime: str) -> Timing:
    """The first call only warms up."""
    call()
    runs, start = [call()], time.monotonic()
    while len(runs) < (_MOST_RUNS if time.monotonic() - start < _SECONDS else _FEWEST_RUNS):
        runs.append(call())
    backward = {n: 1e6 * median(run.backward[n] for run in runs) for n in list(runs[0].backward)}
    by_node: defaultdict[Node, float] = defaultdict(float, backward)
    for node in list(runs[0].forward):
        by_node[node] += 1e6 * median(run.forward[node] for run in runs)
    total = sum(spent for node, spent in by_node.items() if node.graph is model.main)
    return Timing(total, len(runs), runtime, by_node, backward=backward or None)


def read_time(model: Model, profile: str | os.PathLike[str]) -> Timing:
    raise ModelError(
        f"profile= reads ONNX Runtime's profiles, and {model.name} is {model.description}. "
        "Leave it out to time the model now."
    )
