"""Turns the blocks that repeat in a level into stacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from ..blocks import Scope
from ..dag import Dag
from ..tree import Group
from .gathering import fit
from .items import Item, ItemMaker
from .labels import span_name, stack_name, wrap
from .repeats import family_tokens, find_runs, find_twins
from .skips import mirrored_skips
from .stages import find_stages
from .stretches import WIDEST_ROW

SMALL_LEVEL = 12
"""A level of at most this many boxes reads well as it is."""
LONGEST_STACK = 16
"""A longer stack opens in ranges."""


def stack(maker: ItemMaker, level: Dag[Item], scope: Scope) -> Dag[Item]:
    """The level with a stack for each run of like blocks, and for each set of twins."""
    blocks = (
        i for i in level.items if not i.is_plain or (i.category == "conv" and not maker.is_small)
    )
    if len(level) <= SMALL_LEVEL and len(list(blocks)) < 2:
        return level
    return _Stacker(maker, scope).stack(level)


def _is_stage(item: Item) -> bool:
    """Whether it is a stack, or holds one together with the change of resolution before it."""
    children = item.inside.items if item.inside and item.resamples else []
    is_dense = item.block is not None and item.block.role == "dense_block"
    return item.is_stack or is_dense or any(child.is_stack for child in children)


class _Stacker:
    def __init__(self, maker: ItemMaker, scope: Scope) -> None:
        self._maker = maker
        self._scope = scope
        self._without_stacks: set[tuple[int, ...]] = set()
        """The tokens of members in which nothing repeats. Their like need not be searched."""

    def stack(self, level: Dag[Item]) -> Dag[Item]:
        stages = [
            (own, self._stack_of(level, [[at] for at in own]))
            for own in find_stages(level)
            if not (self._maker.is_small and level.items[own[0]].is_plain)
        ]
        level = level.contract(stages)
        is_crowded = len(level) > SMALL_LEVEL
        level = self._stack_twins(level, [frozenset(sources) for sources in level.before])
        if not any(level.before):  # Without links, nothing follows anything.
            return level
        level = level.in_reading_order()
        # Long runs first, because a pair of anything may be chance.
        for fewest in (3, 2):
            runs = find_runs(level, self._tokens(level), fewest, is_crowded)
            level = level.contract(
                [(range(run.start, run.stop), self._stack_of(level, run.members())) for run in runs]
            )
        # Twins with different sources are left over if no run took them with those sources.
        return self._stack_twins(level, level.depths())

    def _tokens(self, level: Dag[Item]) -> list[int]:
        """The tokens that runs are sought in. Each stage keeps its box while there is room."""
        tokens = family_tokens(level)
        if len(level) <= WIDEST_ROW and any(item.resamples for item in level.items):
            is_a_u = bool(mirrored_skips(level, [item.resamples for item in level.items]))
            has_layers = any(item.is_layer for item in level.items)
            for index, item in enumerate(level.items):
                is_between_layers = has_layers and not item.is_layer
                stands_alone = is_a_u or is_between_layers or not item.is_named
                if _is_stage(item) or (item.resamples and stands_alone):
                    tokens[index] = -1 - index
        return tokens

    def _stack_twins(self, level: Dag[Item], places: Sequence[Hashable]) -> Dag[Item]:
        twins = find_twins(level, places)
        if not twins:
            return level
        stacks = [(own, self._stack_of(level, [[twin] for twin in own])) for own in twins]
        return (level.contract(stacks).sorted() or level).in_reading_order()

    def _stack_of(self, level: Dag[Item], members: Sequence[Sequence[int]]) -> Item:
        items = [self._member(level, member) for member in members]
        labels = [i.part.label if isinstance(i.part, Group) else i.name for i in items]
        uses_short_names = any(item.is_named_after_one for item in items)
        name = stack_name([item.name for item in items] if uses_short_names else labels)
        for index, item in enumerate(items if len(set(labels)) == 1 else ()):
            if isinstance(item.part, Group) and item.part.is_inferred:
                item.part.label = f"{name} {index}"
        stack = self._ranges(items, name, 0)
        assert isinstance(stack.part, Group)
        stack.part.label, stack.part.is_range = f"{name} ×{len(items)}", False
        if all(item.is_named for item in items):
            first, last = items[0].name, items[-1].name
            # The name alone stands for a whole series, which counts from 0 or 1.
            is_whole = first[:1].isalpha() and first.removeprefix(name).strip("._-") in (
                "",
                "0",
                "1",
                "a",
            )
            stack.part.name = name if is_whole else span_name(first, last)
        return stack

    def _member(self, level: Dag[Item], indices: Sequence[int]) -> Item:
        if len(indices) == 1:
            return level.items[indices[0]]
        inside = level.select(indices)
        tokens = tuple(item.token for item in inside.items)
        if tokens not in self._without_stacks:
            stacked = stack(self._maker, inside, self._scope)
            if len(stacked) < len(inside):
                inside = stacked
            else:
                self._without_stacks.add(tokens)
        return wrap(self._maker, fit(self._maker, inside, self._scope), self._scope)

    def _ranges(self, items: Sequence[Item], name: str, first: int) -> Item:
        """A stack of the items, which are numbered from `first`. A long one holds ranges."""
        count, maker = len(items), self._maker
        label = f"{name} {first}–{first + count - 1}"
        group = maker.inferred_group("r", label, items[0], self._scope)
        group.repeat, group.is_range, group.first = count, True, first
        group.is_inferred = all(isinstance(i.part, Group) and i.part.is_inferred for i in items)
        children = list(items)
        if count > LONGEST_STACK:
            step = 8 if count <= 96 else 10 ** len(str((count - 1) // LONGEST_STACK))
            pieces = [(at, items[at : at + step]) for at in range(0, count, step)]
            children = [
                self._ranges(piece, name, first + at) if len(piece) > 1 else piece[0]
                for at, piece in pieces
            ]
        group.children = [child.part for child in children]
        usual = Counter(item.token for item in items).most_common(1)[0][0]
        return Item(
            group,
            items[0].name if items[0].is_named_after_several else name,
            maker.token(("stack", usual, count)),
            sum(item.size for item in items),
            items[0].category,
            any(item.resamples for item in items),
            [held for item in items for held in item.holds],
        )
