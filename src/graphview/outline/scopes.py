"""Groups operators by the scopes that their author gave them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..ir import Value
from .arranging import Arranger
from .flow import Flow
from .homes import Homes
from .level import Item, Level
from .patterns import CATEGORIES
from .signatures import Signatures
from .tree import Group, Leaf, Part, Scope, part_key

WRAPPER_SHARE = 0.6
"""A scope or a call that holds this much of the model is opened in the first view."""


def group_by_scope(
    flow: Flow, leaves: Sequence[Leaf], signatures: Signatures, rows: int
) -> list[Part]:
    """The top level. `leaves` has one entry for each of the flow's nodes.

    `rows` limits its height, if the first view shows it.
    """
    return _Grouping(flow, leaves, signatures).top(rows)


class _Grouping:
    def __init__(self, flow: Flow, leaves: Sequence[Leaf], signatures: Signatures) -> None:
        self._flow = flow
        self._leaves = leaves
        self._homes = Homes(flow)
        self._parts_so_far: Counter[Scope] = Counter()
        self._arranger = Arranger(signatures)

    def top(self, rows: int) -> list[Part]:
        """A scope around everything is no box."""
        members = list(range(len(self._leaves)))
        scope: Scope = ()
        while len(members) > 1:
            pieces = self._homes.pieces(members, len(scope))
            if len(pieces) > 1 or isinstance(name := pieces[0][0], int):
                break
            scope = (*scope, name)
        level, _ = self._level(members, scope, rows)
        return [item.part for item in level.items]

    def _level(self, members: list[int], scope: Scope, rows: int) -> tuple[Level, str]:
        flow = self._flow
        pieces = self._homes.pieces(members, len(scope))
        totals = Counter(name for name, _ in pieces)
        seen: Counter[str] = Counter()
        home: dict[int | Value, int] = {}
        items: list[Item] = []
        before: list[list[int]] = []
        for index, (name, nodes) in enumerate(pieces):
            if isinstance(name, int):
                items.append(self._arranger.of_leaf(self._leaves[name], flow.nodes[name]))
            else:
                seen[name] += 1
                suffix = f" ({seen[name]}/{totals[name]})" if totals[name] > 1 else ""
                is_wrapper = rows and len(nodes) >= WRAPPER_SHARE * len(flow.nodes)
                left = max(rows - len(pieces), rows * 2 // 3, 5) if is_wrapper else 0
                items.append(self._group(nodes, (*scope, name), suffix, left))
            sources: dict[int, None] = {}
            for node in nodes:
                home[node] = index
                origins: list[int | Value] = [*flow.before[node], *flow.entering[node]]
                for source in origins:
                    sources[home.setdefault(source, -1 - len(home))] = None
            sources.pop(index, None)
            before.append(list(sources))
        return self._arranger.arrange(Level(items, before), scope, rows)

    def _group(self, members: list[int], scope: Scope, suffix: str, rows: int) -> Item:
        """A scope with a single child merges with it."""
        level, pattern = self._level(members, scope, rows)
        name = scope[-1]
        if len(level) == 1:
            only = level.items[0].part
            if isinstance(only, Leaf):
                only.caption = f"{name}.{only.caption}" if only.caption else name
            else:
                joint = ": " if only.is_inferred else "."
                only.label = f"{name}{joint}{only.label}"
            level.items[0].name = name
            return level.items[0]
        self._parts_so_far[scope] += 1
        ordinal = self._parts_so_far[scope]
        path = "/".join(piece.replace("/", "//") for piece in scope)
        key = part_key("g" if ordinal == 1 else f"g{ordinal}", path)
        group = Group(key, name + suffix, [], scope, category=CATEGORIES.get(pattern))
        return self._arranger.of_group(group, level)
