"""What a run saw, and the budget within which its arrays are kept."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from ..analysis.statistics import Statistics
from ..analysis.tracing import CallPath
from ..ir import Node, Value

BUDGET = 512 << 20


@dataclass(frozen=True, eq=False)
class Observed:
    """One value at one call."""

    path: CallPath
    value: Value
    dtype: str
    shape: tuple[int, ...]
    statistics: Statistics
    array: NDArray[Any] | None
    """None past the budget."""


@dataclass(frozen=True, eq=False)
class Fault:
    kind: Literal["non-finite", "failure"]
    node: Node | None
    """None where the runtime failed without saying where."""
    path: CallPath
    message: str
    inside_body: bool = False
    """Whether the node only owns the body, which could not be observed, where it happened."""
    input_shapes: tuple[tuple[int, ...] | None, ...] = ()
    """For each of the node's inputs. None for one that is absent or was not seen."""
    value: Value | None = None
    """The non-finite result, or the input or weight that was so from the start."""
