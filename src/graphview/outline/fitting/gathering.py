"""Gathers the boxes of a crowded level into groups, the most meaningful first."""

from __future__ import annotations

from collections.abc import Iterable

from ..blocks import Scope
from ..dag import Dag
from .items import Item, ItemMaker
from .labels import wrap
from .stretches import WIDEST_ROW, glue, segments, side_calculations
from .top import SHOWN_WHOLE, TOP_BOXES, fits_first_view


def fit(maker: ItemMaker, level: Dag[Item], scope: Scope, rows: int = 0) -> Dag[Item]:
    """The level with inferred groups, if it needs any. `rows` limits a first view's height."""
    if not rows and len(level) <= WIDEST_ROW:
        return level
    total = sum(item.size for item in level.items)

    def fits() -> bool:
        if rows and total > SHOWN_WHOLE:
            return fits_first_view(level, rows)
        return len(level) <= WIDEST_ROW

    def grouped(found: Iterable[list[int]]) -> Dag[Item]:
        contracted = level.contract(
            (members, wrap(maker, fit(maker, level.select(members), scope), scope))
            for members in found
            if len(members) < len(level)
        )
        return contracted.sorted() or level

    if not fits() or (rows and total > len(level) + SHOWN_WHOLE):
        level = grouped(side_calculations(level))
    if rows and not fits():
        level = level.in_reading_order()
        level = grouped(glue(level))
    while not fits():
        level = level.in_reading_order()
        before = len(level)
        # Branches side by side need fewer rows than boxes.
        room = min(TOP_BOXES, len(level) - 1 - max(level.depths()) + rows)
        room = max(rows, min(room, before - 1)) if rows else WIDEST_ROW // 2
        level = grouped(segments(level, room))
        if len(level) == before:
            break
    return level
