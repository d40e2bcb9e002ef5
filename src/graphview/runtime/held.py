"""A tensor that a run holds. It is summarised and moved only as far as someone asks."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.statistics import Statistics, statistics_of


class Held(ABC):
    dtype: str
    shape: tuple[int, ...]
    nbytes: int

    @property
    @abstractmethod
    def array(self) -> NDArray[Any] | None:
        """Its elements, read-only. None if only the statistics were kept."""

    @cached_property
    def statistics(self) -> Statistics:
        assert self.array is not None
        return statistics_of(self.array)

    @property
    def is_finite(self) -> bool:
        return not (self.statistics.nans or self.statistics.infinities)

    @property
    def norm(self) -> float:
        """The Euclidean norm, which is NaN or infinite if an element is."""
        found = self.statistics
        if not self.is_finite:
            return math.nan if found.nans else math.inf
        return math.sqrt(found.size) * math.hypot(found.mean or 0, found.deviation or 0)

    def kept(self) -> Held:
        """The same elements, where later writes to the runtime's tensor do not reach them."""
        return self

    def equals(self, other: Held) -> bool:
        """Whether two tensors that were kept have the same bits."""
        assert self.array is not None and other.array is not None
        return self.array.tobytes() == other.array.tobytes()

    def nonzero_counts(self, axis: int) -> NDArray[Any] | None:
        """For each position along an axis, how many elements are not zero."""
        if self.array is None:
            return None
        others = tuple(other for other in range(len(self.shape)) if other != axis % len(self.shape))
        return np.asarray(np.count_nonzero(self.array, others))


class HeldArray(Held):
    """An array that its runtime no longer writes to."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = np.asarray(array).view()
        self._array.flags.writeable = False
        self.dtype = "string" if self._array.dtype.kind in "OSU" else self._array.dtype.name
        self.shape, self.nbytes = self._array.shape, self._array.nbytes

    @property
    def array(self) -> NDArray[Any]:
        return self._array

    @cached_property
    def is_finite(self) -> bool:
        return self._array.dtype.kind in "OSUiub" or bool(np.isfinite(self._array).all())


class Summary(Held):
    """What remains of a tensor that is past the budget."""

    def __init__(self, whole: Held) -> None:
        self.dtype, self.shape, self.nbytes = whole.dtype, whole.shape, 0
        self.statistics = whole.statistics

    @property
    def array(self) -> None:
        return None
