"""Tells why a quantised tensor is far from its original: its range is too narrow, or too wide."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_OF_THE_ERROR = 0.5
_FEW_LEVELS = 1 / 8
"""A range that leaves three bits unused was not measured on data like this."""


def range_fault(original: NDArray[Any], codes: NDArray[Any], restored: NDArray[Any]) -> str | None:
    """What the range is, in words, or None if it is not to blame. `codes` stand for `restored`."""
    if codes.dtype.kind not in "iu" or not codes.size or not np.isfinite(original).all():
        return None
    limits = np.iinfo(codes.dtype)
    low, high = restored.min(), restored.max()
    is_at_limit = (codes == limits.min) | (codes == limits.max)
    clipped = is_at_limit & ((original < low) | (original > high))
    errors = np.square(original - restored)
    if errors[clipped].sum() > _MOST_OF_THE_ERROR * errors.sum():
        return (
            f"too narrow: it clips {clipped.mean() * 100:.2g}% of the values. "
            f"They go from {original.min():.3g} to {original.max():.3g}, "
            f"and it keeps {low:.3g} to {high:.3g}."
        )
    levels, used = limits.max - limits.min + 1, int(codes.max()) - int(codes.min()) + 1
    if codes.itemsize == 1 and used <= _FEW_LEVELS * levels and codes.size >= levels:
        return f"too wide: these values span only {used} of its {levels} levels."
    return None
