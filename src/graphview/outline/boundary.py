"""Gathers a crowd of inputs or outputs, such as a cache for each layer, into a few boxes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from ..ir import CallTypes, Graph, Value
from .attention_facts import AttentionFacts
from .blocks import AttentionAnatomy, Block
from .tree import Group, Leaf, Part

MOST_LOOSE = 6
MOST_IN_GROUP = 32


def caches_of(graph: Graph, blocks: Iterable[Block], types: CallTypes) -> set[Value]:
    """The values in which attention could take earlier keys and values, or hand them on."""
    if len(graph.outputs) < 3:  # A result, and one layer's keys and values.
        return set()
    near = (each for block in blocks for each in (block, *block.members))
    anatomies = (block.anatomy for block in near if block.role == "attention")
    own = (anatomy for anatomy in anatomies if isinstance(anatomy, AttentionAnatomy))
    return {value for anatomy in own for value in AttentionFacts.of(anatomy, types).cached()}


def gathered(leaves: list[Leaf], caches: Container[Value]) -> list[Part]:
    """The caches in one group, after the others."""
    cached = [leaf for leaf in leaves if leaf.value in caches]
    if len(cached) < 2:
        return _by_name(leaves)
    words = set(map(_first_word, cached))
    cache = _group(cached, words.pop() if len(words) == 1 else "", 0)
    cache.is_cache = True
    return [*_by_name([leaf for leaf in leaves if leaf.value not in caches]), cache]


def _by_name(leaves: list[Leaf]) -> list[Part]:
    """By the first word of their names, and all together if that is not enough."""
    if len(leaves) <= MOST_LOOSE:
        return list(leaves)
    families: defaultdict[str, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        families[_first_word(leaf)].append(leaf)
    parts: list[Part] = []
    for word, family in families.items():
        parts += [_group(family, word, 0)] if len(family) > 2 else family
    return parts if len(parts) <= 8 else [_group(leaves, "", 0)]


def _first_word(leaf: Leaf) -> str:
    return re.split(r"[./:]|_?\d", _name(leaf))[0]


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
