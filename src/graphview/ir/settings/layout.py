"""The settings of operators that move elements without computing new ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .elements import Operand
from .layers import Integers

END = 2**63 - 1
"""The `stop` of a span that runs to the end of an axis of unknown size."""


@dataclass(frozen=True, slots=True)
class Reshape:
    sizes: Integers | None
    """Those of the result. A -1 stands for whatever is left."""


@dataclass(frozen=True, slots=True)
class Broadcast:
    sizes: Integers | None
    """The result is as large as the input and a tensor of these sizes added together."""
    axes: Integers | None = None
    """For each axis of the input, that of the result. By default they are the last ones."""


@dataclass(frozen=True, slots=True)
class Fill:
    value: Operand
    sizes: Integers | None


@dataclass(frozen=True, slots=True)
class ShapeQuery:
    """Gives the sizes of some axes of its first input."""

    axes: Integers | None
    is_scalar: bool = False
    """Whether it gives their product, rather than a list."""


@dataclass(frozen=True, slots=True)
class Points:
    """Picks entries of the first input by coordinates along its leading axes."""

    coordinates: Integers
    """An input for each of those axes, or just one whose last axis runs over them."""
    is_stacked: bool = False
    """Whether it is the latter."""


@dataclass(frozen=True, slots=True)
class Transposition:
    permutation: Integers | None
    """For each axis of the result, the axis of the input."""


@dataclass(frozen=True, slots=True)
class Concatenation:
    axis: int | None
    """An axis of the result."""
    is_stacked: bool = False
    """Whether the axis is new."""


@dataclass(frozen=True, slots=True)
class Split:
    input: int
    axis: int | None


class Span(NamedTuple):
    """Bounds as in Python. They are negative only if the size is unknown or the step is."""

    axis: int
    start: int | None
    stop: int | None
    step: int | None = 1


@dataclass(frozen=True, slots=True)
class Slice:
    spans: tuple[Span, ...] | None
    """Axes that are known to be kept whole are left out."""


@dataclass(frozen=True, slots=True)
class Tile:
    """Repeats the whole tensor: a b a b."""

    counts: Integers | None


@dataclass(frozen=True, slots=True)
class Repeat:
    """Repeats each entry along an axis: a a b b."""

    axis: int | None
    count: int | None


@dataclass(frozen=True, slots=True)
class Pad:
    mode: Literal["constant", "reflect", "symmetric", "edge", "wrap"] | None
    widths: tuple[tuple[int, int], ...] | None
    """Before and after, for every axis."""


@dataclass(frozen=True, slots=True)
class Filter:
    """How many rows it gives is decided by the data, or by a list of indices or regions."""


@dataclass(frozen=True, slots=True)
class Rebatch:
    """Cuts each image into blocks that become examples of the batch, or does the inverse."""

    blocks: int | None
    is_inverse: bool = False


@dataclass(frozen=True, slots=True)
class Resize:
    mode: Literal["nearest", "linear", "cubic"] | None
    scales: tuple[float | None, ...] | None
    """For every axis, the new size over the old."""


@dataclass(frozen=True, slots=True)
class Triangle:
    """Keeps one side of a diagonal of the last two axes, and sets the rest to zero."""

    is_upper: bool | None
    diagonal: int | None
    width: int | None = None
    """How many diagonals it keeps, if it keeps only a band."""
