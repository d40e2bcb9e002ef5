"""The settings of ONNX's Attention and of ONNX Runtime's fused kinds of attention."""

from __future__ import annotations

from dataclasses import replace

from ...ir.settings import Attention, Projection
from ..common.arguments import Arguments, divided
from ..common.layers import attention_of_heads, default_scale

_MASKS = ("attn_mask", "mask_index", "key_padding_mask", "attention_bias")


def attention(a: Arguments) -> Attention:
    if a.find("weights", "weight"):
        found = _with_projections(a)
    elif not a.value(2):
        found = _packed(a)
    elif a.rank() == 4:
        found = attention_of_heads(a, 0, 1, 2)
    else:
        found = _with_joined_heads(a)
    is_causal = a.flag("causal", True) if a.op == "GroupQueryAttention" else a.flag("is_causal")
    # ONNX Runtime's window includes the query's own position, and ONNX's does not.
    window = max(a.attrs.get("local_window_size", 0), a.attrs.get("left_window_size", -1) + 1)
    return replace(
        found,
        scale=a.number("scale") or default_scale(found.head_size),
        is_causal=is_causal or a.flag("unidirectional"),
        mask=a.find(*_MASKS),
        window=window or None,
        is_rotary=bool(a.flag("do_rotary")),
        past=a.find("past_key", "past"),
    )


def _heads(a: Arguments) -> tuple[int | None, int | None]:
    heads = a.integer("num_heads") or a.integer("q_num_heads")
    return heads, a.integer("kv_num_heads") or heads


def _with_projections(a: Arguments) -> Attention:
    """One input, and one weight for its query, key and value."""
    heads, _ = _heads(a)
    widths = a.integers("qkv_hidden_sizes") or (divided(a.size(1, -1), 3),) * 3
    sizes = divided(widths[0], heads), divided(widths[2], heads)
    projection = Projection(1, ("query", "key", "value"))
    return Attention(0, 0, 0, 1, heads, heads, *sizes, None, projections=(projection,))


def _packed(a: Arguments) -> Attention:
    """The values lie in the key's input, and without one, both lie in the query's."""
    heads, shared = _heads(a)
    key = a.given(1) or 0
    if a.op == "GroupQueryAttention" or a.rank(key) == 3:
        size = divided(a.size(0, -1), heads and shared and heads + 2 * shared)
    else:  # [batch, positions, heads, 2 or 3, head size]
        size = a.size(key, -1)
    return Attention(0, key, key, 1, heads, shared, size, size, None)


def _with_joined_heads(a: Arguments) -> Attention:
    """The query is [batch, positions, width]. Keys and values may have their heads apart."""
    heads, shared = _heads(a)
    rank = a.rank(1)
    value_size = a.size(2, -1) if a.rank(2) == 4 else divided(a.size(2, -1), shared)
    size = divided(a.size(0, -1), heads)
    return Attention(0, 1, 2, rank - 2 if rank else -2, heads, shared, size, value_size, None)
