"""The outline of one graph: a tree of groups, whose leaves are joined by wires."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain
from typing import Literal

from ..ir import Graph, Node, Value
from .blocks import Block, Scope
from .dag import Dag

LeafKind = Literal["op", "input", "output", "tensor", "idle"]


def part_key(kind: str, name: str) -> str:
    """A key that is free of `>`, which joins the keys of nested calls into a box id."""
    return f"{kind}:{name.replace('%', '%25').replace('>', '%3E')}"


@dataclass(eq=False, slots=True)
class Wire:
    """One value, or one control dependency, on its way from a leaf to its readers."""

    port: str
    value: Value | None
    source: Leaf | None
    """None when it comes from the caller."""
    is_back: bool = False
    readers: list[Leaf] = field(default_factory=list)
    is_returned: bool = False


@dataclass(eq=False, slots=True)
class Leaf:
    """An operator with the nodes folded into it, or a value that has a box of its own."""

    key: str
    kind: LeafKind
    node: Node | None = None
    value: Value | None = None
    folded: tuple[Node, ...] = ()
    caption: str = ""
    """The name of a scope that held this operator alone."""
    block: Block | None = None
    reads: list[Wire] = field(default_factory=list)
    writes: list[Wire] = field(default_factory=list)
    parent: Group | None = None
    start: int = 0
    """Its position among the outline's leaves."""

    @property
    def stop(self) -> int:
        return self.start + 1

    @property
    def leaves(self) -> list[Leaf]:
        return [self]

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.node, *self.folded) if self.node else self.folded


@dataclass(eq=False)
class Numbered:
    """All the leaves of an outline, of which each group has a range."""

    leaves: list[Leaf]

    @cached_property
    def nodes(self) -> tuple[tuple[Node, ...], list[int]]:
        """The leaves' nodes, and where those of each leaf start."""
        own = [leaf.nodes for leaf in self.leaves]
        return tuple(chain.from_iterable(own)), list(accumulate(map(len, own), initial=0))


NO_LEAVES = Numbered([])


@dataclass(eq=False)
class Group:
    """A scope, a stack or an inferred block. Its children are in topological order."""

    key: str
    label: str
    children: list[Part]
    scope: Scope = ()
    repeat: int = 1
    is_range: bool = False
    """Whether it holds some of the members of a long stack."""
    first: int = 0
    """The number of a range's first member."""
    name: str = ""
    """What its author calls it, if anything."""
    token: int = -1
    """Equal for groups of the same structure."""
    is_inferred: bool = False
    is_cache: bool = False
    """Whether it gathers the inputs or the outputs that hold attention's keys and values."""
    block: Block | None = None
    """Set when it was recognised as something."""
    parent: Group | None = None
    start: int = 0
    stop: int = 0
    numbered: Numbered = field(default=NO_LEAVES, repr=False)

    @property
    def leaves(self) -> list[Leaf]:
        return self.numbered.leaves[self.start : self.stop]

    @property
    def nodes(self) -> tuple[Node, ...]:
        nodes, starts = self.numbered.nodes
        return nodes[starts[self.start] : starts[self.stop]]

    def holds(self, leaf: Leaf | None) -> bool:
        return leaf is not None and self.start <= leaf.start < self.stop

    @cached_property
    def reads(self) -> list[Wire]:
        """The wires that enter the group."""
        start, stop = self.start, self.stop
        entering = (
            wire
            for leaf in self.leaves
            for wire in leaf.reads
            if wire.source is None or not start <= wire.source.start < stop
        )
        return list(dict.fromkeys(entering))

    @cached_property
    def writes(self) -> list[Wire]:
        """The wires that leave the group."""
        start, stop = self.start, self.stop
        return [
            wire
            for leaf in self.leaves
            for wire in leaf.writes
            if wire.is_returned
            or (wire.readers and (wire.readers[0].start < start or wire.readers[-1].start >= stop))
        ]


Part = Leaf | Group


def walk(root: Part) -> Iterator[Part]:
    """Every part, each group before its children."""
    pending = [root]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, Group):
            pending += reversed(part.children)


@dataclass(eq=False)
class Outline:
    graph: Graph
    root: Group
    hidden: set[Value]
    """Values without a wire: constants, and what folded nodes compute."""
    returned: dict[Value, Wire]
    """The wire that hands each of a body's outputs to the caller."""
    aliases: dict[Value, Value]
    """For the result of each folded operator that changes nothing, the value that is drawn."""
    order: list[Node]
    """A topological order."""
    blocks: Dag[Block] = field(default_factory=lambda: Dag([], []))
    """The outermost blocks as they were recognised, before any grouping."""

    @cached_property
    def position(self) -> dict[Node, int]:
        """Each node's place in that order."""
        return {node: index for index, node in enumerate(self.order)}

    @cached_property
    def parts(self) -> dict[str, Part]:
        return {part.key: part for part in walk(self.root)}

    def drawn(self, value: Value) -> Value:
        """The value whose wire stands for this one."""
        return self.aliases.get(value, value)

    def operators_of(self, part: Part) -> list[Node]:
        """Those that a part draws, with the folded no-ops between them or in its own scope."""
        drawn = dict.fromkeys(leaf.node for leaf in part.leaves if leaf.node)
        found: list[Node] = []
        for node in drawn:
            for value in node.inputs:
                is_within = value and self.drawn(value).producer in drawn
                while is_within and value in self.aliases and value and value.producer:
                    found.append(value.producer)
                    value = value.producer.inputs[0]
            found.append(node)
        if isinstance(part, Group) and part.scope and not part.is_inferred and part.repeat == 1:
            idle = (node for node in part.nodes if not self.aliases.keys().isdisjoint(node.outputs))
            found += [node for node in idle if node.scope[: len(part.scope)] == part.scope]
        return list(dict.fromkeys(found))

    @cached_property
    def leaf_of(self) -> dict[Node, Leaf]:
        return {node: leaf for leaf in self.root.leaves for node in leaf.nodes}


def number_leaves(root: Group) -> list[Leaf]:
    """Links parents and numbers the leaves, so that every group is a range of them."""
    leaves: list[Leaf] = []
    groups: list[Group] = []
    numbered = Numbered(leaves)
    for part in walk(root):
        part.start = len(leaves)
        if isinstance(part, Leaf):
            leaves.append(part)
            continue
        part.numbered = numbered
        groups.append(part)
        for child in part.children:
            child.parent = part
    for group in reversed(groups):
        group.stop = group.children[-1].stop if group.children else group.start
    return leaves
