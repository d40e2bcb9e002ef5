"""The headings of attention and of its parts."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ..attention_facts import AttentionFacts
from ..blocks import Side
from .heading import Heading, Topic, known, number, widths

_PROJECTIONS: Mapping[str | None, tuple[str, Side, Topic]] = {
    "query": ("Query", "query", "query"),
    "key": ("Key", "key", "key"),
    "value": ("Value", "value", "value"),
    "query_key": ("Query and key", "query", "query_key_value"),
    "key_value": ("Key and value", "key", "query_key_value"),
    "query_key_value": ("Query, key and value", "query", "query_key_value"),
    "attention_output": ("Output", "output", "attention_output"),
}
PROJECTION_ROLES = frozenset(_PROJECTIONS)


def attention_heading(facts: AttentionFacts) -> Heading:
    is_cross = facts.anatomy.is_cross
    topic: Topic = "attention"
    title, source = "Attention", ""
    if is_cross:
        title, topic = "Cross-attention", "cross_attention"
        source = "Its keys come from another sequence than its queries."
    elif is_cross is not None:
        title, topic = "Self-attention", "self_attention"
        source = "Its queries and keys come from one sequence."
        if facts.is_causal:
            title, topic = "Causal self-attention", "causal_attention"
            source += " A flag or a triangular mask hides the later positions."
    shared = facts.key_value_heads if facts.key_value_heads != facts.heads else None
    notes = known(
        heads_text(facts),
        shared and f"{shared} key-value head{'s' * (shared > 1)}",
        facts.anatomy.is_rotary and "rotary",
        facts.has_position_bias and "relative bias",
        facts.mask and facts.mask.window and f"window {number(facts.mask.window)}",
    )
    return Heading(title, notes, topic, " ".join(known(_core_evidence(facts), source)))


def heads_text(facts: AttentionFacts) -> str:
    """`12 heads of 64`."""
    if not facts.heads:
        return ""
    size = f" of {facts.head_size}" if facts.head_size else ""
    return f"{facts.heads} head{'s' * (facts.heads > 1)}{size}"


def _core_evidence(facts: AttentionFacts) -> str:
    if facts.anatomy.softmax:
        return "A softmax lies between two products of computed tensors."
    return f"{facts.anatomy.mix.op} is a fused attention."


def core_heading(facts: AttentionFacts) -> Heading:
    scale, size = facts.scale, facts.head_size
    if scale is not None and math.isclose(scale, 1, rel_tol=1e-3):
        scores = "Q·Kᵀ"
    elif scale is not None and size and math.isclose(scale, size**-0.5, rel_tol=1e-3):
        scores = f"Q·Kᵀ / √{size}"
    else:
        scores = "scale · Q·Kᵀ"
    sharing = (facts.heads or 0) // facts.key_value_heads if facts.key_value_heads else 0
    notes = known(
        facts.is_causal and "causal mask",
        facts.has_position_bias and "with a relative bias",
        sharing > 1 and f"{sharing} query heads share a key",
    )
    return Heading(f"softmax({scores}) · V", notes, "attention_core", _core_evidence(facts))


def projection_heading(role: str | None, facts: AttentionFacts) -> Heading:
    title, side, topic = _PROJECTIONS[role]
    before, after = facts.features(side)
    sizes = widths(before, after)
    if role in ("query", "key", "value") and before and after and (size := facts.head_size):
        heads = facts.heads if role == "query" else facts.key_value_heads
        sizes = f"{number(before)} → {heads}×{size}" if heads and heads * size == after else sizes
    place = "after the attention" if side == "output" else f"that gives the {title.lower()}"
    return Heading(title, known(sizes), topic, f"It is the projection {place}.")
