"""The FLOPs of one operator, from its category, meaning, ports and shapes."""

from __future__ import annotations

import re
from math import prod

from . import products
from .operands import NO_RULE, Operands, Uncounted

_PRODUCTS = {
    "linear": products.product,
    "conv": products.convolution,
    "attention": products.attention,
    "recurrent": products.recurrence,
}
# The steps of the textbook formula, for each element.
_SOFTMAX, _NORM, _SCALE_AND_SHIFT = 5, 7, 2
_IDLE_AT_INFERENCE = r"^(placeholder|parameter|inputlayer)|^(spatial)?dropout(\dd)?$"
_NOT_BY_ELEMENT = (
    r"[fd]ft|stft|^(det|inverse|dot|map|scan)$|sort|top_?k|suppression|grid|roi|unpool|grad"
    r"|and-scatter|entropy|loss|tfidf|sparse"
)


def flops_of(op: Operands) -> int:
    """Raises `Uncounted` rather than guess."""
    try:
        return _count(op)
    except (IndexError, TypeError, ValueError) as error:  # Ports or ranks that no rule expects.
        raise Uncounted(NO_RULE) from error


def _count(op: Operands) -> int:
    category, meaning = op.node.spec.category, op.node.spec.meaning
    if category in ("layout", "constant", "control") or meaning in ("gather", "identity", "shape"):
        return 0
    if category in _PRODUCTS:
        return 2 * _PRODUCTS[category](op) + _fused_activation(op)
    if category == "other" and op.is_called(_IDLE_AT_INFERENCE):
        return 0
    if category == "other" or op.is_called(_NOT_BY_ELEMENT):
        raise Uncounted(NO_RULE)
    if category == "reduce":
        return prod(op.at(0))
    if category == "pool":
        return prod(op.at(0)) if op.is_called("global|adaptive") else prod(op.result) * _window(op)
    each = _per_element(op)
    return each and each * prod(op.result) + _fused_activation(op)


def _per_element(op: Operands) -> int:
    spec = op.node.spec
    if spec.meaning == "softmax" or op.is_called("softmax"):
        return _SOFTMAX
    if spec.meaning == "batch_norm" or spec.category == "quantize":
        return _SCALE_AND_SHIFT
    if spec.category == "norm" or op.is_called("normalization"):
        return _NORM
    if spec.category == "embedding":
        return 3 if op.is_called("rotary") else 0
    return max(len(op.node.inputs) - 1, 1) if spec.commutative else 1


def _fused_activation(op: Operands) -> int:
    name = str(op.attr("activation", "fused_activation_function")).lower()
    if name in ("none", "linear") or op.node.spec.category in ("activation", "recurrent"):
        return 0
    return prod(op.result) * (_SOFTMAX if name == "softmax" else 1)


def _window(op: Operands) -> int:
    sizes = op.attr("kernel_shape", "kernel_size", "pool_size", "ksize")
    if sizes is not None:
        return int(sizes ** (len(op.result) - 2) if isinstance(sizes, int) else prod(sizes))
    if found := re.search(r"size=([\dx]+)", str(op.attr("window"))):
        return prod(map(int, found[1].split("x")))
    return int(op.attr("filter_width") * op.attr("filter_height"))
