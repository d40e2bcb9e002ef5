"""Recognises the test of whether two positions belong to the same segment.

Shifted windows and packed sequences label each position, and hide pairs whose labels differ. That
is symmetric whatever the labels are, so a mask's causality can be told without them.
"""

from __future__ import annotations

from ...ir import COPIES, CallTypes, Node, Value, settings_of
from ...ir.settings import Binary

_MAX_STEPS = 8  # Labels are reshaped or indexed a few times on each side.
_KEEP_LABELS = (*COPIES, "reshape", "transpose", "broadcast", "gather", "gather_points")


def compares_segments(node: Node, types: CallTypes) -> bool:
    """Whether it is `a == b`, `a - b == 0` or their opposite, for two views of one value."""
    test = settings_of(node, types)
    if node.spec.meaning not in ("equal", "not_equal") or not isinstance(test, Binary):
        return False
    sides = node.inputs
    if test.right.number == 0 and test.left.input is not None:
        difference = node.inputs[test.left.input]
        maker = difference and difference.producer
        sides = maker.inputs if maker and maker.spec.meaning == "sub" else ()
    sources = {_labels_behind(side) for side in sides}
    return len(set(sides)) == 2 and len(sources) == 1


def _labels_behind(value: Value | None) -> Value | None:
    """The value that this one only rearranges."""
    for _ in range(_MAX_STEPS):
        node = value and value.producer
        if not (node and node.inputs and node.spec.meaning in _KEEP_LABELS):
            break
        value = node.inputs[0]
    return value
