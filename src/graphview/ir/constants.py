"""Reads small constants, such as axes, an exponent or a scale, without touching a file."""

from __future__ import annotations

import math

from .errors import ModelError
from .graph import Value
from .meanings import COPIES
from .shapes import CallTypes
from .types import element_count

MAX_ELEMENTS = 64
"""Enough for any list of axes or paddings. Anything longer is data rather than a setting."""
_MAX_STEPS = 16  # Exporters put a few operators after a constant. A damaged file may have a cycle.
_KEEP_ELEMENTS = (*COPIES, "reshape", "cast")


def small_constant(value: Value, types: CallTypes) -> tuple[float, ...] | None:
    """The elements of a short constant, flattened. It may be copied, reshaped or cast first."""
    return _trace(value, types, _KEEP_ELEMENTS, _MAX_STEPS)


def scalar_constant(value: Value, types: CallTypes) -> float | None:
    """The one number that a constant holds throughout. It may also be broadcast first."""
    numbers = _trace(value, types, (*_KEEP_ELEMENTS, "broadcast"), _MAX_STEPS)
    return numbers[0] if numbers and len(set(numbers)) == 1 else None


def _trace(
    value: Value, types: CallTypes, through: tuple[str, ...], steps: int
) -> tuple[float, ...] | None:
    if (computed := types.computed(value)) is not None:
        is_small = computed.size <= MAX_ELEMENTS and computed.dtype.kind in "biuf"
        return tuple(computed.reshape(-1).tolist()) if is_small else None
    if value.data is not None:
        count = element_count(value.data.shape)
        if not value.data.in_memory or count is None or count > MAX_ELEMENTS:
            return None
        try:
            numbers = tuple(value.data.numpy().reshape(-1).tolist())
        except ModelError:
            return None
        return numbers if all(isinstance(number, int | float) for number in numbers) else None
    node = value.producer
    if not (steps and node and node.spec.meaning in through and node.inputs and node.inputs[0]):
        return None
    found = _trace(node.inputs[0], types, through, steps - 1)
    if found is None or node.spec.meaning != "cast":
        return found
    return _cast(found, types.of(value).dtype or "")


def _cast(numbers: tuple[float, ...], dtype: str) -> tuple[float, ...] | None:
    if dtype == "bool":
        return tuple(map(bool, numbers))
    if "int" in dtype and all(map(math.isfinite, numbers)):
        return tuple(map(int, numbers))
    return tuple(map(float, numbers)) if "float" in dtype else None
