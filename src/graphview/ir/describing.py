"""Asks a node's reader what the node does at one call."""

from __future__ import annotations

import math

from .graph import Node
from .meanings import Meaning
from .settings import (
    Binary,
    Clip,
    Concatenation,
    Dropout,
    Reduction,
    Settings,
    Swish,
    Transposition,
)
from .shapes import CallTypes

DECLARED = CallTypes()
"""The types that the source states. They serve whatever must not depend on inference."""

_CLIPS: dict[tuple[float | None, float | None], Meaning] = {(0, 6): "relu6", (0, math.inf): "relu"}
_DEPEND_ON_SETTINGS = ("clip", "maximum", "swish", "dropout", "matmul")


def settings_of(node: Node, types: CallTypes = DECLARED) -> Settings | None:
    """A node's settings, worked out now. None if it has none, or its reader cannot tell them."""
    if node.spec.describe is None:
        return None
    try:
        return node.spec.describe(node, types)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        return None  # A damaged model may hold any ports, ranks and attributes.


def meaning_of(node: Node, types: CallTypes = DECLARED) -> Meaning | None:
    """The meaning of the node's operator, made more exact by its settings and types.

    A clip between 0 and 6 is `relu6`. Whatever changes nothing is `identity`, such as a cast to
    the same type or dropout that is off.
    """
    meaning = node.spec.meaning
    if meaning == "cast" and node.inputs and node.inputs[0] and node.outputs:
        before, after = types.of(node.inputs[0]).dtype, types.of(node.outputs[0]).dtype
        return "identity" if before and before == after else meaning
    if meaning == "concat" and len(node.inputs) == 1:
        found = settings_of(node, types)
        is_one_tensor = node.inputs[0] and not types.of(node.inputs[0]).container
        if is_one_tensor and isinstance(found, Concatenation) and not found.is_stacked:
            return "identity"
    match settings_of(node, types) if meaning in _DEPEND_ON_SETTINGS else None:
        case Clip(_, low, high):
            return _CLIPS.get((low.number, high.number), meaning)
        case Binary(left, right, None) if 0 in (left.number, right.number):
            return "relu"
        case Swish(1):
            return "silu"
        case Dropout(rate, is_active) if rate == 0 or is_active is False:
            return "identity"
        case Transposition():  # An einsum of one operand, like the next.
            return "transpose"
        case Reduction():
            return "sum"
    return meaning
