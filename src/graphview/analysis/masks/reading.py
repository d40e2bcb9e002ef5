"""What a mask hides, and whether indices count positions."""

from __future__ import annotations

from typing import NamedTuple

from ...ir import CallTypes, Value


class Mask(NamedTuple):
    is_causal: bool
    window: int | None
    """How many positions a query sees, with its own. None if no sliding window is shown."""


def read_mask(value: Value, types: CallTypes, scores: Value | None = None) -> Mask | None:
    """What the mask hides, or None if that cannot be shown."""
    return None


def counts_positions(value: Value, types: CallTypes) -> bool:
    """Whether these indices are provably consecutive positions."""
    return False
