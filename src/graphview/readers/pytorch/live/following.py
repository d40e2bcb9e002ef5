"""Pairs the operators of a new call with those of the recording that is drawn."""

from __future__ import annotations

from collections import Counter

from torch import fx

from .operators import traits_of
from .program import TracedProgram, is_item

# Whether these run depends on sizes: `contiguous` and a slice of everything may do nothing.
_INCIDENTAL = {"identity", "reshape", "slice", "broadcast", "pad", "repeat", "tile", "cast"}


class Follower:
    """An operator is known by its module call, its line, and the operators that it reads.

    Sizes and other numbers may differ. If `is_resized`, incidental operators may come and go too.
    """

    def __init__(self, drawn: TracedProgram, *, is_resized: bool) -> None:
        self._is_resized = is_resized
        self._numbers: dict[object, int] = {}
        self._identities: dict[fx.Node, int] = {}
        self._seen: Counter[object] = Counter()
        self._waiting: dict[object, fx.Node] = {}
        for node in drawn.graph.nodes:
            if node.op == "call_function" and not is_item(node):
                self._waiting[self._key(node)] = node
        self._seen.clear()

    def counterpart(self, ran: fx.Node) -> fx.Node | None:
        return self._waiting.pop(self._key(ran), None)

    def is_incidental(self, node: fx.Node) -> bool:
        return self._is_resized and traits_of(node.target).spec.meaning in _INCIDENTAL

    @property
    def is_complete(self) -> bool:
        return all(map(self.is_incidental, self._waiting.values()))

    def _key(self, node: fx.Node) -> object:
        reads = tuple(map(self._identity, node.all_input_nodes))
        is_slice = traits_of(node.target).spec.meaning == "slice"
        axis = node.args[1] if is_slice and len(node.args) > 1 else None
        place = (*node.meta["nn_module_stack"], node.meta["stack_trace"])
        kind = (node.target, axis, place, reads)
        self._seen[kind] += 1
        key = (kind, self._seen[kind])
        is_passing = reads and self.is_incidental(node)
        self._identities[node] = reads[0] if is_passing else self._number(key)
        return key

    def _identity(self, node: fx.Node) -> int:
        if node in self._identities:
            return self._identities[node]
        if is_item(node):
            return self._number((self._identity(node.all_input_nodes[0]), node.args[1]))
        return self._number(node.meta["origin"])

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
