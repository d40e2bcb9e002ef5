"""The real numbers that a quantised tensor stands for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import Value
from .contract import Key, key
from .observations import Observed


def real_values(seen: Observed, observed: Mapping[Key, Observed]) -> NDArray[Any] | None:
    """The array as it is unless it is quantised. None if it cannot be told."""
    array, value = seen.array, seen.value
    if array is None or "int" not in seen.dtype:
        return array

    def data(source: Value | None) -> Any:
        if source is None:
            return 0
        if source.data is not None:
            return source.numpy()
        computed = observed.get(key(seen.path, source))
        return computed and computed.array

    if value.quantization:
        scale, zero, axis = value.quantization
    elif ports := _parameters(value):
        scale, zero, axis = data(ports[0]), data(ports[1]), ports[2]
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


def _parameters(value: Value) -> tuple[Value, Value | None, int] | None:
    """The scale, zero point and axis, from an operator that takes them along with the value."""
    ports = [(node, node.inputs.index(value) + 1) for node in value.consumers]
    if (maker := value.producer) and maker.spec.meaning == "quantize" and value is maker.outputs[0]:
        ports.append((maker, 1))
    for node, at in ports:
        names = node.spec.input_names[at : at + 1]
        scale, zero, *_ = (*node.inputs[at:], None, None)
        if scale and names and names[0].lower().endswith("_scale"):
            return scale, zero, node.attrs.get("axis", 1)
    return None
