"""Decides what the first view's level holds, by dissolving the scopes that only wrap it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..blocks import Block
from ..dag import Dag
from ..patterns import SMALL_MODEL
from ..tree import Group, Leaf, Part
from .items import Item
from .repeats import stem
from .skips import mirrored_skips

WRAPPER_SHARE = 0.6
"""A scope or a call that holds this much of the model would hide it in the first view."""
_PART_SHARE = 0.2
"""A scope that holds this much of the model is one of its main parts."""
_TOWER_SHARE = 0.75
"""A scope with this much in transformer layers is a tower, with little but its ends besides."""
FIRST_VIEW_ROWS = 13
"""With an input and an output, this many fill a laptop's screen."""
TOP_BOXES = 28
SHOWN_WHOLE = 20
"""A model of at most this many operators shows every layer, however tall that is."""


def fits_first_view(level: Dag[Item], rows: int) -> bool:
    if len(level) > TOP_BOXES:
        return False
    depths = level.depths()
    height = max(depths, default=0) + 1
    if height > rows and (skips := mirrored_skips(level, [i.resamples for i in level.items])):
        height = max(depths[skips[-1][0]] + 3, height // 2)  # A U climbs beside its way down.
    return height <= rows


def dag_of(items: list[Item], blocks: Dag[Block]) -> Dag[Item]:
    """Links items as their blocks are linked."""
    home = {held: index for index, item in enumerate(items) for held in item.holds}
    before = []
    for index, item in enumerate(items):
        sources: dict[int, None] = {}
        for held in item.holds:
            for source in blocks.before[held]:
                sources[home.setdefault(source, -1 - len(home))] = None
        sources.pop(index, None)
        before.append(list(sources))
    return Dag(items, before)


def without_wrappers(level: Dag[Item], blocks: Dag[Block], rows: int) -> Dag[Item]:
    """Replaces a scope by its children, where they say more about the model than it does."""
    total = sum(item.size for item in level.items)
    refused: set[Item] = set()
    # Without links, only the scopes tell what belongs together.
    while total > SMALL_MODEL and any(level.before):
        families: defaultdict[str, list[Item]] = defaultdict(list)
        for item in level.items:
            if item.inside and item not in refused:
                families[stem(item.name)].append(item)
        if not families:
            break
        # Numbered siblings are stages of one kind, so they open together or not at all.
        family = max(families.values(), key=lambda items: sum(item.size for item in items))
        size = family[0].size if len(family) == 1 else 0
        # An encoder and a decoder say more than the pieces of either.
        parts = sum(item.is_named and item.size >= _PART_SHARE * total for item in level.items)
        is_wrapper = size >= WRAPPER_SHARE * total and parts <= 1
        is_tower = size >= _PART_SHARE * total and _in_layers(family[0]) >= _TOWER_SHARE * size
        is_a_u = len(level) <= TOP_BOXES and mirrored_skips(
            level, [i.resamples for i in level.items]
        )
        if is_wrapper or is_tower or (not is_a_u and any(map(_is_container, family))):
            # A stage of one block is that block, which stays whole.
            opening = [
                i for i in family if len(family) == 1 or _is_container(i) or not i.module_class
            ]
            opened = dag_of(_spliced(level.items, opening), blocks)
            if is_wrapper or is_tower or fits_first_view(opened, rows):
                _keep_names(opening)
                level = opened
        refused.update(family)
    return level


def _is_container(scope: Item) -> bool:
    """Whether it is mostly stacks, or a sequence whose layers have only numbers for names."""
    children = scope.inside.items if scope.inside else []
    if not 0 < len(children) <= TOP_BOXES:
        return False
    is_sequence = all(_is_numbered(child.part) for child in children)
    stacked = sum(child.size for child in children if child.is_stack or child.is_layer)
    inner = (child for child in children if 2 * child.size >= scope.size)
    return is_sequence or 2 * stacked >= scope.size or any(map(_is_container, inner))


def _is_numbered(part: Part) -> bool:
    """Whether its name is only a position, which an exporter may spell `features.3`."""
    if (part.caption if isinstance(part, Leaf) else part.name).rpartition(".")[2].isdigit():
        return True
    if isinstance(part, Leaf) or not part.is_inferred:
        return False
    is_layers = part.repeat > 1 or (part.block is not None and part.block.role == "layer")
    return is_layers and all(map(_is_numbered, part.children))


def _in_layers(item: Item) -> int:
    """How many of its operators lie in transformer layers."""
    return (
        item.size
        if item.is_layer
        else sum(map(_in_layers, item.inside.items if item.inside else ()))
    )


def _spliced(items: Sequence[Item], opening: Sequence[Item]) -> list[Item]:
    return [
        child
        for item in items
        for child in (item.inside.items if item.inside and item in opening else [item])
    ]


def _keep_names(dissolved: Sequence[Item]) -> None:
    """A child that is only a number takes its scope's name: `features.3`."""
    for scope in dissolved:
        for child in scope.inside.items if scope.inside else ():
            _keep_name(child.part, scope.part.name if isinstance(scope.part, Group) else "")


def _keep_name(part: Part, prefix: str) -> None:
    if isinstance(part, Leaf):
        if part.caption[:1].isdigit():
            part.caption = f"{prefix}.{part.caption}"
    elif part.name[:1].isdigit():
        part.name = f"{prefix}.{part.name}"
    elif part.is_inferred:  # A layer goes by its main operator's name.
        for child in part.children:
            _keep_name(child, prefix)
