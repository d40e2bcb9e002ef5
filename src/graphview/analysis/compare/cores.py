"""Pairs the weights of two graphs, and through them the nodes that read those weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from ...ir import Node, Value, element_count
from .matches import PRODUCTS, does_the_same
from .names import is_serial
from .sides import Fingerprints, Side


class Cores:
    """A new node's cores are the old nodes that it must stand for, as it took their weights.

    A weight that several nodes read makes no core, but it still tells layers apart.
    """

    def __init__(self, old: Side, new: Side, prints: Fingerprints) -> None:
        self._old, self._new, self._prints = old, new, prints
        old_readers, new_readers = _readers(old), _readers(new)
        self.weights = _pair_weights(old_readers, new_readers, prints)
        """The old weight behind each new one."""
        heirs: defaultdict[Node, list[Node]] = defaultdict(list)
        for ours, theirs in self.weights.items():
            (node, *others), (core, *more) = new_readers[ours], old_readers[theirs]
            # A layer that was split into a product and a bias lives on in the product.
            is_bias = core.spec.category in PRODUCTS and node.spec.category == "math"
            if not (others or more or is_bias):
                heirs[core].append(node)
        self.heirs = {
            core: next((node for node in nodes if does_the_same(core, node)), nodes[0])
            for core, nodes in heirs.items()
        }
        self.by_node: dict[Node, list[Node]] = {}
        for core in sorted(self.heirs, key=old.position.__getitem__):
            self.by_node.setdefault(self.heirs[core], []).append(core)

    def is_of_another(self, old: Node, node: Node) -> bool:
        return self.heirs.get(old, node) is not node

    def allow(self, node: Node, region: Iterable[Node]) -> bool:
        """Whether the old nodes read every old weight that the new node has."""
        theirs = {weight for old in region for weight in self._old.weights(old)}
        ours = {self.weights[w] for w in self._new.weights(node) if w in self.weights}
        # Runtimes keep one copy of equal weights. Where their data is missing, that may be so.
        return all(
            any(not self._prints.differ(weight, other) for other in theirs)
            for weight in ours - theirs
        )

    def shares_weights(self, node: Node, old: Node) -> bool:
        theirs = self._old.weights(old)
        return any(self.weights.get(weight) in theirs for weight in self._new.weights(node))


def _pair_weights(
    old: Iterable[Value], new: Iterable[Value], prints: Fingerprints
) -> dict[Value, Value]:
    """By content first, because a name may hold a position that shifts, as `2.weight` does."""
    pairs: dict[Value, Value] = {}
    for key in (lambda value: value.data, lambda value: prints.rearranged(value.data), _plain_name):
        taken = set(pairs.values())
        unpaired = _unique([value for value in new if value not in pairs], key)
        if not unpaired:
            continue
        for label, value in _unique([v for v in old if v not in taken], key).items():
            twin = unpaired.get(label)
            if twin and (key is not _plain_name or _keeps_its_name(value, twin, prints)):
                pairs[twin] = value
    return pairs


def _plain_name(weight: Value) -> str:
    return weight.name.removesuffix("_quantized").removesuffix("_Transposed")


def _keeps_its_name(old: Value, new: Value, prints: Fingerprints) -> bool:
    if old.name == new.name and is_serial(new.name):
        return not prints.differ(old, new)
    counts = {element_count(value.declared.shape) for value in (old, new)}
    return len(counts - {None}) <= 1


def _readers(side: Side) -> dict[Value, list[Node]]:
    readers: defaultdict[Value, list[Node]] = defaultdict(list)
    for node in side.order:
        if node not in side.constant:
            for weight in dict.fromkeys(side.weights(node)):
                readers[weight].append(node)
    return readers


def _unique(values: list[Value], key: Callable[[Value], Hashable]) -> dict[Hashable, Value]:
    found: defaultdict[Hashable, list[Value]] = defaultdict(list)
    for value in values:
        found[key(value)].append(value)
    return {label: own[0] for label, own in found.items() if label is not None and len(own) == 1}
