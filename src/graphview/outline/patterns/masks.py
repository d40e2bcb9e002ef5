"""Recognises what attention reads besides its sequences: a mask, or a bias for positions."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import Value
from ...ir.settings import Attention
from ..blocks import AttentionAnatomy, Block, Role
from .search import Match, Search, common_scope, is_light, never

_LARGEST_MASK = 200


def find_masks(search: Search) -> Iterator[Match | None]:
    attentions = (at for at, block in enumerate(search.dag.items) if block.role == "attention")
    sources = {source for at in attentions for source in search.dag.before[at] if source >= 0}
    return (_find_mask(search, source) for source in sorted(sources))


def _find_mask(search: Search, last: int) -> Match | None:
    """The operators that prepare a mask or a position bias, ending at `last`."""
    readers = [search[reader] for reader in search.dag.after[last]]
    if not readers or not _prepares(search[last]):
        return None
    uses = {_use_of(search, last, reader) for reader in readers[:2]}
    if len(uses) != 1 or (role := uses.pop()) is None:
        return None
    if not all(isinstance(reader.anatomy, AttentionAnatomy) for reader in readers):
        return None
    region = search.cone(last, _prepares, never, _LARGEST_MASK)
    tables = [at for at in region if search[at].category == "embedding"]
    if role == "mask" and tables:
        role = "position_bias"
    members, block = search.layer(region, max(tables, default=last), role)
    block.meaning, block.category = None, "embedding" if tables else "math"
    if len(readers) > 1:  # Tracing puts it in the first layer that needs it.
        block.scope = common_scope(readers)
    return members, block


def _prepares(block: Block) -> bool:
    return block.is_plain and (is_light(block) or block.category in ("embedding", "reduce"))


def _use_of(search: Search, source: int, attention: Block) -> Role | None:
    """What an attention takes a block's results for, if not for its queries, keys or values."""
    anatomy = attention.anatomy
    if not isinstance(anatomy, AttentionAnatomy):
        return None
    own = set(attention.operators())

    def reaches(values: list[Value]) -> bool:
        seen = set(values)
        for value in values:
            value = search.folding.aliases.get(value, value)
            if search.maker(value) == source:
                return True
            inputs = value.producer.inputs if value.producer in own and value.producer else ()
            values += [v for v in inputs if v and v not in seen]
            seen.update(filter(None, inputs))
        return False

    if reaches(list(anatomy.operands.values())):
        return None
    if anatomy.softmax:
        return "mask" if reaches([v for v in anatomy.softmax.inputs if v]) else None
    fused = search.settings(anatomy.mix, Attention)
    mask = anatomy.mix.input_at(fused.mask) if fused and fused.mask is not None else None
    return "mask" if mask and reaches([mask]) else None
