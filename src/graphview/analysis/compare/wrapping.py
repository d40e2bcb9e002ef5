"""Finds the old nodes that a new model has moved into a function."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable

from ...ir import Graph, Node, Value
from .matches import HEAVY
from .pairing import Pairing

_Work = Counter[tuple[str, str]]
_UNCOUNTED = ("layout", "constant")  # Exporters spell these differently within a function.


class Wrapping:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._by_graph: dict[Graph, _Work] = {}

    def holds(self, call: Node, parts: list[Node], *, is_named: bool) -> bool:
        """Whether the function has the same operators. With a name, the same layers are enough."""
        ours, theirs = self._work([call]), self._work(parts)
        return ours == theirs or (is_named and _layers(ours) == _layers(theirs))

    def end(self, call: Node, sources: list[Value]) -> Value | None:
        """The old value at which as much work has been done on the sources as the call does."""
        old, left, reached = self._pairing.old, self._work([call]), set(sources)
        pending = sorted(old.position[n] for value in sources for n in old.readers.get(value, ()))
        while pending:
            node = old.order[heapq.heappop(pending)]
            is_ready = reached.issuperset(old.data(node)) and reached.isdisjoint(node.outputs)
            work = self._work([node])
            if not (is_ready and node.outputs and work <= left) or node in self._pairing.taken:
                continue
            left -= work
            if not left:
                return node.outputs[0]
            reached.update(node.outputs)
            for reader in (n for value in node.outputs for n in old.readers.get(value, ())):
                heapq.heappush(pending, old.position[reader])
        return None

    def _work(self, nodes: Iterable[Node]) -> _Work:
        """How often each category and operator occurs, with the bodies at each call."""
        work: _Work = Counter()
        for node in nodes:
            if not is_call(node) and node.spec.category not in _UNCOUNTED:
                work[node.spec.category, node.op] += 1
            for body in node.bodies.values():
                if body not in self._by_graph:
                    self._by_graph[body] = Counter()  # Ends the descent into a recursive function.
                    self._by_graph[body] = self._work(body.nodes)
                work += self._by_graph[body]
        return work


def _layers(work: _Work) -> int:
    return sum(count for (category, _), count in work.items() if category in HEAVY)


def is_call(node: Node) -> bool:
    return any(body.kind == "function" for body in node.bodies.values())
