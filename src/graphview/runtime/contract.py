"""What a format's modules to run, time and optimise with are given, and what they report.

A format names each of them in `Format.abilities`. A missing weight or package is a `ModelError`.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from ..analysis.tracing import CallPath
from ..ir import Model, Node, Value
from ..readers.common.encoded import Encoded
from .held import Held

Feeds = dict[Value, NDArray[Any]]
Record = Callable[[CallPath, Value, NDArray[Any] | Held], NDArray[Any] | None]
"""It returns an array if that is to take the result's place."""
Key = tuple[tuple[tuple[str, str], ...], str]


def key(path: CallPath, value: Value) -> Key:
    """Identifies a value at one call. It uses ids, which an annotated copy of a model shares."""
    return tuple((node.id, role) for node, role in path), value.id


OTHER_PATH = (
    "these inputs take another path than the one that is drawn. "
    "Draw theirs with view.update(model, inputs=...), and run again."
)


class RunFailure(Exception):
    """The runtime stopped, at `node` if it can be told where."""

    def __init__(
        self,
        message: str,
        node: Node | None = None,
        path: CallPath = (),
        *,
        is_backward: bool = False,
    ) -> None:
        super().__init__(message)
        self.is_backward = is_backward
        self.message = message
        self.node = node
        self.path = path


@dataclass
class Timing:
    """Measured time in microseconds, each the median over runs."""

    total: float
    runs: int
    runtime: str
    """What ran the model, for the legend."""
    by_node: defaultdict[Node, float] = field(default_factory=lambda: defaultdict(float))
    absorbed: set[Node] = field(default_factory=set)
    """Nodes of a fused kernel whose time is on its other nodes."""
    backward: Mapping[Node, float] | None = None
    """Of a training call, the part of `by_node` that the backward pass took."""

    @property
    def unplaced(self) -> float:
        """The time of kernels that could not be traced to a node."""
        return max(round(self.total - sum(self.by_node.values()), 3), 0)


class Runner(Protocol):
    def execute(self, model: Model, feeds: Feeds, record: Record) -> None:
        """Runs the model. `feeds` has one checked array for each of `model.main.inputs`.

        Calls `record` for every result that it can observe, at each call, as early as it can, and
        does not write to that array afterwards. On failure it records what it can and raises
        `RunFailure`. An output that is written to in place is recorded again at the end.
        If `record` returns an array, what follows is computed from that.
        """


@runtime_checkable
class ModuleRunner(Runner, Protocol):
    """The runner of live modules, which take and return more than their graphs show."""

    def feeds_of(self, model: Model, inputs: Any) -> Feeds:
        """Takes the place of `checked_inputs`."""

    def results_at(self, model: Model, path: str) -> list[Value] | None:
        """What the module at a path returns at each call. None if that is not known."""

    def encoded_inputs(self, model: Model, encoded: Encoded) -> Any:
        """A processor's arrays as the module's arguments. None for a graph without its module."""

    def redrawn(self, model: Model, inputs: Any) -> Model:
        """The same module, as it runs on other inputs."""

    def config_of(self, model: Model) -> Mapping[str, Any]:
        """What the module states about its classes, in transformers' terms."""


class Profiler(Protocol):
    def measure_time(self, model: Model, inputs: Mapping[str, Any]) -> Timing:
        """Times the model on arrays that are given by input name."""

    def read_time(self, model: Model, profile: str | os.PathLike[str]) -> Timing:
        """Reads the times from a profile that the runtime has saved."""


class Optimizer(Protocol):
    def optimize_model(self, model: Model, level: str) -> Model:
        """Returns the model that the runtime would execute."""
