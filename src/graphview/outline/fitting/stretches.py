"""Cuts a crowded level into blocks where no pattern or repeat says how."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby, pairwise

from ..dag import Dag, private_cone
from .items import Item

WIDEST_ROW = 32
"""The most boxes that a level holds."""
_LARGEST_CONE = 48
_MOST_BLOCKS = 12
_LANDMARK_SHARE = 0.08
_NAME_WEIGHT = 4
"""Hiding a box that its author named costs this many times more."""
_LIGHT = ("math", "layout", "quantize", "reduce", "other")
_FEWEST_MODULES = 3
"""With fewer, the arithmetic may be the model."""
_SHORTEST_GLUE = 5
"""A shorter run may be one formula, and takes little room."""


def _is_light(item: Item) -> bool:
    is_single = item.is_plain or (item.block is not None and item.block.role == "layer")
    return is_single and item.category in _LIGHT


def side_calculations(level: Dag[Item]) -> Iterator[list[int]]:
    """Runs of light operators that end in one result, such as the making of a mask."""
    taken: set[int] = set()

    def allows(index: int) -> bool:
        return index not in taken and _is_light(level.items[index])

    for last in reversed(range(len(level))):
        if allows(last):
            cone = private_cone(level, last, allows, lambda _: False, _LARGEST_CONE)
            # Sums that join real blocks are the architecture, not a side calculation.
            joined = {s for m in cone for s in level.before[m] if s >= 0 and s not in cone}
            if len(cone) > 2 and sum(not _is_light(level.items[s]) for s in joined) < 2:
                taken |= cone
                yield sorted(cone)


def glue(level: Dag[Item]) -> Iterator[list[int]]:
    """Long runs of arithmetic between the author's modules, which should not crowd those out."""

    def is_glue(index: int) -> bool:
        item = level.items[index]
        is_arithmetic = item.category in (*_LIGHT, "activation", "constant")
        return is_arithmetic and not (item.is_named or item.is_stack)

    if sum(item.is_named for item in level.items) >= _FEWEST_MODULES:
        runs = (list(run) for is_run, run in groupby(range(len(level)), is_glue) if is_run)
        pieces = (piece for run in runs for piece in _connected(level, run))
        yield from (piece for piece in pieces if len(piece) >= _SHORTEST_GLUE)


def segments(level: Dag[Item], room: int) -> Iterator[list[int]]:
    """Stretches to group, which leave about `room` boxes. Each is connected, where it can be."""
    stretches = list(_stretches(level, room))
    pieces = [piece for stretch in stretches for piece in _connected(level, stretch)]
    # Operators that only lie side by side have no better grouping, and a wall of them is worse.
    is_too_wide = len(level) - sum(len(piece) - 1 for piece in pieces) > max(room, WIDEST_ROW)
    yield from (piece for piece in (stretches if is_too_wide else pieces) if len(piece) > 1)


def _connected(level: Dag[Item], stretch: list[int]) -> Iterator[list[int]]:
    """The connected pieces of a stretch."""
    left = set(stretch)
    for first in stretch:
        piece = [first] if first in left else []
        left.discard(first)
        for index in piece:
            linked = left.intersection([*level.before[index], *level.after[index]])
            left -= linked
            piece += linked
        if piece:
            yield sorted(piece)


def _stretches(level: Dag[Item], room: int) -> Iterator[list[int]]:
    """About `room` stretches of the level. Large items stand alone, as landmarks."""
    if len(level) <= 3 * room:
        yield from (stretch for stretch in _merge_smallest(level, room) if len(stretch) > 1)
        return
    total = sum(item.size for item in level.items)
    large = sorted(range(len(level)), key=lambda index: -level.items[index].size)[: room // 3]
    landmarks = {i for i in large if level.items[i].size >= max(_LANDMARK_SHARE * total, 4)}
    named = {index for index, item in enumerate(level.items) if item.is_named and item.size > 3}
    if len(named | landmarks) <= room // 2:
        landmarks |= named
    rest = len(level) - len(landmarks)
    count = min(room - len(landmarks), _MOST_BLOCKS, max(3, math.ceil(rest / 6)))
    crossings = level.crossings()
    for is_landmark, group in groupby(range(len(level)), landmarks.__contains__):
        stretch = list(group)
        if not is_landmark and len(stretch) > 1:
            pieces = max(1, round(count * len(stretch) / rest))
            cuts = _cuts(level, crossings, stretch[0], stretch[-1] + 1, pieces)
            yield from (list(range(low, high)) for low, high in pairwise(cuts) if high - low > 1)


def _merge_smallest(level: Dag[Item], room: int) -> list[list[int]]:
    """Joins neighbours that are small and tightly linked, and leaves the rest as they are."""
    crossings = level.crossings()
    stretches = [[index] for index in range(len(level))]
    sizes = [item.size * (_NAME_WEIGHT if item.is_named else 1) for item in level.items]

    def cost(at: int) -> float:
        left, right = stretches[at], stretches[at + 1]
        is_linked = any(left[0] <= source <= left[-1] for i in right for source in level.before[i])
        return (sizes[at] + sizes[at + 1]) * (1 if is_linked else 4) / (crossings[right[0]] or 1)

    costs = list(map(cost, range(len(stretches) - 1)))
    while len(stretches) > min(room, len(level) - 1):
        at = costs.index(min(costs))
        stretches[at] += stretches.pop(at + 1)
        sizes[at] += sizes.pop(at + 1)
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = cost(near)
    return stretches


def _cuts(level: Dag[Item], crossings: list[int], low: int, high: int, pieces: int) -> list[int]:
    """Near even steps, each where the fewest tensors cross and a layer begins."""
    step = (high - low) / pieces
    cuts = [low]
    for piece in range(1, pieces):
        ideal = low + piece * step
        window = range(max(cuts[-1] + 1, math.ceil(ideal - step / 2)), int(ideal + step / 2) + 1)

        def flaws(cut: int, ideal: float = ideal) -> tuple[int, bool, float]:
            follower = level.items[cut]
            is_midway = follower.is_plain and follower.category not in ("conv", "linear")
            return crossings[cut], is_midway, abs(cut - ideal)

        if options := [cut for cut in window if cut < high]:
            cuts.append(min(options, key=flaws))
    return [*cuts, high]
