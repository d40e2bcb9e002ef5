"""Names the groups that no author named."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from ..ir import Category
from .level import Item
from .repeats import stem

RANK: dict[Category, int] = {category: rank for rank, category in enumerate(get_args(Category))}
RANK["constant"] = len(RANK)
_LONGEST_NAME = 32
_DOMINANT_SHARE = 0.7


def block_name(items: Sequence[Item]) -> tuple[str, str]:
    """A block's label, and the shorter name that the groups around it use for it."""
    if known := _known_block(items):
        return known, known
    largest = max(items, key=lambda item: item.size)
    if not largest.is_plain and largest.size >= _DOMINANT_SHARE * sum(i.size for i in items):
        others = {item.name for item in items if item is not largest}
        if len(others) == 1:
            return " + ".join(dict.fromkeys(item.name for item in items)), largest.name
        return f"{largest.name} + …", largest.name
    named = [item.name for item in items if item.is_named]
    if len(named) > 3:
        return f"{named[0]} … {named[-1]}", named[0]
    ranked = sorted(items, key=lambda item: (item.size * 4 <= largest.size, RANK[item.category]))
    best = list(dict.fromkeys(item.name for item in ranked))
    for count in (3, 2):
        chosen = [name for name in dict.fromkeys(i.name for i in items) if name in best[:count]]
        if len(chosen) > 1 and len(text := " → ".join(chosen)) <= _LONGEST_NAME:
            return text, best[0]
    return f"{best[0]} + …", best[0]


def _known_block(items: Sequence[Item]) -> str:
    categories = Counter(item.category for item in items)
    attentions = sum("attention" in (item.pattern, item.meaning) for item in items)
    if attentions in (1, 2) and categories["norm"] and categories["linear"]:
        return "transformer layer"
    # x·cos + concat(−x₂, x₁)·sin, perhaps with the scale of the scores.
    arithmetic = Counter(item.meaning for item in items if item.category != "layout")
    is_rotation = arithmetic in ({"neg": 1, "mul": 2, "add": 1}, {"neg": 1, "mul": 3, "add": 1})
    if is_rotation and any(item.meaning == "concat" for item in items):
        return "rotary embedding"
    return ""


def stack_name(names: Sequence[str]) -> str:
    """Keeps the numbers that all share: `conv2_block1` and `conv2_block2` give `conv2_block`."""
    if len({stem(name) for name in names}) > 1:
        return f"{names[0]} … {names[-1]}"
    pieces = [re.split(r"([._-]?\d+[a-z]?(?![a-z]))", name) for name in names]
    if len({len(piece) for piece in pieces}) > 1:
        return stem(names[0]) or "block"
    columns = zip(*pieces, strict=True)
    return "".join(map(_common_part, columns)) or "block"


def _common_part(texts: Sequence[str]) -> str:
    """`2a` and `2b` share their number."""
    for options in (set(texts), {text.rstrip("abcdefghijklmnopqrstuvwxyz") for text in texts}):
        if len(options) == 1:
            return options.pop()
    return ""
