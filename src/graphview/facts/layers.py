"""Reads the sizes of one transformer layer. What the graph does not show is None."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from ..analysis.dims import itemsize
from ..ir import CallTypes, Meaning, Value
from ..outline import Outline
from ..outline.attention_facts import AttentionFacts
from ..outline.blocks import AttentionAnatomy, Block, FeedForwardAnatomy, MixtureAnatomy
from ..outline.titles.roles import features
from .shares import weights_of

T = TypeVar("T")
Norm = Literal["layer", "rms"]
_NORMS: dict[Meaning | None, Norm] = {"layer_norm": "layer", "rms_norm": "rms"}


@dataclass(frozen=True)
class FeedForward:
    hidden: int | None
    activation: Meaning | None
    is_gated: bool


@dataclass(frozen=True)
class LayerFacts:
    width: int | None
    heads: int | None
    kv_heads: int | None
    head_size: int | None
    causal: bool | None
    window: int | None
    is_rotary: bool
    has_position_bias: bool
    cross_attention: bool | None
    norm: Norm | None
    feed_forward: FeedForward | None
    mixture: MixtureAnatomy | None
    cache_bytes: int | None
    """Of the keys and values of one position."""
    cache_dtype: str | None
    weights: frozenset[Value]


def agreed(values: Iterable[T | None]) -> T | None:
    """The one value that they all have, or None."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def parts_of(block: Block) -> Iterator[Block]:
    """All within a block, short of the insides of its attentions and other sublayers."""
    for member in block.members:
        yield member
        if member.anatomy is None and member.category != "norm":
            yield from parts_of(member)


def self_attention_of(layer: Block) -> AttentionAnatomy | None:
    anatomies = (part.anatomy for part in parts_of(layer))
    return next((a for a in anatomies if isinstance(a, AttentionAnatomy) and not a.is_cross), None)


def read_layer(
    block: Block, own: AttentionAnatomy, outline: Outline, types: CallTypes
) -> LayerFacts:
    """`own` is its self-attention."""
    parts, facts = list(parts_of(block)), AttentionFacts.of(own, types)
    anatomies = [part.anatomy for part in parts]
    others = {a.is_cross for a in anatomies if isinstance(a, AttentionAnatomy) and a is not own}
    dense = [a for a in anatomies if isinstance(a, FeedForwardAnatomy)]
    mixture = next((a for a in anatomies if isinstance(a, MixtureAnatomy)), None)
    width = _width(facts, dense, types)
    dtype = types.of(own.operands["value"]).dtype
    return LayerFacts(
        width=_restored_width(parts, types) or width,
        heads=facts.heads,
        kv_heads=facts.key_value_heads,
        head_size=facts.head_size,
        causal=facts.is_causal,
        window=facts.mask.window if facts.mask else None,
        is_rotary=own.is_rotary,
        has_position_bias=facts.has_position_bias,
        cross_attention=True if True in others else None if None in others else False,
        norm=agreed(_NORMS.get(part.meaning) for part in parts if part.category == "norm"),
        feed_forward=agreed(
            FeedForward(features(each.down, types)[0], each.activation, each.is_gated)
            for each in dense
        ),
        mixture=mixture,
        cache_bytes=_cache_bytes(facts, width, dtype),
        cache_dtype=dtype,
        weights=frozenset(w for node in block.operators() for w in weights_of(node, outline)),
    )


def _width(facts: AttentionFacts, dense: list[FeedForwardAnatomy], types: CallTypes) -> int | None:
    """The length of the vector that its attention and feed-forward part work on."""
    if found := facts.features("output")[1]:
        return found
    if found := agreed(features(each.down, types)[1] for each in dense):
        return found
    # An operator that holds its own projections gives the stream's width as its result.
    shape = types.of(facts.anatomy.mix.outputs[0]).shape or ()
    is_whole = not facts.anatomy.projections and len(shape) == 3
    return shape[-1] if is_whole and isinstance(shape[-1], int) else None


def _restored_width(parts: list[Block], types: CallTypes) -> int | None:
    """What a layer passes on, if it works in a bottleneck and ends in a projection of its own."""
    last = next(part for part in reversed(parts) if part.anatomy or part.is_projection)
    width = None if last.anatomy else features(last.node, types)[1]
    return None if width == 1 else width  # One number for each position is a gate.


def _cache_bytes(facts: AttentionFacts, width: int | None, dtype: str | None) -> int | None:
    """None too where keys are made from a narrower vector, or by another layer."""
    if facts.anatomy.projections.keys() - {"output"} and facts.features("key")[0] != width:
        return None
    heads, size, values = facts.key_value_heads, facts.head_size, facts.value_width
    each = itemsize(dtype)
    return int((heads * size + values) * each) if heads and size and values and each else None
