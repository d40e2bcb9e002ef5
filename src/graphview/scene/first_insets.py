"""Chooses the insets that a view opens with."""

from __future__ import annotations

from collections.abc import Container, Sequence

from ..outline import SHOWN_WHOLE, Group
from ..outline.blocks import AttentionAnatomy, Role
from ..outline.titles import author_name
from .places import Place
from .scene import Scene
from .segments import pieces
from .stacks import is_layer, members_of

MOST_INSET_BOXES = 16
"""An inset of more boxes is taller or wider than the overview beside it."""
_FEWEST_TELLING_BOXES = 3
_NEARLY_ALL = 0.9
"""An inset with this much in one box needs another, to show that box."""
_MOST_VARIANTS = 2
_SUBLAYERS: tuple[tuple[Role, ...], ...] = (("attention",), ("mixture", "feed_forward"))


def first_insets(scene: Scene, expanded: Container[str]) -> list[str]:
    """What the main stack repeats and, in a transformer, the parts of that layer."""
    if not scene.options.insets or scene.ops.of(scene.root) <= SHOWN_WHOLE:
        return []
    if scene.model.failure:  # The failure is open in place, and is what matters.
        return []
    closed = [place for place, is_open in scene.visible(expanded) if place.can_open and not is_open]
    closed = [place for place in closed if place.part not in scene.idle.of]
    closed.sort(key=lambda place: -scene.ops.of(place))
    if layers := [place for place in closed if _role(_example(place)) == "transformer_layer"]:
        chosen = _of_transformer(layers)
    else:
        chosen = _of_other_model(scene, closed)
        inner = (_example(child) for place in chosen[-1:] for child in place.children)
        if layer := next((each for each in inner if _role(each) == "transformer_layer"), None):
            chosen = [chosen[-1], layer]
    return [place.id for place in chosen]


def insets_after_update(
    before: Scene,
    after: Scene,
    insets: Sequence[str],
    opened: Container[str],
    opening: Container[str],
) -> list[str]:
    """Another model gets insets of its own, unless the user has chosen them.

    `opened` is what is open in the scene before, and `opening` what will be in the one after.
    """
    if after.model is before.model:
        return list(insets)
    kept = [id for id in insets if (place := after.find(id)) and place.can_open]
    if len(kept) == len(insets) > 0 or list(insets) != first_insets(before, opened):
        return kept
    return first_insets(after, opening)


def _role(place: Place) -> Role | None:
    return place.part.block.role if place.part.block else None


def _example(place: Place) -> Place:
    """The box itself, or the first member of a stack that has the usual structure."""
    return max(_by_structure(place), key=len)[0]


def _by_structure(place: Place) -> list[list[Place]]:
    kinds: dict[int, list[Place]] = {}
    for member in members_of(place) if place.kind == "repeat" else [place]:
        token = member.part.token if isinstance(member.part, Group) else 0
        kinds.setdefault(token, []).append(member)
    return list(kinds.values())


def _of_transformer(stacks: Sequence[Place]) -> list[Place]:
    if len(stacks) == 2 and _are_towers(*stacks):
        return sorted(map(_example, stacks), key=lambda place: place.part.start)
    layer = _example(stacks[0])
    parts = (
        next((child for role in roles for child in layer.children if _role(child) == role), None)
        for roles in _SUBLAYERS
    )
    return [layer, *(part for part in parts if part and _suits_an_inset(part))]


def _are_towers(one: Place, other: Place) -> bool:
    """Whether one reads the other by cross-attention, or neither follows the other."""
    blocks = (child.part.block for stack in (one, other) for child in _example(stack).children)
    anatomies = (block.anatomy for block in blocks if block)
    if any(isinstance(each, AttentionAnatomy) and each.is_cross for each in anatomies):
        return True
    first, last = sorted((one, other), key=lambda place: place.part.start)
    reached = {first}
    for piece in pieces(first.parent) if first.parent else ():
        if piece.source in reached and piece.target:
            reached.add(piece.target)
    return last not in reached


def _of_other_model(scene: Scene, closed: Sequence[Place]) -> list[Place]:
    """The longest stack of blocks, else the largest block, else a stack of single layers."""
    stacks = [place for place in closed if place.kind == "repeat" and not is_layer(_example(place))]
    for stack in sorted(stacks, key=lambda place: -len(list(members_of(place)))):
        kinds = _by_structure(stack)
        variants = [kind[0] for kind in kinds] if len(kinds) <= _MOST_VARIANTS else []
        for examples in (variants, [_example(stack)]):
            if examples and all(map(_suits_an_inset, examples)):
                return examples
    for place in closed:
        if _suits_an_inset(place) and not is_layer(place) and place.kind != "repeat":
            inner = [child for child in place.children if child.kind == "repeat"]
            least = _NEARLY_ALL * scene.ops.of(place)
            bulk = [
                child for child in place.children if child.can_open and scene.ops.of(child) >= least
            ]
            if inner or len(place.children) >= _FEWEST_TELLING_BOXES:
                return [place, *_of_other_model(scene, bulk)]
    # A plain U-Net has nothing larger than its pairs of convolutions.
    pairs = [place for place in closed if place.kind == "repeat" and _suits_an_inset(place)]
    return sorted(pairs, key=lambda place: place.part.start)[-2:][:1]


def _suits_an_inset(place: Place) -> bool:
    if place.part.leaves[0].kind in ("input", "output"):
        return False  # Gathered inputs or outputs.
    return 1 < len(place.children) <= MOST_INSET_BOXES and not any(map(_is_a_heap, place.children))


def _is_a_heap(place: Place) -> bool:
    """Whether it is operators that were only gathered to make room."""
    part = place.part
    if place.kind != "group" or part.block or part.leaves[0].kind != "op":
        return False
    return not author_name(part)
