"""A DAG in topological order, which recognition and grouping contract step by step."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, compress
from typing import Generic, TypeVar

T = TypeVar("T")


class Dag(Generic[T]):
    """Items in topological order. A negative source stands for something outside."""

    def __init__(self, items: list[T], before: list[list[int]]) -> None:
        self.items = items
        self.before = before
        """Each item's sources, once each, in the order of its arguments."""

    @cached_property
    def after(self) -> list[list[int]]:
        """Each item's readers, in ascending order. Most small DAGs are never asked."""
        after: list[list[int]] = [[] for _ in self.items]
        for index, sources in enumerate(self.before):
            for source in sources:
                if source >= 0:
                    after[source].append(index)
        return after

    def __len__(self) -> int:
        return len(self.items)

    def select(self, members: Sequence[int]) -> Dag[T]:
        """The DAG of those items, in that order."""
        position = dict(zip(members, range(len(members)), strict=True))
        outside = 0
        before = []
        for member in members:
            sources = []
            for source in self.before[member]:
                if source not in position:
                    position[source] = outside = outside - 1
                sources.append(position[source])
            before.append(sources)
        return Dag([self.items[member] for member in members], before)

    def contract(self, blocks: Iterable[tuple[Sequence[int], T]]) -> Dag[T]:
        """Replaces each block of items by one item, which takes the place of its last member.

        That keeps the order topological if nothing before that place reads from the block.
        Otherwise, call `sorted` on the result.
        """
        merged = {members[-1]: (members, item) for members, item in blocks}
        if not merged:
            return self
        items, before, is_kept = self.items.copy(), self.before.copy(), [True] * len(self.items)
        for last, (members, item) in merged.items():
            sources = []
            for member in members:
                sources += self.before[member]
                is_kept[member] = False
            items[last], before[last], is_kept[last] = item, sources, True
        moved = list(accumulate(is_kept, initial=0))
        for last, (members, _) in merged.items():
            for member in members:
                moved[member] = moved[last]
        before = list(compress(before, is_kept))
        for here, sources in enumerate(before):
            if len(sources) == 1 and sources[0] >= 0 and moved[sources[0]] != here:
                before[here] = [moved[sources[0]]]  # Most items, by a quicker way.
                continue
            distinct: dict[int, None] = {}
            for source in sources:
                distinct[source if source < 0 else moved[source]] = None
            distinct.pop(here, None)
            before[here] = list(distinct)
        return Dag(list(compress(items, is_kept)), before)

    def sorted(self) -> Dag[T] | None:
        """In topological order again, changed as little as may be. None if there is a cycle."""
        if all(max(sources, default=-1) < at for at, sources in enumerate(self.before)):
            return self.select(range(len(self)))
        waiting = [sum(source >= 0 for source in sources) for sources in self.before]
        ready = [index for index, count in enumerate(waiting) if not count]
        order = []
        while ready:
            order.append(heapq.heappop(ready))
            for reader in self.after[order[-1]]:
                waiting[reader] -= 1
                if not waiting[reader]:
                    heapq.heappush(ready, reader)
        return self.select(order) if len(order) == len(self) else None

    def sources_of(self, region: Collection[int]) -> set[int]:
        """What the items of a region read from outside it."""
        return {s for member in region for s in self.before[member] if s not in region}

    def depths(self, ignored: Iterable[int] = ()) -> list[int]:
        """The longest path to each item, where the `ignored` ones count as given."""
        given = set(ignored)
        depths: list[int] = []
        for index, sources in enumerate(self.before):
            depth = 0
            if index not in given:
                for source in sources:
                    if source >= 0 and depths[source] >= depth:
                        depth = depths[source] + 1
            depths.append(depth)
        return depths

    def hubs(self) -> list[int]:
        """The items that are read from end to end, as an attention mask is."""
        third = len(self.items) / 3
        return [
            index
            for index, readers in enumerate(self.after)
            if len(readers) > 1 and readers[-1] - readers[0] > third
        ]

    def in_reading_order(self) -> Dag[T]:
        """Reordered with hubs first and each side branch just before its use.

        Repeated blocks then have the same sequence of items, whatever the source's order was.
        """
        hubs = self.hubs()
        depths = self.depths(hubs)
        ends = [index for index, readers in enumerate(self.after) if not readers]
        order: list[int] = []
        seen = [False] * len(self.items)
        stack: list[tuple[int, Iterator[int]]] = [(-1, iter(hubs + ends))]
        while stack:
            for source in stack[-1][1]:
                if source >= 0 and not seen[source]:
                    seen[source] = True
                    sources = self.before[source]
                    if len(sources) > 1:
                        sources = sorted(sources, key=lambda s: -depths[s] if s >= 0 else 0)
                    stack.append((source, iter(sources)))
                    break
            else:
                order.append(stack.pop()[0])
        return self.select(order[:-1])

    def crossings(self) -> list[int]:
        """For each position, how many earlier items are still read there or later."""
        change = [0] * (len(self.items) + 1)
        for index, readers in enumerate(self.after):
            if readers:
                change[index + 1] += 1
                change[readers[-1] + 1] -= 1
        for index in range(1, len(change)):
            change[index] += change[index - 1]
        return change


def private_cone(
    dag: Dag[T],
    last: int,
    allows: Callable[[int], bool],
    ends: Callable[[int], bool],
    limit: int,
    spare: Iterable[int] = (),
) -> set[int]:
    """`last`, `spare` and what feeds them alone. Growth stops after an item that `ends` takes."""
    region = {last, *spare}
    pending = [-source for source in dag.before[last] if source >= 0]
    heapq.heapify(pending)
    while pending and len(region) < limit:
        index = -heapq.heappop(pending)
        if index in region or not allows(index) or not region.issuperset(dag.after[index]):
            continue
        region.add(index)
        for source in () if ends(index) else dag.before[index]:
            if source >= 0:
                heapq.heappush(pending, -source)
    return region
