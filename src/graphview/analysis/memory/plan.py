"""What `plan_memory` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...ir import Model, Node, Value
from ..dims import Dims
from .schedule import Activation, ScheduleStep


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """Where one tensor lies, from step `first` to step `last` inclusive."""

    value: Value
    space: str
    offset: int
    size: int
    first: int
    last: int
    shares: Allocation | None
    """The allocation that it lies within, which outlives it. None if it owns its bytes."""
    _activation: Activation

    def __repr__(self) -> str:
        within = f", in {self.shares.value.name!r}" if self.shares else ""
        return (
            f"Allocation({self.value.name!r}, {self.space}, {self.size:,} bytes at "
            f"{self.offset:,}, steps {self.first}-{self.last}{within})"
        )


@dataclass(frozen=True)
class Space:
    """One memory of the target."""

    peak: int
    """The size it grew to, gaps included. In a memory of fixed size, the same as `live`."""
    live: int
    """The most bytes that are alive at once."""
    step: int
    """The first step at which that many are."""
    capacity: int | None


@dataclass(frozen=True, eq=False, repr=False)
class MemoryPlan:
    """The lifetime and address of each activation."""

    target: str
    allocations: tuple[Allocation, ...]
    spaces: Mapping[str, Space]
    unknown: tuple[Value, ...]
    """Tensors whose size is not known before a run. They take memory that `peak` lacks."""
    notes: tuple[str, ...]
    _model: Model
    _dims: Dims
    _steps: tuple[ScheduleStep, ...]
    training: Mapping[str, int] | None = None
    """The bytes of the `weights`, `gradients`, `optimizer` and `activations` of a training step."""

    @property
    def peak(self) -> int:
        """The bytes needed in all spaces together, without weights."""
        return sum(space.peak for space in self.spaces.values())

    @property
    def steps(self) -> list[Node]:
        """The operator that runs at each step."""
        return [step.node for step in self._steps]

    def __repr__(self) -> str:
        gap = f" and {len(self.unknown):,} tensors of unknown size" if self.unknown else ""
        line = f"MemoryPlan({self.target}, {len(self._steps):,} steps, peak {self.peak:,} B{gap})"
        if self.training is None:
            return line
        rows = {**self.training, "training in all": sum(self.training.values())}
        table = (f"{name:>16} {size / 2**20:12,.1f} MiB" for name, size in rows.items())
        return "\n".join([line, *table, *self.notes])
