"""Recognises a transformer layer: attention and a feed-forward part on one residual stream."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...ir import Value
from ..blocks import AttentionAnatomy, Block, Scope
from ..dag import Dag
from .search import Match, Search, carries, is_join, is_light

_LARGEST_SUBLAYER = 24
_MOST_EXTRAS = 40
"""A module with more blocks than this is more than one layer."""


def is_sublayer(block: Block) -> bool:
    return block.role in ("attention", "feed_forward", "mixture")


def _is_cross(block: Block) -> bool:
    return isinstance(block.anatomy, AttentionAnatomy) and bool(block.anatomy.is_cross)


def find_layers(search: Search) -> Iterator[Match | None]:
    """Every transformer layer. The author's module sets its bounds, and else the stream does."""
    items = search.dag.items
    starts = [at for at, b in enumerate(items) if b.role == "attention" and not _is_cross(b)]
    if not starts:
        return
    by_scope: defaultdict[Scope, list[int]] = defaultdict(list)
    for index, block in enumerate(items):
        for depth in range(1, len(block.scope) + 1):
            by_scope[block.scope[:depth]].append(index)
    stream = _stream_of(search)
    for start in starts:
        members = _in_module(search, start, by_scope) or _along_stream(stream, start)
        if members:
            yield search.group(members, "transformer_layer", start, "linear")


def _in_module(search: Search, start: int, by_scope: dict[Scope, list[int]]) -> set[int] | None:
    """All of the innermost module that holds this attention and a feed-forward part."""
    scope = search[start].scope
    for depth in range(len(scope), 0, -1):
        members = by_scope[scope[:depth]]
        if len(members) > _MOST_EXTRAS:
            return None
        blocks = [search[at] for at in members]
        if not any(block.role in ("feed_forward", "mixture") for block in blocks):
            continue
        if sum(block.role == "attention" and not _is_cross(block) for block in blocks) > 1:
            return None
        joins = [at for at in members if is_join(search.dag, at)]
        has_ends = any(block.category == "embedding" or block.resamples for block in blocks)
        return set(members) if joins and not has_ends and _is_convex(search, members) else None
    return None


def _is_convex(search: Search, members: list[int]) -> bool:
    own = set(members)
    return all(r in own or r > members[-1] for at in members for r in search.dag.after[at])


def _stream_of(search: Search) -> Search:
    """The same blocks, where an attention reads only its queries' source, and no mask or memory."""
    dag = search.dag
    before = list(dag.before)
    for index, block in enumerate(dag.items):
        if block.role == "attention" and len(before[index]) > 1:
            asides = ("mask", "position_bias")
            sources = [s for s in before[index] if s < 0 or dag.items[s].role not in asides]
            before[index] = _query_source(search, block, sources)
    return search.over(Dag(dag.items, before))


def _query_source(search: Search, attention: Block, sources: list[int]) -> list[int]:
    """Follows the queries back out of the attention."""
    assert isinstance(attention.anatomy, AttentionAnatomy)
    anatomy, own = attention.anatomy, set(attention.operators())
    first = anatomy.projections.get("query")
    pending: list[Value | None] = list(first.inputs) if first else [anatomy.operands["query"]]
    for value in filter(None, pending):
        value = search.folding.aliases.get(value, value)
        if value.producer in own and value.producer and len(pending) < _MOST_EXTRAS:
            pending += value.producer.inputs
        elif (maker := search.maker(value)) >= 0 and maker in sources:
            return [maker]
    return sources[:1]


def _along_stream(stream: Search, start: int) -> set[int] | None:
    """The sublayers from this attention up to a feed-forward part, each with its sum and norm."""
    members = _sublayer(stream, start)
    while members and not any(stream[at].role in ("feed_forward", "mixture") for at in members):
        last = max(members)
        following = stream.nearest(last, stream.dag.after, is_sublayer, _adjusts, _LARGEST_SUBLAYER)
        if following is None:
            return None
        if stream[following].role == "attention" and not _is_cross(stream[following]):
            return None
        more = _sublayer(stream, following)
        if not more or stream.dag.sources_of(more) != {last}:
            return None
        members |= more
    return members


def _adjusts(block: Block) -> bool:
    return is_light(block) or block.category == "norm"


def _sublayer(stream: Search, index: int) -> set[int] | None:
    """A block with the sum that returns it to the stream, and with its norm before or after."""
    dag = stream.dag
    way = stream.follow(index, _adjusts)
    join = stream.sole_reader(max([index, *way]))
    if join is None or not is_join(dag, join):
        return None

    def belongs(block: Block) -> bool:
        return _adjusts(block) or is_sublayer(block) or block.is_projection

    region = stream.enclose([index, *way, join], belongs, _LARGEST_SUBLAYER)
    # Branches that run in parallel are added to each other first, and then to the stream.
    while region and (total := stream.sole_reader(max(region))) is not None and is_join(dag, total):
        if not (wider := stream.enclose([*region, total], belongs, _LARGEST_SUBLAYER)):
            break
        region = wider
    if not region:
        return None
    if not any(stream[at].category == "norm" for at in region):
        way = stream.follow(max(region), carries)
        norm = stream.follow(max([*region, *way]), lambda block: block.category == "norm", 1)
        region.update([*way, *norm] if norm else ())
    return region | {*stream.follow(max(region), carries)}
