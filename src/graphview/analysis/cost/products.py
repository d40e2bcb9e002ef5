"""Multiply-adds of products, convolutions, attention and recurrent layers."""

from __future__ import annotations

from math import prod

from ...ir.settings import Attention, Contraction, Convolution, Recurrence
from .operands import NO_RULE, Operands, Uncounted
from .sizing import Sizes


def contraction(op: Operands, settings: Contraction) -> int:
    """Each element of the result is one sum of products."""
    results = prod(op.result)
    if settings.in_features is not None and settings.density < 1:
        return round(results * settings.in_features * settings.density)
    if settings.in_features is not None:
        return results * settings.in_features
    for index, contracted, _ in (settings.left, settings.right):
        if contracted is not None:
            return results * prod(op.at(index)[axis] for axis in contracted)
    raise Uncounted(NO_RULE)


def convolution(op: Operands, settings: Convolution) -> int:
    """Every weight is used once at each position, whatever the groups and the multiplier."""
    if settings.is_transposed:
        image, axes = op.at(settings.input), settings.input_axes
    else:
        image, axes = op.result, settings.output_axes
    if axes is None:
        raise Uncounted(NO_RULE)
    weights = prod(op.at(settings.weight))
    if settings.pointwise is not None:
        weights += prod(op.at(settings.pointwise))
    return _rows(image, axes.channels) * weights


def attention(op: Operands, settings: Attention) -> int:
    """The projections that it holds, the scores, and the mixing of values."""
    query = op.at(settings.query)
    if settings.sequence_axis is None:
        raise Uncounted(NO_RULE)
    keys = op.at(settings.key)[settings.sequence_axis]
    if settings.past is not None:
        keys += op.at(settings.past)[-2]
    if not settings.projections:
        # Each element of the query, and each of the result, meets every key once.
        is_packed = settings.key == settings.query
        return keys * (prod(op.result if is_packed else query) + prod(op.result))
    if not (settings.heads and settings.head_size and settings.value_head_size):
        raise Uncounted(NO_RULE)
    sources = {"key": settings.key, "value": settings.value}
    total = _rows(query) * keys * settings.heads * (settings.head_size + settings.value_head_size)
    for weight, roles in settings.projections:
        rows = sum(_rows(op.at(sources.get(role, settings.query))) for role in roles)
        total += rows * prod(op.at(weight)) // len(roles)
    return total


def recurrence(op: Operands, settings: Recurrence) -> int:
    """Every matrix is used once for each step of each sequence."""
    steps = _rows(op.at(settings.input), settings.feature_axis)
    if settings.is_convolutional:
        steps = prod(op.at(settings.input)[:2]) * (settings.pixels or 0)
    weights = settings.packed_weights or sum(prod(op.at(at)) for at in settings.matrices or ())
    if not weights or (settings.is_convolutional and settings.pixels is None):
        raise Uncounted(NO_RULE)
    return steps * weights


def _rows(shape: Sizes, axis: int = -1) -> int:
    """How many vectors along `axis` a tensor holds."""
    return prod(shape) // (shape[axis] or 1)
