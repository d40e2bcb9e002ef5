"""Pairs the nodes that stayed as they were, by what they compute and never by a name alone."""

from __future__ import annotations

from ...ir import Node, Value
from .matches import is_same_op
from .pairing import Pairing
from .sides import Side, may_be_equal

_CONSTANT_DEPTH = 4  # Exporters put a few operators after a constant.


class Anchors:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._old, self._new = pairing.old, pairing.new
        self._matches = pairing.matches

    def find(self) -> None:
        self._match_inputs()
        for node in self._new.order:
            is_open = node not in self._new.constant and not self._pairing.is_matched(node)
            if is_open and (old := self._by_weights(node) or self._by_arguments(node)):
                self._pairing.pair(node, old)
        self.match_backward(is_strict=True)

    def _match_inputs(self) -> None:
        old, new = self._old.graph.inputs, self._new.graph.inputs
        by_name = {value.name: value for value in old}
        pairs = [(value, by_name[value.name]) for value in new if value.name in by_name]
        if len(pairs) < len(new) == len(old):
            pairs = [
                (ours, theirs)
                for ours, theirs in zip(new, old, strict=True)
                if may_be_equal(self._new.types.of(ours), self._old.types.of(theirs))
            ]
        for ours, theirs in pairs:
            self._pairing.link(ours, theirs)
            if ours.producer and theirs.producer:
                self._pairing.pair(ours.producer, theirs.producer)

    def _by_weights(self, node: Node) -> Node | None:
        """The same layer with the same weights, or with trained ones, whatever it now reads."""
        cores = self._pairing.cores
        if not (found := cores.by_node.get(node)):
            return None
        old, *others = found
        if others or old in self._pairing.taken or not is_same_op(node, old):
            return None
        # If it is named after the result of another operator, it may have taken that in.
        if any(not is_same_op(maker, old) for maker in self._namesakes(node)):
            return self._by_arguments(node)
        has_same_weights = [cores.weights.get(w) for w in self._new.weights(node)] == [
            *self._old.weights(old)
        ]
        is_same = has_same_weights and self._pairing.prints.has_same_attrs(old, node)
        return old if is_same and _kinds(self._new, node) == _kinds(self._old, old) else None

    def _by_arguments(self, node: Node) -> Node | None:
        """A twin that reads the same values, and so must give the same results."""
        linked = [self._matches.values.get(value) for value in _variables(self._new, node)]
        sources = [value for value in linked if value]
        if not sources or len(sources) < len(linked):
            return None

        def fits(old: Node) -> bool:
            theirs = _variables(self._old, old)
            is_unordered = node.spec.commutative or bool(node.bodies)
            is_fed = sources == theirs or (is_unordered and set(sources) == set(theirs))
            return is_fed and self._is_unchanged(node, old) and self._pairing.may_pair(node, old)

        if namesake := next(filter(fits, self._namesakes(node)), None):
            return namesake
        readers = self._pairing.readers_of(sources)
        found = [old for old in readers if old.op == node.op and fits(old)]
        return found[0] if len(found) == 1 else None

    def _namesakes(self, node: Node) -> list[Node]:
        values = (self._old.graph.values.get(value.name) for value in node.outputs)
        return [value.producer for value in values if value and value.producer]

    def _is_unchanged(self, new: Node, old: Node, depth: int = _CONSTANT_DEPTH) -> bool:
        """Whether it is a twin, and so is what computes its constants."""
        if not self._pairing.is_twin(new, old) or _kinds(self._new, new) != _kinds(self._old, old):
            return False
        return all(
            self._is_unchanged(ours.producer, theirs.producer, depth - 1)
            for ours, theirs in zip(new.inputs, old.inputs, strict=True)
            if depth and ours and theirs and ours.producer and theirs.producer
            if ours.producer in self._new.constant
        )

    def match_backward(self, *, is_strict: bool) -> None:
        """Pairs what is left by the arguments of paired nodes, from the outputs back."""
        old, new, pairing = self._old, self._new, self._pairing

        def pair_producers(ours: Value | None, theirs: Value | None) -> None:
            node, maker = ours and ours.producer, theirs and theirs.producer
            if not (node and maker and node in new.position) or pairing.is_matched(node):
                return
            if is_strict:
                is_alike = self._is_unchanged(node, maker)
            else:
                is_alike = pairing.is_twin(node, maker) or (
                    is_same_op(node, maker) and not node.inputs
                )
            if is_alike and (
                maker not in pairing.taken and maker in old.constant
                if node in new.constant
                else pairing.may_pair(node, maker)
            ):
                pairing.pair(node, maker)

        if len(old.graph.outputs) == len(new.graph.outputs):
            for ours, theirs in zip(new.graph.outputs, old.graph.outputs, strict=True):
                pair_producers(ours, theirs)
        for node in reversed(new.order):
            original = self._matches.pairs.get(node)
            if original and is_same_op(node, original):
                for given, before in zip(node.inputs, original.inputs, strict=False):
                    pair_producers(given, before)


def _variables(side: Side, node: Node) -> list[Value]:
    """What it reads that depends on the inputs."""
    return [v for v in side.reads[node] if not v.is_constant and v.producer not in side.constant]


def _kinds(side: Side, node: Node) -> list[tuple[bool, bool] | None]:
    """For each input, whether it is a constant and whether it is computed from constants."""
    return [
        (value.is_constant, not value.is_constant and value.producer in side.constant)
        if value
        else None
        for value in node.inputs
    ]
