"""A PyTorch tensor that stays on its device, where its summaries are computed too."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import torch
from numpy.typing import NDArray

from ...analysis.statistics import BINS, Statistics, statistics_of
from ...readers.pytorch.live.tensors import dtype_name, is_plain, to_array
from ..held import Held, HeldArray

_SMALLEST_SAFE = 1e-15
"""Below this, squares underflow in single precision."""
_NARROWEST_RANGE = 1e-4
"""Single precision cannot cut a range that is this small beside its values into bins."""


def held(tensor: torch.Tensor, *, is_ours: bool = False) -> Held:
    """With `is_ours`, nothing else will write to the tensor, so it is kept without a copy."""
    is_usual = tensor.dtype in (torch.float32, torch.float16, torch.bfloat16)
    if is_usual and is_plain(tensor) and tensor.numel() and not tensor.is_meta:
        return _HeldTensor(tensor.data, is_ours)
    return HeldArray(to_array(tensor))


class _HeldTensor(Held):
    def __init__(self, tensor: torch.Tensor, is_ours: bool) -> None:
        self._tensor, self._is_ours = tensor, is_ours
        self.dtype, self.shape = dtype_name(tensor.dtype), tuple(tensor.shape)
        self.nbytes = tensor.numel() * tensor.element_size()

    def kept(self) -> Held:
        return self if self._is_ours else _HeldTensor(self._tensor.clone(), is_ours=True)

    @property
    def array(self) -> NDArray[Any]:
        tensor = self._tensor
        is_shared = self._is_ours and tensor.is_cpu and tensor.dtype != torch.bfloat16
        array: NDArray[Any] = tensor.numpy() if is_shared else self._moved
        array.flags.writeable = False
        return array

    @cached_property
    def _moved(self) -> NDArray[Any]:
        return to_array(self._tensor)

    @cached_property
    def is_finite(self) -> bool:
        # A finite sum proves it in one quick pass. A sum that is not may only have overflowed.
        total = float(self._tensor.sum(dtype=torch.float32))
        return math.isfinite(total) or bool(self._tensor.isfinite().all())

    @cached_property
    def norm(self) -> float:
        quick = float(torch.linalg.vector_norm(self._tensor, dtype=torch.float32))
        return quick if _SMALLEST_SAFE < quick < math.inf else super().norm

    def equals(self, other: Held) -> bool:
        is_same = isinstance(other, _HeldTensor) and torch.equal(self._tensor, other._tensor)
        return is_same or (not self.is_finite and super().equals(other))

    def nonzero_counts(self, axis: int) -> NDArray[Any]:
        rows = (self._tensor != 0).movedim(axis, 0)
        return to_array(rows.reshape(len(rows), -1).sum(1))

    @cached_property
    def statistics(self) -> Statistics:
        flat = self._tensor.reshape(-1).float()
        finite = flat if self.is_finite else flat[flat.isfinite()]
        nans = 0 if self.is_finite else int(flat.isnan().sum())
        counts = (len(flat), len(flat) - int(flat.count_nonzero()), nans)
        infinities = len(flat) - len(finite) - nans
        if not len(finite):
            return Statistics(*counts, infinities)
        low, high = map(float, finite.aminmax())
        # Scaled to within 1, so that squares of huge and tiny values stay in range.
        scale = max(abs(low), abs(high))
        if low == high:
            middle = tuple(len(finite) * (at == BINS // 2) for at in range(BINS))
            return Statistics(*counts, infinities, low, high, low, 0.0, middle)
        if scale < _SMALLEST_SAFE or high - low < scale * _NARROWEST_RANGE:
            return statistics_of(to_array(flat))
        scaled = finite / scale
        deviation, mean = (scale * float(x) for x in torch.std_mean(scaled, correction=0))
        bins = ((scaled - low / scale) * (BINS * scale / (high - low))).to(torch.uint8)
        histogram = torch.bincount(bins.clamp_(max=BINS - 1), minlength=BINS).tolist()
        return Statistics(*counts, infinities, low, high, mean, deviation, tuple(histogram))
