"""Tells the names that still mean what they meant from those that an export has renumbered."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ...ir import COPIES, Node, Value
from .sides import Side, may_be_equal

_COUNTERS = re.compile(r"[_.]?\d+")
_MOVED_SHARE = 0.05  # An optimiser moves a name now and then, and a counter moves all that follow.


class Names:
    """Names that differ only in their numbers, such as `relu` and `relu_1`, shift together."""

    def __init__(self, old: Side, new: Side, known: Mapping[Value, Value]) -> None:
        """`known` has the old value behind each new one that was matched without its name."""
        self._old = old
        self._nodes = {node.name: node for node in old.order if node.name}
        seen: Counter[str] = Counter()
        moved: Counter[str] = Counter()
        for name, has_moved in _evidence(old, new, known):
            seen[stem := _stem(name)] += 1
            moved[stem] += has_moved
        self._shifted = {stem for stem in seen if moved[stem] > _MOVED_SHARE * seen[stem]}

    def value(self, new: Value) -> Value | None:
        """The old value of the same name, if that name can be trusted."""
        old = self._old.graph.values.get(new.name)
        return None if old is None or self._is_shifted(new.name) else old

    def behind_node(self, new: Node) -> Value | None:
        """The old value that a new node is named after, as `sum_nchwc` is after `sum`."""
        name, _, suffix = new.name.rpartition("_")
        is_trusted = suffix.isalpha() and not self._is_shifted(name)
        return self._old.graph.values.get(name) if is_trusted else None

    def node(self, new: Node) -> Node | None:
        names = [new.name, *(value.name for value in new.outputs)]
        is_doubtful = is_serial(new.name) or any(map(self._is_shifted, names))
        return None if is_doubtful else self._nodes.get(new.name)

    def _is_shifted(self, name: str) -> bool:
        return bool(self._shifted) and _stem(name) in self._shifted


def is_serial(name: str) -> bool:
    """Whether a name is a mere number, such as `val_12`, which shifts when a model changes."""
    word = name.rstrip("0123456789")
    return word != name and not any(mark in word for mark in "/.")


def _stem(name: str) -> str:
    return _COUNTERS.sub("", name)


def _evidence(old: Side, new: Side, known: Mapping[Value, Value]) -> Iterator[tuple[str, bool]]:
    """Yields names, each with whether it has passed to another value."""
    for name, value in new.graph.values.items():
        if value.is_constant or value.producer in new.constant:
            continue
        namesake, original = old.graph.values.get(name), known.get(value)
        if original is None:
            if namesake and is_serial(name):
                shape = old.types.of(namesake)._replace(dtype=None)
                yield name, not may_be_equal(shape, new.types.of(value))
        elif original.name == name:
            yield name, False
        else:
            maker = namesake.producer if namesake else None
            is_anothers = maker is not None and maker.spec.meaning not in COPIES
            is_passed_on = original.name in new.graph.values and _stem(original.name) == _stem(name)
            if is_anothers or is_passed_on:
                yield name, True
