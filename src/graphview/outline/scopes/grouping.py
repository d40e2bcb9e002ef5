"""Builds the tree of groups from the recognised blocks and the author's scopes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ...ir import Node
from ..blocks import AttentionAnatomy, Block, Scope
from ..dag import Dag
from ..fitting.gathering import fit
from ..fitting.items import Item, ItemMaker, telling_class
from ..fitting.labels import wrap
from ..fitting.signatures import Signatures
from ..fitting.stacking import stack
from ..fitting.top import SHOWN_WHOLE, dag_of, without_wrappers
from ..tree import Group, Leaf, Part
from .mending import ScopeMender

_REPEATING = ("experts", "dense_block")
"""These hold stacks. The other blocks are drawn flat, whatever modules lie between their parts."""
_LAYERS = ("linear", "conv", "norm", "activation", "embedding")


def group_by_scope(
    blocks: Dag[Block], leaves: Mapping[Node, Leaf], signatures: Signatures, rows: int
) -> list[Part]:
    """The top level of a graph. `rows` limits its height, if the first view shows it."""
    maker = ItemMaker(signatures, is_small=len(leaves) <= SHOWN_WHOLE)
    grouping = _Grouping(blocks, leaves, maker)
    scope = grouping.around_everything()
    level = grouping.level(list(range(len(blocks))), scope)
    if rows:
        level = without_wrappers(level, blocks, rows)
    return [item.part for item in fit(maker, level, scope, rows).items]


class _Grouping:
    """Groups the outermost blocks of a graph, or the members of one block."""

    def __init__(self, blocks: Dag[Block], leaves: Mapping[Node, Leaf], maker: ItemMaker) -> None:
        self._blocks = blocks
        self._leaves = leaves
        self._maker = maker
        self._mender = ScopeMender(blocks)

    def around_everything(self) -> Scope:
        """The scope that holds all the blocks, which gets no box."""
        members = list(range(len(self._blocks)))
        scope: Scope = ()
        while members and sum(self._blocks.items[member].size for member in members[:2]) > 1:
            pieces = self._mender.pieces(members, len(scope))
            if len(pieces) > 1 or isinstance(name := pieces[0][0], int):
                break
            scope = (*scope, name)
        return scope

    def level(self, members: list[int], scope: Scope) -> Dag[Item]:
        """The children of a scope, with those that repeat in stacks."""
        pieces = self._mender.pieces(members, len(scope))
        totals = Counter(name for name, _ in pieces)
        seen: Counter[str] = Counter()
        items: list[Item] = []
        for name, own in pieces:
            if isinstance(name, int):
                items.append(_item_of(self._blocks.items[name], self._leaves, self._maker))
                items[-1].holds = [name]
            else:
                seen[name] += 1
                suffix = f" ({seen[name]}/{totals[name]})" if totals[name] > 1 else ""
                items.append(self.scope(own, (*scope, name), suffix))
        return stack(self._maker, dag_of(items, self._blocks), scope)

    def scope(self, members: list[int], scope: Scope, suffix: str = "") -> Item:
        """The box of a scope."""
        level = self.level(members, scope)
        if len(level) == 1:
            return _name_after(level.items[0], scope, scope[-1], suffix, self._maker)
        group = Group(self._maker.scope_key(scope), scope[-1] + suffix, [], scope, name=scope[-1])
        item = self._maker.of_group(group, fit(self._maker, level, scope))
        item.inside = level
        item.module_class = telling_class(self._blocks.items[members[0]].node.graph, scope)
        return item


def _item_of(block: Block, leaves: Mapping[Node, Leaf], maker: ItemMaker) -> Item:
    if block.inside is None:
        return maker.of_leaf(leaves[block.node], block)
    has_copies = isinstance(block.anatomy, AttentionAnatomy) and block.anatomy.copies > 1
    if block.role in _REPEATING or has_copies:
        members = list(range(len(block.inside)))
        inside = _Grouping(block.inside, leaves, maker).level(members, block.scope)
    else:
        inside = Dag([_item_of(m, leaves, maker) for m in block.members], block.inside.before)
        _name_members(block, inside.items, maker)
        if block.role == "transformer_layer":
            grouping = _Grouping(block.inside, leaves, maker)
            modules = _own_formulas(block.inside, block.scope)
            inside = inside.contract((own, grouping.scope(own, at)) for at, own in modules)
    return wrap(maker, fit(maker, inside, block.scope), block.scope, block)


def _own_formulas(inside: Dag[Block], around: Scope) -> Iterator[tuple[Scope, list[int]]]:
    """The modules that are a function of one tensor and have no role, such as a new norm."""
    members: defaultdict[Scope, list[int]] = defaultdict(list)
    for index, block in enumerate(inside.items):
        members[block.scope].append(index)
    for scope, own in members.items():
        if len(own) < 2 or len(scope) <= len(around) or len(inside.sources_of(own)) != 1:
            continue
        is_innermost = not any(other[: len(scope)] == scope for other in members if other != scope)
        is_closed = all(reader in own for at in own[:-1] for reader in inside.after[at])
        if is_innermost and is_closed and all(inside.items[at].role is None for at in own):
            yield scope, own


def _name_members(block: Block, items: list[Item], maker: ItemMaker) -> None:
    """Names each member after the scopes that hold it and none of the others."""
    depth = len(block.scope)
    if all(len(member.scope) <= depth for member in block.members):
        return
    sharing = Counter(
        member.scope[:end]
        for member in block.members
        for end in range(depth + 1, len(member.scope) + 1)
    )
    for member, item in zip(block.members, items, strict=True):
        scope = member.scope
        own = [scope[at] for at in range(depth, len(scope)) if sharing[scope[: at + 1]] == 1]
        if own:
            _name_after(item, scope, ".".join(own), "", maker)
        elif isinstance(item.part, Leaf) and len(scope) > depth and item.category in _LAYERS:
            item.part.caption = scope[-1]


def _name_after(item: Item, scope: Scope, name: str, suffix: str, maker: ItemMaker) -> Item:
    """Merges a scope with the only child that it has."""
    part = item.part
    if isinstance(part, Leaf):
        part.caption = _joined(name, part.caption)
    elif part.is_inferred and part.block:
        part.key, part.label, part.is_inferred = maker.scope_key(scope), name + suffix, False
        part.scope, part.name = scope, name
    else:
        part.label = f"{name}{': ' if part.is_inferred else '.'}{part.label}"
        part.name = _joined(name, part.name) if part.name[:1].isalpha() else name
    item.name = name
    return item


def _joined(outer: str, inner: str) -> str:
    """TorchScript's exporter repeats a sequence's name in its members': `stage/stage.0`."""
    if not inner or f"{inner}.".startswith(f"{outer}."):
        return inner or outer
    return f"{outer}.{inner}"
