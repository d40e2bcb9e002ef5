"""The real numbers that a quantised tensor stands for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..analysis.quantized import parameters_of
from ..ir import CallTypes, Value
from .contract import Key
from .observations import Observed, RunTypes


def real_values(seen: Observed, observed: Mapping[Key, Observed]) -> NDArray[Any] | None:
    """The array as it is unless it is quantised. None if it cannot be told."""
    array, value = seen.array, seen.value
    if array is None or "int" not in seen.dtype:
        return array

    def data(source: Value | None) -> Any:
        if source is None:
            return 0
        return RunTypes(CallTypes(), observed, seen.path).array_of(source)

    if value.quantization:
        scale, zero, axis = value.quantization
    elif ports := parameters_of(value):
        scale, zero, axis = data(ports.scale), data(ports.zero_point), ports.axis
    else:
        return array
    if scale is None or zero is None:
        return None
    scale, zero = np.asarray(scale, np.float64), np.asarray(zero, np.float64)
    shape = [1] * array.ndim
    if scale.size > 1:
        if scale.ndim > 1 or not -array.ndim <= axis < array.ndim:
            return None
        if scale.size != array.shape[axis]:
            return None
        shape[axis] = -1
    return np.asarray((array.astype(np.float64) - zero.reshape(shape)) * scale.reshape(shape))
