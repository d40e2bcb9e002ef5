"""Splits would-be groups just enough that grouping invents no cycle."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

from ..dag import Dag

Name = TypeVar("Name", bound=Hashable)


def part_acyclically(flow: Dag[Any], names: Mapping[int, Name]) -> list[tuple[Name, list[int]]]:
    """Gathers the nodes of each name into as few parts as it can, in topological order.

    `names` covers one group's nodes, in ascending order. A name that is left and re-entered
    gives several parts.
    """
    return _Schedule(flow, names).run()


class _Schedule(Generic[Name]):
    """Takes whole names while it can. When stuck, takes what is ready of the earliest name."""

    def __init__(self, flow: Dag[Any], names: Mapping[int, Name]) -> None:
        self._flow = flow
        self._names = names
        self._waiting: dict[int, int] = {}
        self._blocked: Counter[Name] = Counter()
        self._ready: defaultdict[Name, list[int]] = defaultdict(list)
        self._whole: list[int] = []
        self._partial: list[int] = []
        self._taken: set[int] = set()
        for node, name in names.items():
            sources = [names[source] for source in flow.before[node] if source in names]
            self._waiting[node] = len(sources)
            if not sources:
                self._ready[name].append(node)
                self._partial.append(node)
            elif foreign := len(sources) - sources.count(name):
                self._blocked[name] += foreign
        self._whole = sorted(r[0] for name, r in self._ready.items() if not self._blocked[name])

    def run(self) -> list[tuple[Name, list[int]]]:
        parts: list[tuple[Name, list[int]]] = []
        while len(self._taken) < len(self._names):
            node = heapq.heappop(self._whole or self._partial)
            if node not in self._taken:
                parts.append((self._names[node], self._take(self._names[node])))
        return parts

    def _take(self, name: Name) -> list[int]:
        part = self._ready.pop(name)
        for node in part:  # Grows as its own nodes become ready.
            for target in self._flow.after[node]:
                if target not in self._names:
                    continue
                other = self._names[target]
                self._waiting[target] -= 1
                if not self._waiting[target]:
                    if other == name:
                        part.append(target)
                    else:
                        self._ready[other].append(target)
                        heapq.heappush(self._partial, target)
                if other != name:
                    self._blocked[other] -= 1
                    if not self._blocked[other]:
                        heapq.heappush(self._whole, min(self._ready[other]))
        self._taken.update(part)
        return sorted(part)
