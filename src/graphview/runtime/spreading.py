"""Says which elements of an operator's result depend on which elements of an input.

Each element of the input has an integer label. Each element of the result gets the lowest label
among the elements that it is computed from, or `UNLABELLED`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..ir import COPIES, Node, Value, meaning_of, settings_of
from ..ir import settings as s
from .observations import RunTypes

Labels = NDArray[np.int32]
UNLABELLED = np.int32(np.iinfo(np.int32).max)
_KEEP_POSITIONS = (*COPIES, "cast", "dropout", "broadcast", "triangle", "dequantize")


@dataclass(frozen=True)
class Step:
    """One result of an operator, as it was computed in a run."""

    node: Node
    result: Value
    array: NDArray[Any]
    types: RunTypes

    @cached_property
    def settings(self) -> s.Settings | None:
        return settings_of(self.node, self.types)

    def input(self, index: int | None) -> NDArray[Any]:
        """The elements of an input. Raises `LookupError` if the run does not have them."""
        value = None if index is None else self.node.inputs[index]
        if value is None or (array := self.types.array_of(value)) is None:
            raise LookupError(index)
        return array

    def size_of(self, value: Value | None, axis: int) -> int:
        shape = self.types.of(value).shape if value else None
        if shape is None or not isinstance(size := shape[axis], int):
            raise LookupError(value)
        return size


def spread(step: Step, index: int, labels: Labels) -> Labels | None:
    """The labels that input `index` gives the result, or None if that cannot be told."""
    try:
        found = _by_settings(step, index, labels)
        return None if found is None else np.broadcast_to(found, step.array.shape)
    except (LookupError, ValueError):  # The shapes are not those that the rule expects.
        return None


def _by_settings(step: Step, index: int, labels: Labels) -> Labels | None:
    match found := step.settings:
        case s.Select():
            chosen = step.input(found.condition).astype(bool)
            sides = ((found.if_true, chosen), (found.if_false, ~chosen))
            (is_taken,) = (where for operand, where in sides if operand.input == index)
            return np.where(is_taken, labels, UNLABELLED)
        case s.Softmax(axes) if axes is not None:
            return _softmax(step, index, labels, axes)
        case s.Reduction(axes) if axes is not None:
            if step.node.spec.meaning == "cumsum":
                return np.minimum.accumulate(labels, axes[0])
            return _lowest(labels, axes).reshape(step.array.shape)
        case s.Normalization(axes) if axes is not None:
            return _normalization(step, found, index, labels, axes)
        case s.Contraction():
            return _contraction(step, found, index, labels)
        case s.Convolution() | s.Pool():
            return _windows(step, found, index, labels)
        case s.Attention():
            return _attention(step, found, index, labels)
        case s.Lookup(table, indices, axis, ()) if index == table and axis is not None:
            return _lookup(step, labels, step.input(indices), axis)
    return _moved(step, index, labels)


def _moved(step: Step, index: int, labels: Labels) -> Labels | None:
    """For operators that work element by element, or that only move elements."""
    node, shape = step.node, step.array.shape
    match step.settings:
        case s.Transposition(permutation) if permutation is not None:
            return labels.transpose(permutation)
        case s.Slice(spans) if spans is not None:
            cuts = [slice(None)] * labels.ndim
            for axis, *bounds in spans:
                if None in bounds:
                    return None
                cuts[axis] = slice(*bounds)
            return labels[tuple(cuts)].reshape(shape)
        case s.Concatenation(axis, is_stacked) if axis is not None:
            labels = np.expand_dims(labels, axis) if is_stacked else labels
            start = index if is_stacked else sum(step.size_of(v, axis) for v in node.inputs[:index])
            widths = [(0, 0)] * labels.ndim
            widths[axis] = start, shape[axis] - start - labels.shape[axis]
            return np.pad(labels, widths, constant_values=UNLABELLED)
        case s.Split(_, axis) if axis is not None:
            position = node.outputs.index(step.result)
            if labels.ndim > len(shape):
                return labels.take([position], axis).reshape(shape)
            start = sum(step.size_of(value, axis) for value in node.outputs[:position])
            return labels.take(range(start, start + shape[axis]), axis)
        case s.Pad(mode, widths) if mode and widths is not None and index == 0:
            if mode == "constant":
                return np.pad(labels, widths, constant_values=UNLABELLED)
            return np.pad(labels, widths, mode)
        case s.Tile(counts) if counts is not None:
            return np.tile(labels, counts)
        case s.Repeat(axis, count) if count is not None:
            return labels.repeat(count, axis)
    meaning, category = meaning_of(node, step.types), node.spec.category
    if meaning == "reshape":
        return labels.reshape(shape)
    if meaning in ("irregular", "select", "softmax", "log_softmax"):
        return None
    if meaning in _KEEP_POSITIONS or category in ("math", "activation"):
        return labels
    return _overwritten(step, index, labels) if category == "layout" and not meaning else None


def _lowest(labels: Labels, axes: tuple[int, ...]) -> Labels:
    return np.asarray(labels.min(axes, keepdims=True, initial=UNLABELLED))


def _lowest_except(labels: Labels, *kept: int) -> Labels:
    return _lowest(labels, tuple(axis for axis in range(labels.ndim) if axis not in kept))


def _softmax(step: Step, index: int, labels: Labels, axes: tuple[int, ...]) -> Labels:
    """A negative infinity spoils its row only if the row holds nothing else."""
    is_low = step.input(index) == -np.inf
    is_absorbed = is_low & ~is_low.all(axes, keepdims=True)
    rows = _lowest(np.where(is_absorbed, UNLABELLED, labels), axes)
    return np.where(np.isnan(step.array), rows, labels)


def _normalization(
    step: Step, norm: s.Normalization, index: int, labels: Labels, axes: tuple[int, ...]
) -> Labels | None:
    meaning, is_parameter = step.node.spec.meaning, index in (norm.scale, norm.bias)
    if meaning in ("layer_norm", "rms_norm", "lp_norm"):
        return labels if is_parameter else _lowest(np.broadcast_to(labels, step.array.shape), axes)
    (channels,) = axes
    if labels.ndim == 1:
        return labels.reshape(-1, *[1] * (step.array.ndim - 1 - channels % step.array.ndim))
    if meaning == "batch_norm":  # In training, the batch's statistics spoil a whole channel.
        is_training = (np.isnan(step.array) & np.isfinite(step.input(index))).any()
        return _lowest_except(labels, channels) if is_training else labels
    by_channel = _lowest_except(labels, 0, channels)
    if meaning == "instance_norm":
        return by_channel
    if meaning == "group_norm" and norm.groups:
        groups = by_channel.reshape(len(labels), norm.groups, -1)
        return np.broadcast_to(_lowest(groups, (2,)), groups.shape).reshape(by_channel.shape)
    return None


def _contraction(step: Step, product: s.Contraction, index: int, labels: Labels) -> Labels | None:
    """Expects the layout of a matrix product: batch axes, then rows, then columns."""
    if index == product.bias:
        return labels
    (factor,) = (each for each in (product.left, product.right) if each.input == index)
    if factor.contracted is None or len(factor.contracted) != 1 or labels.ndim < 2:
        return None
    kept = _lowest(labels, factor.contracted)
    return np.moveaxis(kept, factor.contracted[0], -1 if factor is product.left else -2)


def _windows(
    step: Step, layer: s.Convolution | s.Pool, index: int, labels: Labels
) -> Labels | None:
    """Expects the same padding on both sides of an axis."""
    axes = layer.axes if isinstance(layer, s.Pool) else layer.input_axes
    if index or axes is None or axes.spatial is None:
        return None
    dilation: tuple[int, ...] | None = (1,) * len(axes.spatial)
    if isinstance(layer, s.Convolution):
        if layer.is_transposed or not layer.groups or layer.pointwise is not None:
            return None
        last = np.moveaxis(labels, axes.channels, -1)
        groups = last.reshape(*last.shape[:-1], layer.groups, -1).min(-1)
        widened = groups.repeat(step.array.shape[axes.channels] // layer.groups, -1)
        labels, dilation = np.moveaxis(widened, -1, axes.channels), layer.dilation
    elif layer.is_global:
        return _lowest(labels, axes.spatial).reshape(step.array.shape)
    if not (layer.kernel and layer.stride and dilation):
        return None
    for axis, size, stride, gap in zip(
        axes.spatial, layer.kernel, layer.stride, dilation, strict=True
    ):
        count, reach = step.array.shape[axis], (size - 1) * gap + 1
        padding = math.ceil(max((count - 1) * stride + reach - labels.shape[axis], 0) / 2)
        widths = [(padding, padding) if at == axis else (0, 0) for at in range(labels.ndim)]
        padded = np.pad(labels, widths, constant_values=UNLABELLED)
        lowest = sliding_window_view(padded, reach, axis)[..., ::gap].min(-1)
        labels = lowest.take(range(0, count * stride, stride), axis)
    return labels


def _attention(step: Step, attention: s.Attention, index: int, labels: Labels) -> Labels | None:
    """A query reaches its own position, and a key or a value its whole example."""
    if labels.ndim != step.array.ndim or attention.sequence_axis in (0, None):
        return None
    if step.node.inputs[index] in (step.node.inputs[i] for i in (attention.key, attention.value)):
        return _lowest_except(labels, 0)
    return _lowest(labels, (-1,)) if index == attention.query else None


def _lookup(step: Step, labels: Labels, indices: NDArray[Any], axis: int) -> Labels:
    if indices.dtype == bool:
        subscript: tuple[Any, ...] = (*[slice(None)] * axis, indices)
        return np.asarray(labels[subscript])
    if indices.ndim == labels.ndim > 1 and indices.shape == step.array.shape:
        return np.take_along_axis(labels, indices, axis)
    return labels.take(indices, axis)


def _overwritten(step: Step, index: int, labels: Labels) -> Labels | None:
    """For an operator such as a scatter, whose result is its first input with some replaced."""
    before, after = step.input(index), step.array
    if index or before.shape != after.shape:
        return None
    was_spoilt, is_spoilt = ~np.isfinite(before), ~np.isfinite(after)
    # A mere reordering would keep the number of non-finite elements.
    is_mended = is_spoilt.sum() < was_spoilt.sum() and not (is_spoilt & ~was_spoilt).any()
    return np.where(is_spoilt, labels, UNLABELLED) if is_mended else None
