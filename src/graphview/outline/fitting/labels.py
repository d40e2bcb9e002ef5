"""The `label` of a group that no author named. What is drawn is its title, from `titles`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from string import digits

from ..blocks import Block, Scope
from ..dag import Dag
from .items import RANK, Item, ItemMaker
from .repeats import stem

_LONGEST_NAME = 32
_DOMINANT_SHARE = 0.7
"""A member with this share of a group's operators is what the group is about."""
_FORMULAS: Mapping[str | None, str] = {
    "layer_norm": "layer norm",
    "rms_norm": "RMS norm",
    "batch_norm": "batch norm",
    "gelu": "GELU",
    "silu": "SiLU",
    "mish": "Mish",
    "hard_swish": "hard swish",
    "hard_sigmoid": "hard sigmoid",
    None: "normalisation",
}
_ROLES: Mapping[str | None, str] = {
    "round_trip": "quantise and back",
    "rotary": "rotary embedding",
    "feed_forward": "feed-forward",
    "mixture": "mixture of experts",
    "residual": "residual block",
    "bottleneck": "residual block",
    "inverted_residual": "inverted residual block",
    "inception": "inception module",
    "lstm_cell": "LSTM cell",
    "gru_cell": "GRU cell",
}


def wrap(maker: ItemMaker, inside: Dag[Item], scope: Scope, block: Block | None = None) -> Item:
    """An inferred group of those items, labelled by its role or else by its main members."""
    group = maker.inferred_group("k", "", inside.items[0], scope)
    group.block = block
    item = maker.of_group(group, inside)
    if known := block and _role_label(block):
        group.label = item.name = known
    else:
        group.label = _name_after_members(item, inside.items)
    return item


def _role_label(block: Block) -> str:
    if block.role == "formula":
        return _FORMULAS[block.meaning]
    if block.role == "layer":
        is_linear = block.is_projection and all(m.category in _LINEAR for m in block.members)
        return "linear" if is_linear else ""
    return _ROLES.get(block.role) or (block.role or "").replace("_", " ")


_LINEAR = ("linear", "math", "layout")


def _name_after_members(group: Item, items: Sequence[Item]) -> str:
    """Returns the group's label, and gives it its short name."""
    largest = max(items, key=lambda item: item.size)
    if not largest.is_plain and largest.size >= _DOMINANT_SHARE * group.size:
        group.name, group.is_named_after_one = largest.name, True
        if len({item.name for item in items if item is not largest}) == 1:
            return " + ".join(dict.fromkeys(item.name for item in items))
        return f"{largest.name} + …"
    named = [item.name for item in items if item.is_named]
    if len(named) > 3:
        group.name = named[0]
        return f"{named[0]} … {named[-1]}"
    ranked = sorted(items, key=lambda item: (item.size * 4 <= largest.size, RANK[item.category]))
    best = list(dict.fromkeys(item.name for item in ranked))
    group.name = best[0]
    for count in (3, 2):
        chosen = [name for name in dict.fromkeys(i.name for i in items) if name in best[:count]]
        if len(chosen) > 1 and len(text := " → ".join(chosen)) <= _LONGEST_NAME:
            group.is_named_after_several = True
            return text
    group.is_named_after_one = True
    return f"{best[0]} + …"


def stack_name(names: Sequence[str]) -> str:
    """What the names share: `conv2_block1` and `conv2_block2` give `conv2_block`."""
    if len({stem(name) for name in names}) > 1:
        return f"{names[0]} … {names[-1]}"
    pieces = [re.split(r"([._@-]?\d+[a-z]?(?![a-z]))", name) for name in names]
    if len({len(piece) for piece in pieces}) > 1:
        return stem(names[0]) or "block"
    columns = zip(*pieces, strict=True)
    return "".join(map(_common_part, columns)) or "block"


def span_name(first: str, last: str) -> str:
    """`features.4` and `features.8` give `features.4–8`."""
    first, last = (name.partition("@")[0] for name in (first, last))  # Later calls of one module.
    scope, dot, _ = first.rpartition(".")
    is_numbered = (series := first.rstrip(digits)) == last.rstrip(digits)
    return (
        first
        if first == last
        else f"{first}–{last.removeprefix(series if is_numbered else scope + dot)}"
    )


def _common_part(texts: Sequence[str]) -> str:
    """The text that all have, if need be without a last letter: `2a` and `2b` give `2`."""
    for options in (set(texts), {text.rstrip("abcdefghijklmnopqrstuvwxyz") for text in texts}):
        if len(options) == 1:
            return options.pop()
    return ""
