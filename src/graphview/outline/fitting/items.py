"""The boxes of one level while it is being arranged, and how they are wrapped in groups."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import get_args

from ...ir import Category, Graph, Node
from ..blocks import Block, Scope
from ..dag import Dag
from ..tree import Group, Leaf, Part, part_key
from .signatures import Signatures

_CONTAINERS = re.compile(r"Sequential|Module(List|Dict)?|Functional|Model|Layer|OptimizedModule")
"""The classes that every framework has for holding layers. They say nothing about these."""
RANK: dict[Category, int] = {category: rank for rank, category in enumerate(get_args(Category))}
"""How much a category says about a group that holds it. Lower says more."""
RANK["constant"] = len(RANK)


def telling_class(graph: Graph, scope: Scope) -> str:
    """The class of the module behind a scope, unless it is a mere container."""
    found = graph.scope_classes.get(scope, "")
    return "" if _CONTAINERS.fullmatch(found) else found


def kind_of(node: Node) -> Hashable:
    """Equal for operators that may stand for each other. A stored tensor goes by name and type."""
    return (node.title, node.outputs[0].declared) if node.is_stored_tensor else node.op


@dataclass(eq=False, slots=True)
class Item:
    """A leaf or a group, with what its neighbours need to know about it."""

    part: Part
    name: str
    """The short name that the groups around it use for it."""
    token: int
    """Equal for items of the same structure."""
    size: int
    """How many operators it draws."""
    category: Category
    resamples: bool = False
    holds: list[int] = field(default_factory=list)
    """Its blocks, as positions among those that the scopes are grouping."""
    inside: Dag[Item] | None = None
    """A scope's children before they were made to fit."""
    is_named_after_one: bool = False
    """Whether it is an inferred group that is labelled as its largest member and some more."""
    is_named_after_several: bool = False
    module_class: str = ""

    @property
    def block(self) -> Block | None:
        return self.part.block

    @property
    def is_plain(self) -> bool:
        """Whether it is one operator that does not open."""
        part = self.part
        return isinstance(part, Leaf) and not (part.node and part.node.bodies)

    @property
    def is_named(self) -> bool:
        return isinstance(self.part, Group) and not self.part.is_inferred

    @property
    def is_stack(self) -> bool:
        return isinstance(self.part, Group) and self.part.repeat > 1

    @property
    def is_layer(self) -> bool:
        """Whether it is a transformer layer, or a stack of them."""
        part = self.part
        while isinstance(part, Group) and part.repeat > 1:
            part = part.children[0]
        return part.block is not None and part.block.role == "transformer_layer"


class ItemMaker:
    """Makes the items of one graph, with keys that are unique in it."""

    def __init__(self, signatures: Signatures, *, is_small: bool) -> None:
        self.is_small = is_small
        """Whether the graph has so few operators that each layer should show."""
        self.token = signatures.token
        self._of_body = signatures.of_body
        self._keys: Counter[str] = Counter()

    def of_leaf(self, leaf: Leaf, block: Block) -> Item:
        node, leaf.block = block.node, block
        if not node.bodies:
            return Item(
                leaf, node.op, self.token(kind_of(node)), 1, block.category, block.resamples
            )
        bodies = [self._of_body(body) for body in node.bodies.values()]
        token = self.token((node.op.partition(".")[0], *bodies))
        size = 1 + sum(size for _, size in bodies)
        return Item(leaf, node.title or node.op, token, size, block.category)

    def of_group(self, group: Group, inside: Dag[Item]) -> Item:
        """Fills the group with those items."""
        items = inside.items
        group.children = [item.part for item in items]
        group.token = self._token_of(
            inside, is_layer=bool(group.block and group.block.role == "layer")
        )
        categories = (item.category for item in items)
        return Item(
            group,
            group.label,
            group.token,
            sum(item.size for item in items),
            group.block.category if group.block else min(categories, key=RANK.__getitem__),
            any(item.resamples for item in items),
            [held for item in items for held in item.holds],
        )

    def _token_of(self, inside: Dag[Item], *, is_layer: bool) -> int:
        """An operator that only took in some reshapes is still like its siblings."""
        items = inside.items
        if is_layer and len(work := [item for item in items if item.category != "layout"]) == 1:
            return work[0].token
        wiring = sorted(
            (item.token, *sorted([items[s].token for s in sources if s >= 0]))
            for item, sources in zip(items, inside.before, strict=True)
        )
        return self.token(tuple(wiring))

    def inferred_group(self, kind: str, label: str, first: Item, scope: Scope) -> Group:
        """An empty group. Its key comes from its first operator, to outlive changes elsewhere."""
        part = first.part
        while isinstance(part, Group):
            part = part.children[0]
        key = self._key(kind, part.key.partition(":")[2])
        return Group(key, label, [], scope, is_inferred=True)

    def scope_key(self, scope: Scope) -> str:
        return self._key("g", "/".join(piece.replace("/", "//") for piece in scope))

    def _key(self, kind: str, name: str) -> str:
        self._keys[f"{kind}:{name}"] += 1
        count = self._keys[f"{kind}:{name}"]
        return part_key(kind if count == 1 else f"{kind}{count}", name)
