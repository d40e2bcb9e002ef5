"""Which inputs of a box reach which outputs, so that the browser can trace across it."""

from __future__ import annotations

from collections import defaultdict

from ..analysis.tracing import Influence
from ..outline import Group, Leaf, Wire
from .places import Place


def partial_reach(place: Place, influence: Influence) -> list[tuple[str, list[str]]]:
    """Lists only the input ports that miss some output port."""
    part = place.part
    outputs = [wire for wire in part.writes if wire.readers or wire.is_returned]
    if len(outputs) < 2 or place.role is not None:
        return []
    reached: defaultdict[Wire, int] = defaultdict(int)
    for bit, wire in enumerate(outputs):
        reached[wire] |= 1 << bit
    leaves = part.leaves[::-1]
    has_loop = isinstance(part, Group) and any(w.is_back for leaf in leaves for w in leaf.writes)
    while any([_pull(leaf, reached, influence) for leaf in leaves]) and has_loop:  # noqa: C419
        pass
    return [
        (wire.port, [out.port for bit, out in enumerate(outputs) if reached[wire] >> bit & 1])
        for wire in part.reads
        if reached[wire] != (1 << len(outputs)) - 1
    ]


def _pull(leaf: Leaf, reached: defaultdict[Wire, int], influence: Influence) -> bool:
    """Passes what a leaf's results reach back to its arguments. True if that is news."""
    through = influence.of_node(leaf.node) if leaf.node and leaf.node.bodies else None
    is_news = False
    for read in leaf.reads:
        before = reached[read]
        for write in leaf.writes:
            if not (through and read.value and write.value) or read.value in through[write.value]:
                reached[read] |= reached[write]
        is_news |= reached[read] != before
    return is_news
