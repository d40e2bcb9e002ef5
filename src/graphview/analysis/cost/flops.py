"""The FLOPs of one operator, from its category, meaning, settings and shapes."""

from __future__ import annotations

from math import prod
from typing import get_args

from ...ir import COPIES, Category, Meaning
from ...ir import settings as s
from ...ir.meanings import ActivationMeaning, BinaryMeaning, LayoutMeaning, UnaryMeaning
from . import products
from .operands import NO_RULE, Operands, Uncounted

# The steps of the textbook formula, for each element.
_NORM, _SCALE_AND_SHIFT = 7, 2
_STEPS: dict[Meaning | None, int] = {
    "softmax": 5,
    "log_softmax": 5,
    "rotary": 3,
    "batch_norm": _SCALE_AND_SHIFT,
}
_CATEGORY_STEPS: dict[Category, int] = {
    "activation": 1,
    "math": 1,
    "norm": _NORM,
    "quantize": _SCALE_AND_SHIFT,
    "embedding": 0,
}
# For operators that a reader gives a meaning and no category.
_IMPLIED_CATEGORIES: dict[Meaning | None, Category] = {
    **dict.fromkeys((*get_args(BinaryMeaning), *get_args(UnaryMeaning), "select"), "math"),
    **dict.fromkeys(get_args(ActivationMeaning), "activation"),
    **dict.fromkeys((*get_args(LayoutMeaning), "cast"), "layout"),
}
_FREE_CATEGORIES = ("layout", "constant", "control")
_FREE = (*COPIES, "gather", "shape", "input", "dropout")
_NOT_BY_ELEMENT = ("sort", "top_k", "irregular")
_MAY_FUSE_ACTIVATION = (s.Contraction, s.Convolution, s.Pool, s.Normalization, s.Binary)


def flops_of(op: Operands, settings: s.Settings | None) -> int:
    """Raises `Uncounted` rather than guess."""
    try:
        count = _count(op, settings)
    except IndexError as error:  # A rank that contradicts the settings.
        raise Uncounted(NO_RULE) from error
    if isinstance(settings, _MAY_FUSE_ACTIVATION) and settings.activation:
        count += prod(op.result) * _STEPS.get(settings.activation, 1)
    return count


def _count(op: Operands, settings: s.Settings | None) -> int:
    match settings:
        case s.Contraction():
            return 2 * products.contraction(op, settings)
        case s.Convolution():
            return 2 * products.convolution(op, settings)
        case s.Attention():
            return 2 * products.attention(op, settings)
        case s.Recurrence():
            return 2 * products.recurrence(op, settings)
        case s.Pool() if settings.is_global or settings.is_adaptive:
            return prod(op.at(0))
        case s.Pool() if settings.kernel:
            return prod(op.result) * prod(settings.kernel)
        case s.Reduction():
            return prod(op.at(0))
        case s.Lookup(is_normalized=True):
            return prod(op.result) * _NORM
        case s.Transposition():
            return 0
    return _by_category(op)


def _by_category(op: Operands) -> int:
    spec = op.node.spec
    category = spec.category
    if category == "other":
        category = _IMPLIED_CATEGORIES.get(spec.meaning, category)
    if category in _FREE_CATEGORIES or spec.meaning in _FREE:
        return 0
    if spec.meaning in _NOT_BY_ELEMENT:
        raise Uncounted(NO_RULE)
    if category == "reduce":
        return prod(op.at(0))
    steps = _STEPS.get(spec.meaning, _CATEGORY_STEPS.get(category))
    if steps is None:
        raise Uncounted(NO_RULE)
    if spec.commutative:  # A sum of three tensors takes two additions.
        steps *= max(len(op.node.inputs) - 1, 1)
    return steps and steps * prod(op.result)
