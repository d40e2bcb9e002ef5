"""Two graphs that are being matched, and what rules a pair of their nodes in or out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ...ir import Node, Value
from .cores import Cores
from .matches import Matches, is_same_op
from .sides import Fingerprints, Side

_MOST_SIBLINGS = 64  # Trying each reader of a mask for each other one would take quadratic time.
_DUPLICATE_DEPTH = 4


class Pairing:
    def __init__(self, old: Side, new: Side, matches: Matches, prints: Fingerprints) -> None:
        self.old, self.new, self.matches, self.prints = old, new, matches, prints
        self.cores = Cores(old, new, prints)
        self.taken: set[Node] = set()
        """The old nodes that are paired or fused."""
        self.paired: set[Node] = set()
        matches.graphs[new.graph] = old.graph
        self._old_places, self._new_places = (
            Counter((node.scope, node.op) for node in side.order) for side in (old, new)
        )
        self._scopes_hold = all(
            core.scope == heir.scope
            for core, heir in self.cores.heirs.items()
            if is_same_op(core, heir)
        )

    def link(self, new: Value, old: Value) -> None:
        self.matches.values[new] = old
        self.matches.survivors.add(old)

    def pair(self, new: Node, old: Node, *, links_results: bool = True) -> None:
        self.matches.pairs[new] = old
        self.taken.add(old)
        self.paired.add(old)
        for ours, theirs in zip(new.outputs, old.outputs, strict=False) if links_results else ():
            if ours not in self.matches.values:
                self.link(ours, theirs)

    def is_matched(self, new: Node) -> bool:
        return new in self.matches.pairs or new in self.matches.fused

    def readers_of(self, sources: list[Value]) -> list[Node]:
        """Some old nodes, among which are those that read all the values."""
        readers = min((self.old.readers.get(value, []) for value in sources), key=len, default=[])
        return readers if len(readers) <= _MOST_SIBLINGS else []

    def may_pair(self, new: Node, old: Node, *, as_part: bool = False) -> bool:
        """False if the old node is taken, or its weights or its scope show it is another layer."""
        if old in self.taken or old not in self.old.position or self.cores.is_of_another(old, new):
            return False
        if old in self.cores.heirs:
            return True
        place = old.scope, old.op
        is_still_there = self._new_places[place] >= self._old_places[place]
        if self._scopes_hold and new.scope != old.scope and is_still_there:
            return False
        if as_part and self.cores.shares_weights(new, old):
            return True
        return new not in self.cores.by_node and self.cores.allow(new, [old])

    def equal_among(self, value: Value, others: Collection[Value | None]) -> Value | None:
        """Another old value with the same numbers, which a runtime may read in its place."""
        if value in others or self.old.is_static(value):
            return None
        if value in self.matches.survivors:  # A dequantiser stays for its other readers.
            maker = value.producer
            is_shared = maker and maker.spec.meaning == "dequantize" and maker.inputs
            return maker.inputs[0] if maker and is_shared and maker.inputs[0] in others else None
        return next((v for v in others if v and self._are_equal(value, v, _DUPLICATE_DEPTH)), None)

    def _are_equal(self, one: Value | None, other: Value | None, depth: int) -> bool:
        if one is other or one is None or other is None:
            return one is other
        if one.is_constant and other.is_constant:
            return bool(self.prints.exact(one.data)) and not self.prints.differ(one, other)
        a, b = one.producer, other.producer
        if not (depth and a and b and is_same_op(a, b) and self.prints.has_same_attrs(a, b)):
            return False
        if a.bodies or a.spec.meaning == "random" or len(a.inputs) != len(b.inputs):
            return False
        return a.outputs.index(one) == b.outputs.index(other) and all(
            self._are_equal(*pair, depth - 1) for pair in zip(a.inputs, b.inputs, strict=True)
        )

    def is_twin(self, new: Node, old: Node) -> bool:
        """The same operator, attributes and constants."""
        if not is_same_op(new, old) or len(new.inputs) != len(old.inputs):
            return False
        constants = (
            (a, b)
            for a, b in zip(old.inputs, new.inputs, strict=True)
            if a and b and a.is_constant and b.is_constant
        )
        if any(self.prints.differ(a, b) for a, b in constants):
            return False
        return self.prints.has_same_attrs(old, new) and not self._has_other_weights(new, old)

    def _has_other_weights(self, new: Node, old: Node) -> bool:
        """Whether it reads a converted weight, such as a quantised one, of unknown origin."""
        converted = set(self.new.weights(new)).difference(new.inputs)
        is_unknown = any(weight not in self.cores.weights for weight in converted)
        return is_unknown and set(self.old.weights(old)) <= set(old.inputs)
