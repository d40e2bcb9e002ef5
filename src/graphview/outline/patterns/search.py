"""The graph as patterns see it, and the ways to grow a region in it.

Every search has a limit on its size, so that recognition stays linear in the graph.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ...ir import CallTypes, Category, Meaning, Node, Value
from ...ir.describing import settings_of
from ...ir.settings import Contraction, Settings
from ..blocks import Block, Role, Scope
from ..dag import Dag, private_cone
from ..folding import Folding

Test = Callable[[Block], bool]
Match = tuple[list[int], Block]
"""Positions in ascending order, and the block that replaces them."""
_Settings = TypeVar("_Settings")

LONGEST_DETOUR = 12
"""The most reshapes, casts and scalings that an exporter puts between two layers."""
_MOVES = frozenset({"reshape", "transpose", "cast", "identity", "broadcast"})


def moves(block: Block) -> bool:
    """Whether it only changes the shape, the order or the type of a tensor."""
    return block.meaning in _MOVES and block.is_plain


def carries(block: Block) -> bool:
    """Whether it passes a tensor on with much the same content. Patterns see through these."""
    return moves(block) or block.category == "quantize" or block.meaning in ("dropout", "detach")


def is_light(block: Block) -> bool:
    """Whether it is arithmetic or bookkeeping, rather than a layer."""
    is_simple = block.is_plain and block.category in ("math", "layout", "constant", "other")
    return is_simple or block.category == "quantize"


def is_join(dag: Dag[Block], index: int) -> bool:
    """Whether it adds two paths, perhaps within a fused norm."""
    block = dag.items[index]
    return len(dag.before[index]) > 1 and (block.meaning == "add" or block.category == "norm")


@dataclass
class Search:
    """One stage of recognition: the blocks so far, and what is known of their values."""

    dag: Dag[Block]
    types: CallTypes
    folding: Folding
    described: dict[Node, Settings | None]
    """The settings that have been read so far. Every stage shares them."""

    def over(self, dag: Dag[Block]) -> Search:
        """The same search over other blocks."""
        return Search(dag, self.types, self.folding, self.described)

    def __getitem__(self, index: int) -> Block:
        return self.dag.items[index]

    def settings(self, node: Node, kind: type[_Settings]) -> _Settings | None:
        if node not in self.described:
            self.described[node] = settings_of(node, self.types)
        found = self.described[node]
        return found if isinstance(found, kind) else None

    def factors(self, product: Node) -> list[Value]:
        """The two tensors that it multiplies. Most have no other input, and need no settings."""
        if len(product.inputs) == 2:
            return list(filter(None, product.inputs))
        found = self.settings(product, Contraction)
        sides = (found.left, found.right) if found else ()
        return [value for side in sides if (value := product.input_at(side.input))]

    def maker(self, value: Value | None) -> int:
        """The position of the block that computes a value. Negative if none here does."""
        producer = self.folding.aliases.get(value, value).producer if value else None
        return self._positions.get(producer, -1) if producer else -1

    @cached_property
    def _positions(self) -> dict[Node, int]:
        items = self.dag.items
        larger = {
            n: at for at, block in enumerate(items) if block.inside for n in block.operators()
        }
        return {block.node: at for at, block in enumerate(items)} | larger

    def weights(self, node: Node) -> Iterator[Value]:
        """The weights that an operator reads, directly or through folded preparation."""
        pending = [value for value in node.inputs if value and value in self.folding.hidden]
        for value in pending:
            if len(pending) > 4 * LONGEST_DETOUR:
                continue
            if value.role == "weight":
                yield value
            elif value.producer and value.producer.spec.meaning not in ("shape", "fill"):
                pending += filter(None, value.producer.inputs[:1])

    def sole_reader(self, index: int) -> int | None:
        readers = self.dag.after[index]
        return readers[0] if len(readers) == 1 else None

    def follow(self, start: int, allows: Test, most: int = LONGEST_DETOUR) -> list[int]:
        """The chain after `start` of blocks that read nothing else, and share it with nobody."""
        chain: list[int] = []
        while len(chain) < most and (reader := self.sole_reader(start)) is not None:
            if len(self.dag.before[reader]) != 1 or not allows(self[reader]):
                break
            chain.append(start := reader)
        return chain

    def lead_in(self, end: int, allows: Test, most: int = LONGEST_DETOUR) -> list[int]:
        """The same kind of chain before `end`, nearest first."""
        chain: list[int] = []
        while len(chain) < most and len(self.dag.before[end]) == 1:
            (end,) = self.dag.before[end]
            if end < 0 or len(self.dag.after[end]) != 1 or not allows(self[end]):
                break
            if len(self.dag.before[end]) != 1:
                break
            chain.append(end)
        return chain

    def origin(self, index: int, through: Test = carries) -> int:
        """The first block at or before `index` that does more than pass one tensor on."""
        for _ in range(LONGEST_DETOUR):
            if index < 0 or len(self.dag.before[index]) != 1 or not through(self[index]):
                break
            (index,) = self.dag.before[index]
        return index

    def nearest(
        self, start: int, steps: Sequence[Sequence[int]], wanted: Test, through: Test, limit: int
    ) -> int | None:
        """The nearest wanted block along `steps`, which is the DAG's `before` or `after`."""
        queue, seen = [start], {start}
        for index in queue:
            for other in steps[index][:limit]:
                if other < 0 or other in seen:
                    continue
                if wanted(self[other]):
                    return other
                if through(self[other]) and len(seen) < limit:
                    seen.add(other)
                    queue.append(other)
        return None

    def enclose(self, seeds: Iterable[int], allows: Test, limit: int) -> set[int] | None:
        """The least region around the seeds that reads one tensor and is read only at its end."""
        region, before, after = set(seeds), self.dag.before, self.dag.after
        last = max(region)
        sources = self.dag.sources_of(region)
        readers: set[int] = set()
        inner = list(region - {last})
        while len(region) <= limit:
            for member in inner:
                if len(after[member]) > limit:
                    return None
                readers.update(after[member])
            readers -= region
            if len(sources) <= 1 and not readers:
                return region
            joining = max(sources) if len(sources) > 1 else min(readers)
            if joining < 0 or not allows(self[joining]):
                return None
            region.add(joining)
            sources = sources.union(before[joining]) - region
            inner, last = [min(joining, last)], max(joining, last)
        return None

    def cone(
        self, last: int, allows: Test, ends: Test, limit: int, spare: Iterable[int] = ()
    ) -> set[int]:
        """`last`, and the allowed blocks that feed nothing else, as far back as those that end."""
        items = self.dag.items
        return private_cone(
            self.dag, last, lambda at: allows(items[at]), lambda at: ends(items[at]), limit, spare
        )

    def cuts_a_scope(self, members: Collection[int]) -> bool:
        """Whether grouping them would take some of an author's module and leave the rest."""
        depth = len(common_scope(self[member] for member in members)) + 1
        for member in members:
            if len(scope := self[member].scope) < depth:
                continue
            for other in (*self.dag.before[member], *self.dag.after[member][:LONGEST_DETOUR]):
                is_left_out = other >= 0 and other not in members
                if is_left_out and self[other].scope[:depth] == scope[:depth]:
                    return True
        return False

    def group(
        self,
        members: Iterable[int],
        role: Role | None,
        main: int,
        category: Category | None = None,
        meaning: Meaning | None = None,
    ) -> Match:
        """Makes a block of those members, described by the operator of `main`."""
        ordered = sorted(members)
        block = compound(self.dag.select(ordered), role, self[main])
        block.category, block.meaning = category or block.category, meaning
        return ordered, block

    def layer(self, members: Iterable[int], main: int, role: Role = "layer") -> Match:
        """Makes a block that patterns take for `main`. One member alone just gets the role."""
        ordered, own = sorted(members), self[main]
        if len(ordered) == 1:
            return ordered, own if role == "layer" else replace_role(own, role)
        _, block = self.group(ordered, role, main, meaning=own.meaning)
        block.is_projection = own.is_projection
        return ordered, block

    def with_parts(self, members: Iterable[int], parts: Iterable[Match]) -> Dag[Block]:
        """The DAG of the members with each part contracted, unless that would make a cycle."""
        position = {member: at for at, member in enumerate(sorted(members))}
        whole = self.dag.select(list(position))
        moved = [([position[member] for member in part], block) for part, block in parts]
        return whole.contract(moved).sorted() or whole


def never(_: Block) -> bool:
    return False


def compound(inside: Dag[Block], role: Role | None, main: Block) -> Block:
    """A block of several, with the operator and category of its main member."""
    members = inside.items
    return Block(
        main.node,
        main.category,
        None,
        common_scope(members),
        role,
        inside,
        sum(member.size for member in members),
        any(member.is_returned for member in members),
        resamples=any(member.resamples for member in members),
    )


def replace_role(block: Block, role: Role) -> Block:
    """A copy, because a match may still be refused."""
    return replace(block, role=role)


def common_scope(blocks: Iterable[Block]) -> Scope:
    """The innermost scope around the blocks. Exporters leave some without any, so those abstain."""
    scopes = {block.scope for block in blocks if block.scope}
    if len(scopes) < 2:
        return next(iter(scopes), ())
    first, last = min(scopes), max(scopes)
    pairs = enumerate(zip(first, last, strict=False))
    return first[: next((at for at, (a, b) in pairs if a != b), len(first))]


def disjoint(search: Search, matches: Iterable[Match | None]) -> Iterator[Match]:
    """The matches that overlap no earlier one, and that can be grouped without making a cycle."""
    taken: set[int] = set()
    for match in filter(None, matches):
        members, own = match[0], set(match[0])
        readers = (r for member in members[:-1] for r in search.dag.after[member])
        if taken.isdisjoint(own) and all(r in own or r > members[-1] for r in readers):
            taken |= own
            yield match
