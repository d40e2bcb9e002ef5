"""Finds the old nodes that a new node must stand for, because it took over their weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable

from ...ir import Node, Value
from .sides import Fingerprints, Side, may_be_equal

_RESHAPED_SHARE = 0.05


def find_cores(old: Side, new: Side, prints: Fingerprints) -> dict[Node, list[Node]]:
    """By name where that holds, else by content. A weight that several nodes read says nothing."""
    old_readers, new_readers = _sole_readers(old), _sole_readers(new)
    pairs: dict[Value, Value] = {}
    for key in (_plain_name, lambda value: prints.rearranged(value.data)):
        taken = set(pairs.values())
        unpaired = _unique([value for value in new_readers if value not in pairs], key)
        if not unpaired:
            continue
        for label, value in _unique([v for v in old_readers if v not in taken], key).items():
            twin = unpaired.get(label)
            if twin and (label != value.name or _keeps_its_name(value, twin, prints)):
                pairs[twin] = value
    cores: defaultdict[Node, list[Node]] = defaultdict(list)
    for twin, value in pairs.items():
        cores[new_readers[twin]].append(old_readers[value])
    return {node: sorted(set(own), key=old.position.__getitem__) for node, own in cores.items()}


def is_serial(name: str) -> bool:
    """Whether a name is a mere number, such as `val_12`, which shifts when a model changes."""
    word = name.rstrip("0123456789")
    return word != name and not any(mark in word for mark in "/.")


def is_renumbered(old: Side, new: Side) -> bool:
    """Whether serial names have shifted: some now belong to tensors of another shape."""
    shared = [
        may_be_equal(old.types.of(namesake)._replace(dtype=None), new.types.of(value))
        for name, value in new.graph.values.items()
        if is_serial(name) and (namesake := old.graph.values.get(name))
    ]
    return shared.count(False) > _RESHAPED_SHARE * len(shared)


def _plain_name(weight: Value) -> str:
    return weight.name.removesuffix("_quantized")


def _keeps_its_name(old: Value, new: Value, prints: Fingerprints) -> bool:
    if is_serial(new.name):
        return not prints.differ(old, new)
    return may_be_equal(old.declared._replace(dtype=None), new.declared)


def _sole_readers(side: Side) -> dict[Value, Node]:
    readers: defaultdict[Value, set[Node]] = defaultdict(set)
    for node in side.order:
        if node not in side.constant:
            for weight in side.weights(node):
                readers[weight].add(node)
    return {weight: nodes.pop() for weight, nodes in readers.items() if len(nodes) == 1}


def _unique(values: list[Value], key: Callable[[Value], Hashable]) -> dict[Hashable, Value]:
    found: defaultdict[Hashable, list[Value]] = defaultdict(list)
    for value in values:
        found[key(value)].append(value)
    return {label: own[0] for label, own in found.items() if label is not None and len(own) == 1}
