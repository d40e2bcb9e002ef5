"""Turns the children of a scope into the blocks and stacks that its author would draw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ..ir import Node
from . import blocks, patterns
from .folding import is_lookup
from .level import Item, Level
from .naming import RANK, block_name, stack_name
from .repeats import family_tokens, find_runs, find_twins
from .signatures import Signatures
from .tree import Group, Leaf, Scope, part_key

TOP_BOXES = 24
LEVEL_BOXES = 32
SMALL_LEVEL = 12
"""A level of at most this many boxes reads well as it is."""
SMALL_MODEL = 20
"""A model of at most this many operators shows them all, however tall that is."""
LONGEST_STACK = 16


class Arranger:
    """Works on the levels of one graph, inner scopes first."""

    def __init__(self, signatures: Signatures) -> None:
        self._token = signatures.token
        self._of_body = signatures.of_body
        self._keys: Counter[str] = Counter()

    def of_leaf(self, leaf: Leaf, node: Node) -> Item:
        spec = node.spec
        if node.bodies:
            bodies = [self._of_body(body) for body in node.bodies.values()]
            token = self._token((node.op.partition(".")[0], *bodies))
            return Item(
                leaf,
                node.title or node.op,
                token,
                1 + sum(size for _, size in bodies),
                spec.category,
            )
        category = "embedding" if spec.meaning == "gather" and is_lookup(node) else spec.category
        return Item(leaf, node.op, self._token(node.op), 1, category, spec.meaning)

    def of_group(self, group: Group, level: Level) -> Item:
        """Fills the group with the level's items."""
        items = level.items
        group.children = [item.part for item in items]
        wiring = sorted(
            (item.token, *sorted([items[s].token for s in sources if s >= 0]))
            for item, sources in zip(items, level.before, strict=True)
        )
        category = group.category or min((item.category for item in items), key=RANK.__getitem__)
        size = sum(item.size for item in items)
        return Item(group, group.label, self._token(tuple(wiring)), size, category)

    def arrange(self, level: Level, scope: Scope, rows: int = 0) -> tuple[Level, str]:
        """The level with its inferred groups, and the pattern that all of it is, if any.

        `rows` limits the height of a level that the first view shows.
        """
        is_top = rows > 0
        if len(level) < 2:
            return level, ""
        stages = [patterns.FORMULAS]
        if len(level) > (SMALL_LEVEL if not scope or is_top else 2 * SMALL_LEVEL):
            stages += [patterns.PAIRS, patterns.ATTENTION, patterns.FEED_FORWARD]
        for finders in stages:
            matches = list(patterns.find(level, finders))
            if matches and len(matches[0][1]) >= len(level) - bool(scope and not is_top) * 2:
                return self._fit(level, scope), matches[0][0]
            level = self._group_matches(level, matches, scope)
        # A transformer layer reads best flat. Elsewhere, residual blocks are the unit.
        attends = any(item.category == "attention" for item in level.items)
        if len(level) > 2 * SMALL_LEVEL and not attends:
            level = self._group_matches(level, patterns.find(level, patterns.RESIDUAL), scope)
        return self._fit(self._stack(level, scope), scope, rows), ""

    def _new_group(self, kind: str, label: str, first: Item, scope: Scope) -> Group:
        """Its key comes from its first operator, so it outlives changes elsewhere."""
        part = first.part
        while isinstance(part, Group):
            part = part.children[0]
        self._keys[kind + part.key] += 1
        count = self._keys[kind + part.key]
        key = part_key(kind if count == 1 else f"{kind}{count}", part.key.partition(":")[2])
        return Group(key, label, [], scope, is_inferred=True)

    def _block(self, inside: Level, scope: Scope, name: str = "") -> Item:
        """Wraps a level that is ready to be shown."""
        label, short = (name, name) if name else block_name(inside.items)
        group = self._new_group("k", label, inside.items[0], scope)
        group.category = patterns.CATEGORIES.get(name)
        item = self.of_group(group, inside)
        item.name, item.pattern = short, name
        item.meaning = "matmul" if name == "linear" else None
        return item

    def _group_matches(
        self, level: Level, matches: Iterable[patterns.Match], scope: Scope
    ) -> Level:
        return level.contract(
            (members, self._block(self._fit(level.select(members), scope), scope, name))
            for name, members in matches
            if len(members) < len(level)
        )

    def _stack(self, level: Level, scope: Scope) -> Level:
        is_crowded = len(level) > SMALL_LEVEL
        if not is_crowded and sum(not item.is_plain for item in level.items) < 2:
            return level
        # Twins that each have their own preparation stack with it as a run, or else last.
        level = self._stack_twins(level, [frozenset(sources) for sources in level.before], scope)
        level = level.in_reading_order()
        # Long runs first, because a pair of anything may be chance.
        for fewest in (3, 2):
            runs = find_runs(level, family_tokens(level), fewest, is_crowded)
            level = level.contract(
                [(range(r.start, r.stop), self._stack_of(level, r.members(), scope)) for r in runs]
            )
        return self._stack_twins(level, level.depths(), scope)

    def _stack_twins(self, level: Level, places: Sequence[Hashable], scope: Scope) -> Level:
        if not (twins := find_twins(level, places)):
            return level
        # Ordered by depth, twins can meet at the last of them without passing a reader.
        depths = level.depths()
        order = sorted(range(len(level)), key=depths.__getitem__)
        position = {old: new for new, old in enumerate(order)}
        level = level.select(order)
        groups = ([position[twin] for twin in group] for group in twins)
        stacks = [(g, self._stack_of(level, [[twin] for twin in g], scope)) for g in groups]
        return level.contract(stacks).in_reading_order()

    def _stack_of(self, level: Level, members: Sequence[Sequence[int]], scope: Scope) -> Item:
        items = [self._member(level, member, scope) for member in members]
        labels = [i.part.label if isinstance(i.part, Group) else i.name for i in items]
        has_lead = any(" + " in label for label in labels)
        name = stack_name([item.name for item in items] if has_lead else labels)
        for index, item in enumerate(items if len(set(labels)) == 1 else ()):
            if isinstance(item.part, Group) and item.part.is_inferred:
                item.part.label = f"{name} {index}"
        stack = self._ranges(items, name, 0, scope)
        assert isinstance(stack.part, Group)
        stack.part.label, stack.part.is_range = f"{name} ×{len(items)}", False
        return stack

    def _member(self, level: Level, indices: Sequence[int], scope: Scope) -> Item:
        if len(indices) == 1:
            return level.items[indices[0]]
        inside = level.select(indices)
        found = patterns.find(inside, patterns.RESIDUAL) if len(inside) < LEVEL_BOXES else ()
        name = next((name for name, members in found if len(members) == len(inside)), "")
        return self._block(self._fit(self._stack(inside, scope), scope), scope, name)

    def _ranges(self, items: Sequence[Item], name: str, first: int, scope: Scope) -> Item:
        """A long stack opens in ranges."""
        count = len(items)
        group = self._new_group("r", f"{name} {first}–{first + count - 1}", items[0], scope)
        group.repeat, group.is_range = count, True
        group.is_inferred = all(isinstance(i.part, Group) and i.part.is_inferred for i in items)
        children = list(items)
        if count > LONGEST_STACK:
            step = 8 if count <= 96 else 10 ** len(str((count - 1) // LONGEST_STACK))
            pieces = [(at, items[at : at + step]) for at in range(0, count, step)]
            children = [
                self._ranges(piece, name, first + at, scope) if len(piece) > 1 else piece[0]
                for at, piece in pieces
            ]
        group.children = [child.part for child in children]
        usual = Counter(item.token for item in items).most_common(1)[0][0]
        size = sum(item.size for item in items)
        short = items[0].name if " → " in name else name
        return Item(group, short, self._token(("stack", usual, count)), size, items[0].category)

    def _fit(self, level: Level, scope: Scope, rows: int = 0) -> Level:
        """Forms ever less meaningful blocks, until the level is no wall of boxes."""
        total = sum(item.size for item in level.items)

        def fits() -> bool:
            if rows and total > SMALL_MODEL:
                return len(level) <= TOP_BOXES and max(level.depths()) < rows
            return len(level) <= LEVEL_BOXES

        def unnamed(found: Iterable[list[int]]) -> Level:
            return self._group_matches(level, (("", members) for members in found), scope)

        if not fits():
            level = self._regroup(level, patterns.RESIDUAL, scope)
        if not fits() or (rows and total > len(level) + SMALL_MODEL):
            level = unnamed(blocks.side_calculations(level))
        if not fits():
            level = unnamed(blocks.layers(level))
        while not fits():
            level = level.in_reading_order()
            before = len(level)
            # Branches side by side need fewer rows than boxes.
            room = min(TOP_BOXES, len(level) - 1 - max(level.depths()) + rows)
            room = max(rows, min(room, before - 1)) if rows else LEVEL_BOXES // 2
            level = unnamed(blocks.segments(level, room))
            if len(level) == before:
                break
        return level

    def _regroup(self, level: Level, finders: Mapping[str, patterns.Finder], scope: Scope) -> Level:
        grouped = self._group_matches(level, patterns.find(level, finders), scope)
        return level if grouped is level else self._stack(grouped, scope)
