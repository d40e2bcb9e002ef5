"""The settings of loops, and of the tuples that carry their state."""

from __future__ import annotations

from dataclasses import dataclass

from .elements import Operand


@dataclass(frozen=True, slots=True)
class Loop:
    """A loop with one body. One that has a second body for its condition needs no settings."""

    limit: Operand | None
    """The most passes that it makes, such as the length of a scan. None if there is no limit."""
    counter: int | None = None
    """The body's input that counts the passes from 0."""
    condition: int | None = None
    """The body's carried input that must be true for a pass to start."""


@dataclass(frozen=True, slots=True)
class Tuple:
    """Holds all its inputs in one value."""


@dataclass(frozen=True, slots=True)
class Member:
    """Takes one value out of a tuple."""

    index: int
