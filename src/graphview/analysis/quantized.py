"""Finds the scale and the zero point that say what a tensor of integers stands for."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..ir import COPIES, ModelError, Node, Value

# These give some of their first input's integers, which therefore keep their scale.
_KEEP_SCALE = (*COPIES, "reshape", "transpose", "slice", "split", "gather", "max_pool", "pad")
_MOST_STEPS = 16  # A damaged model may have a cycle.


class Parameters(NamedTuple):
    scale: Value
    zero_point: Value | None
    axis: int


def parameters_of(value: Value) -> Parameters | None:
    """From the operator that makes the value, or else from one that takes them along with it."""
    source = value
    for _ in range(_MOST_STEPS):
        maker = source.producer
        if found := (maker and _of_result(maker, source)) or _of_argument(source):
            return found
        if not (maker and maker.spec.meaning in _KEEP_SCALE and source is maker.outputs[0]):
            break
        if not maker.inputs or maker.inputs[0] is None:
            break
        source = maker.inputs[0]
    return None


def is_quantized(value: Value) -> bool:
    return bool(value.quantization or parameters_of(value))


def real_range(value: Value) -> tuple[float, float] | None:
    """The least and the greatest real number that it can hold, each less half a step."""
    found = parameters_of(value)
    if found and found.zero_point:
        with suppress(ModelError, ValueError):  # They are computed, missing or not single numbers.
            scale, zero = found.scale.numpy().item(), found.zero_point.numpy()
            limits = np.iinfo(zero.dtype)
            low, high = limits.min + 0.51 - zero.item(), limits.max - 0.51 - zero.item()
            return low * scale, high * scale
    return None


def _of_result(node: Node, value: Value) -> Parameters | None:
    if value is not node.outputs[0]:
        return None
    if node.spec.meaning == "quantize" and len(node.outputs) == 3:  # It chooses them as it runs.
        return Parameters(node.outputs[1], node.outputs[2], 0)
    return None if node.spec.scales.result is None else _at(node, node.spec.scales.result)


def _of_argument(value: Value) -> Parameters | None:
    for node in value.consumers:
        at = node.inputs.index(value)
        if at in node.spec.scales.scaled and (found := _at(node, at + 1)):
            return found
    return None


def _at(node: Node, index: int) -> Parameters | None:
    scale, zero_point, *_ = (*node.inputs[index:], None, None)
    axis = {**node.spec.defaults, **node.attrs}.get(node.spec.scales.axis, 1)
    return Parameters(scale, zero_point, axis) if scale else None
