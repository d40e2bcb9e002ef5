"""What a target decides: its memories, and which tensor takes how much of which."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..dims import byte_size
from .arena import Arena
from .schedule import Activation, Schedule


@dataclass(frozen=True, slots=True)
class Footprint:
    space: str
    size: int
    alignment: int = 1
    """A buffer of its own is rounded up to a multiple of this."""
    is_dense: bool = True
    """Whether its elements follow one another in row-major order. Only then can it share."""


Footprints = dict[Activation, Footprint]


@dataclass(frozen=True)
class Target:
    spaces: Mapping[str, Callable[[], Arena]]
    measure: Callable[[Schedule], Footprints]
    """Leaves out the tensors whose size is not known."""


def _measure(schedule: Schedule) -> Footprints:
    sizes = {a: byte_size(a.type.dtype, a.shape, None) for a in schedule.activations}
    return {a: Footprint("main", size) for a, size in sizes.items() if size is not None}


GENERIC = Target({"main": Arena}, _measure)
