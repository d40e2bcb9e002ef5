"""The children of one group as a small DAG, which grouping contracts step by step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..ir import Category, Meaning
from .tree import Group, Leaf, Part


@dataclass(eq=False, slots=True)
class Item:
    """A leaf or a group, with what its neighbours need to know about it."""

    part: Part
    name: str
    token: int
    """Equal for items of the same structure."""
    size: int
    """How many operators it draws."""
    category: Category
    meaning: Meaning | None = None
    pattern: str = ""
    """The name of the pattern that it was recognised as."""

    @property
    def is_plain(self) -> bool:
        """Whether it is one operator that does not open."""
        part = self.part
        return isinstance(part, Leaf) and not (part.node and part.node.bodies)

    @property
    def is_named(self) -> bool:
        return isinstance(self.part, Group) and not self.part.is_inferred


class Level:
    """Items in topological order. A negative source stands for something outside the level."""

    __slots__ = ("after", "before", "items")

    def __init__(self, items: list[Item], before: list[list[int]]) -> None:
        self.items = items
        self.before = before
        """Each item's sources, once each, in the order of its arguments."""
        self.after: list[list[int]] = [[] for _ in items]
        for index, sources in enumerate(before):
            for source in sources:
                if source >= 0:
                    self.after[source].append(index)

    def __len__(self) -> int:
        return len(self.items)

    def select(self, members: Sequence[int]) -> Level:
        """A level of those items, in that order."""
        position = {member: index for index, member in enumerate(members)}
        outside: dict[int, int] = {}
        before = [
            [
                position[s] if s in position else outside.setdefault(s, -1 - len(outside))
                for s in self.before[member]
            ]
            for member in members
        ]
        return Level([self.items[member] for member in members], before)

    def contract(self, blocks: Iterable[tuple[Sequence[int], Item]]) -> Level:
        """Replaces each block of items by one item, which takes the place of its last member.

        That keeps the order topological if nothing before that place reads from the block.
        """
        merged = {members[-1]: (members, item) for members, item in blocks}
        if not merged:
            return self
        inner = {member for members, _ in merged.values() for member in members}
        moved = [0] * len(self.items)
        items: list[Item] = []
        before: list[list[int]] = []
        for index, item in enumerate(self.items):
            if index in merged:
                members, item = merged[index]
                sources = [s for member in members for s in self.before[member]]
            elif index in inner:
                continue
            else:
                members, sources = (index,), self.before[index]
            here = len(items)
            for member in members:
                moved[member] = here
            distinct = dict.fromkeys([s if s < 0 else moved[s] for s in sources])
            distinct.pop(here, None)
            items.append(item)
            before.append(list(distinct))
        return Level(items, before)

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
        """The items that are read all along the level, as an attention mask is."""
        third = len(self.items) / 3
        return [
            index
            for index, readers in enumerate(self.after)
            if len(readers) > 1 and readers[-1] - readers[0] > third
        ]

    def in_reading_order(self) -> Level:
        """Hubs first, then each side branch just before its use. Repeats then lie side by side."""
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
