"""The range and distribution of a tensor's elements."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

BINS = 40
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Statistics:
    """The range, mean and deviation cover the finite elements, and are None without any."""

    size: int
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    minimum: float | int | None = None
    maximum: float | int | None = None
    mean: float | None = None
    deviation: float | None = None
    histogram: tuple[int, ...] = ()


def statistics_of(array: NDArray[Any]) -> Statistics:
    """Works in chunks, so that a large weight is never held twice. Complex data is by magnitude."""
    if array.dtype.kind in "OSU" or not array.size:
        return Statistics(array.size)
    flat = array.reshape(-1)
    zeros = nans = count = 0
    low, high = np.inf, -np.inf
    for chunk in _chunks(flat):
        finite = chunk[np.isfinite(chunk)]
        zeros += int((chunk == 0).sum())
        nans += int(np.isnan(chunk).sum())
        count += finite.size
        low, high = finite.min(initial=low), finite.max(initial=high)
    infinities = flat.size - count - nans
    if not count:
        return Statistics(flat.size, zeros, nans, infinities)
    # Scaled to within 1, so that sums and squares of huge values stay finite.
    scale = float(max(abs(low), abs(high))) or 1.0
    span = float(high / scale - low / scale)
    total = squares = 0.0
    histogram = np.zeros(BINS, np.int64)
    for chunk in _chunks(flat):
        offsets = chunk[np.isfinite(chunk)] / scale - low / scale
        total += float(offsets.sum())
        squares += float(np.square(offsets).sum())
        histogram += np.histogram(offsets, BINS, (0, span) if span else None)[0]
    is_whole = array.dtype.kind in "iub"
    return Statistics(
        flat.size,
        zeros,
        nans,
        infinities,
        int(flat.min()) if is_whole else float(low),
        int(flat.max()) if is_whole else float(high),
        (float(low) / scale + total / count) * scale,
        max(squares / count - (total / count) ** 2, 0) ** 0.5 * scale,
        tuple(histogram.tolist()),
    )


def _chunks(flat: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        yield (np.abs(chunk) if chunk.dtype.kind == "c" else chunk).astype(np.float64)
