"""The fast engine: onnx's own inference, run on a stretch of operators at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....ir import Node, Type
from .digest import Digest, is_attention
from .facts import Facts, Step, refine


def infer(steps: Sequence[Step], opsets: Mapping[str, int], facts: Facts) -> None:
    try:
        found = Digest(steps, opsets, facts).infer()
    except Exception:  # Its C++ errors arrive under many types.
        # One faulty operator should not cost the others their shapes.
        if half := len(steps) // 2:
            infer(steps[:half], opsets, facts)
            infer(steps[half:], opsets, facts)
        return
    facts.postpone(found)
    for index, (node, _) in enumerate(steps):
        if is_attention(node) and _forget_zeros(node, facts) and steps[index + 1 :]:
            infer(steps[index + 1 :], opsets, facts)
            return


def _forget_zeros(node: Node, facts: Facts) -> bool:
    """Makes each size of 0 in the node's results unknown. Returns whether there was one."""
    empty = [value for value in node.outputs if 0 in (facts.type(value).shape or ())]
    for value in empty:
        dtype, shape, *_ = facts.type(value)
        known = Type(dtype, tuple(size or None for size in shape or ()))
        facts.types[value] = refine(value.declared, known)
    return bool(empty)
