"""Chooses which boxes are open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence

from ..outline import SHOWN_WHOLE, WRAPPER_SHARE, Group
from .places import Place
from .scene import MAX_OPEN_BOXES, Scene, too_many_boxes
from .segments import pieces

FIRST_VIEW_BOXES = 40
READABLE_ROWS = 17
"""More would not fit the tallest widget at a readable scale."""
ROOMY_ROWS = 10
"""These fit a widget of middling height."""
SMALL_MODEL_OPS = 30


def open_to_depth(scene: Scene, depth: int | None) -> list[str]:
    """Every box down to `depth`, or to the bottom."""
    if depth is None and scene.ops.of(scene.root) > 10 * MAX_OPEN_BOXES:
        raise too_many_boxes()
    return [frame.id for frame in frames_below(scene.root.children, depth)]


def frames_below(places: Sequence[Place], depth: int | None) -> list[Place]:
    """Those of the boxes that can open, and those within them down to `depth`."""
    opened: list[Place] = []
    row = list(places)
    count = len(row)
    while row and depth != 0:
        frames, row = [place for place in row if place.can_open], []
        for frame in frames:
            opened.append(frame)
            row += frame.children
            if count + len(row) > MAX_OPEN_BOXES:
                raise too_many_boxes()
        count += len(row)
        depth = None if depth is None else depth - 1
    return opened


def first_view(scene: Scene) -> list[str]:
    """Opens wrappers: the boxes that hold most of the model, while the picture stays readable."""
    total = scene.ops.of(scene.root)
    closed = list(scene.root.children)
    opened: list[str] = []
    while candidates := [place for place in closed if place.can_open and _is_inner(place)]:
        largest = max(candidates, key=scene.ops.of)
        is_alone = sum(map(_is_inner, closed)) == 1
        is_wrapper = largest.kind != "repeat" and scene.ops.of(largest) >= WRAPPER_SHARE * total
        if not (is_alone or (is_wrapper and not _has_role(largest))):
            break
        after = [place for place in closed if place is not largest] + largest.children
        too_tall = (
            not is_alone
            and total > SMALL_MODEL_OPS
            and _rows(scene.root, {*opened, largest.id}) > READABLE_ROWS
        )
        if too_tall or len(after) > FIRST_VIEW_BOXES:
            break
        opened.append(largest.id)
        closed = after
    if total <= SHOWN_WHOLE:
        for place in closed:  # Grows as blocks open.
            if _has_role(place) or (place.kind == "repeat" and _has_role(place.children[0])):
                opened.append(place.id)
                closed += place.children
    opened += [place.id for place in scene.way_to_failure[:-1]]
    if (idle := scene.idle.frame) and (scene.model.failure or _has_room(scene, opened, idle)):
        opened.append(idle.key)
    return list(dict.fromkeys(opened))


def _has_room(scene: Scene, opened: Sequence[str], idle: Group) -> bool:
    """Whether a model that works stays readable with its unused layers open beneath it."""
    return _rows(scene.root, set(opened)) + len(idle.children) <= ROOMY_ROWS


def _has_role(place: Place) -> bool:
    """Whether it is a recognised block of several layers."""
    block = place.part.block
    return bool(block and block.inside and block.meaning is None and block.role != "formula")


def _rows(level: Place, expanded: Container[str]) -> int:
    """How many boxes lie on the longest way through a level. A frame counts as one more."""
    sources: defaultdict[Place, list[Place]] = defaultdict(list)
    for piece in pieces(level):
        if piece.source and piece.target and not piece.is_back:
            sources[piece.target].append(piece.source)
    rows: dict[Place, int] = {}
    for place in level.children:
        inner = _rows(place, expanded) if place.can_open and place.id in expanded else 0
        rows[place] = 1 + inner + max((rows.get(source, 0) for source in sources[place]), default=0)
    return max(rows.values(), default=0)


def _is_inner(place: Place) -> bool:
    return any(leaf.kind == "op" for leaf in place.part.leaves)


def still_open(old: Scene, new: Scene, expanded: Sequence[str]) -> list[str]:
    """What stays open after an update, with any new groups around what was open to view.

    What was opened only to show a failure gives way to the first view of the new model.
    """
    if old.model.failure and set(expanded) == set(first_view(old)):
        return first_view(new)
    kept = [place for place in map(new.find, expanded) if place and place.can_open]
    was_shown = {frame.id for frame in old.open_levels(set(expanded))}
    around = [frame for place in kept if place.id in was_shown for frame in place.ancestors()]
    return list(dict.fromkeys(place.id for place in kept + around))
