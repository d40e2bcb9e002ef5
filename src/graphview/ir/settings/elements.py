"""The settings of operators that work element by element, or along some axes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..meanings import Meaning
from .layers import Integers


class Operand(NamedTuple):
    """An argument that one format passes as an input and another as an attribute."""

    input: int | None = None
    number: float | None = None
    """Set if it is a constant whose elements are all this number."""


@dataclass(frozen=True, slots=True)
class Binary:
    """Arithmetic, a comparison or logic on two operands. A square is a power with 2."""

    left: Operand
    right: Operand
    activation: Meaning | None = None


@dataclass(frozen=True, slots=True)
class Select:
    condition: int
    if_true: Operand
    if_false: Operand


@dataclass(frozen=True, slots=True)
class Clip:
    """A side without a bound has an infinite one."""

    input: int
    low: Operand
    high: Operand


@dataclass(frozen=True, slots=True)
class Swish:
    """x · sigmoid(beta · x)."""

    beta: float | None


@dataclass(frozen=True, slots=True)
class Dropout:
    rate: float | None
    is_active: bool | None


@dataclass(frozen=True, slots=True)
class Range:
    start: Operand
    stop: Operand
    step: Operand
    axis: int = 0
    """The axis of the result that counts. Any others repeat it."""


@dataclass(frozen=True, slots=True)
class Softmax:
    axes: Integers | None
    """One axis, except in formats that flatten several first."""


@dataclass(frozen=True, slots=True)
class Reduction:
    """Also a running total, which keeps its axis, runs forwards and includes each element."""

    axes: Integers | None


@dataclass(frozen=True, slots=True)
class TopK:
    k: int | None
    axis: int | None
    is_largest: bool | None = True
