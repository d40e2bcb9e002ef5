"""Gathers a crowd of inputs or outputs, such as a cache for each layer, into a few boxes."""

from __future__ import annotations

import re
from collections import defaultdict

from .tree import Group, Leaf, Part

MOST_LOOSE = 6
MOST_IN_GROUP = 32


def gathered(leaves: list[Leaf]) -> list[Part]:
    """By the first word of their names, and all together if that is not enough."""
    if len(leaves) <= MOST_LOOSE:
        return list(leaves)
    families: defaultdict[str, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        families[re.split(r"[./:]|_?\d", _name(leaf))[0]].append(leaf)
    parts: list[Part] = []
    for word, family in families.items():
        parts += [_group(family, word, 0)] if len(family) > 2 else family
    return parts if len(parts) <= 8 else [_group(leaves, "", 0)]


def _name(leaf: Leaf) -> str:
    return leaf.value.name if leaf.value else ""


def _group(leaves: list[Leaf], word: str, depth: int) -> Group:
    first = leaves[0]
    children: list[Part] = list(leaves)
    if len(leaves) > MOST_IN_GROUP:
        step = max(MOST_IN_GROUP // 2, -(-len(leaves) // MOST_IN_GROUP))
        starts = range(0, len(leaves), step)
        children = [_group(leaves[start : start + step], "", depth + 1) for start in starts]
    label = f"{_name(first)} … {_name(leaves[-1])}" if depth else word or f"{first.kind}s"
    return Group(f"e{depth}{first.key}", label, children, is_inferred=True)
