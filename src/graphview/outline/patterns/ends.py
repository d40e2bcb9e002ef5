"""Recognises how a model begins and ends: its embeddings, and its head or classifier."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import Node
from ...ir.constants import scalar_constant
from ...ir.settings import Contraction, Convolution, Lookup, Pool, Reduction, Slice
from ..blocks import Block, Role
from .layers import activation_of, is_pointwise, table_added_by
from .search import Match, Search, carries, is_light, moves

_MOST_SEGMENTS = 16
"""A table with no more rows tells sentences apart, as BERT's token types do."""


def find_ends(search: Search) -> Iterator[Match | None]:
    """These roles depend on what lies between, so they are found last."""
    items = search.dag.items
    attends = any(block.role in ("attention", "transformer_layer") for block in items)
    is_sequence_model = attends or any(block.category == "recurrent" for block in items)
    lookups = {at: _rows(search, block) for at, block in enumerate(items) if _reads_ids(search, at)}
    vocabulary = _vocabulary(search, list(lookups.values())) if is_sequence_model else 0
    for index, rows in lookups.items():
        if vocabulary and rows == vocabulary and _reaches_a_sequence(search, index):
            yield _with_attendants(search, index, "token_embedding")
    judges_images = sum(block.is_returned for block in items) == 1 and any(
        block.category == "conv" for block in items
    )
    for index, block in enumerate(items):
        if block.meaning == "mean" and block.is_plain and _averages_an_image(search, index):
            yield search.layer([index], index, "global_pool")
        elif attends and block.is_plain and _takes_first_token(search, index):
            yield search.layer([index], index, "first_token")
        elif block.meaning == "conv" and attends and _cuts_patches(search, index):
            yield _with_attendants(search, index, "patch_embedding")
        elif attends and block.is_plain and (role := _fixed_addition(search, index)):
            yield search.layer([index], index, role)
        elif block.is_projection and block.role in (None, "layer") and _is_final(search, index):
            yield _head(search, index, vocabulary, judges_images)


def _vocabulary(search: Search, tables: list[int]) -> int:
    """The rows of the table that the last projection scores, or else of the first and largest.

    A table of positions can be longer than a small vocabulary. Where that is in doubt, this is 0.
    """
    if len(set(tables)) < 2:
        return max(tables, default=0)
    finals = (
        b for at, b in enumerate(search.dag.items) if b.is_projection and _is_final(search, at)
    )
    widths = {found.out_features for b in finals if (found := search.settings(b.node, Contraction))}
    sizeable = [rows for rows in tables if rows > _MOST_SEGMENTS]
    if scored := [rows for rows in sizeable if rows in widths]:
        return max(scored)
    return max(tables) if sizeable[:1] in ([], [max(tables)]) else 0


def _with_attendants(search: Search, index: int, role: Role) -> Match:
    def serves(block: Block) -> bool:
        return moves(block) or (block.meaning == "mul" and block.is_plain)

    members = {index, *search.lead_in(index, moves), *search.follow(index, serves)}
    found = search.layer([index] if search.cuts_a_scope(members) else members, index, role)
    found[1].category = "embedding"
    return found


def _reads_ids(search: Search, index: int) -> bool:
    """Whether it looks rows up by an input of the graph."""
    sources = search.dag.before[index]
    is_lookup = search[index].category == "embedding" and search[index].role is None
    return is_lookup and bool(sources) and all(_is_input(search, s) for s in sources)


def _is_input(search: Search, index: int) -> bool:
    """Whether it is an input of the graph, perhaps with its negative ids wrapped around."""
    if (origin := search.origin(index, moves)) < 0:
        return True
    origins = {search.origin(source, is_light) for source in search.dag.before[origin]}
    return search[origin].meaning == "select" and len(origins) == 1 and origins.pop() < 0


def _rows(search: Search, block: Block) -> int:
    lookup = search.settings(block.node, Lookup)
    table = block.node.input_at(lookup.table) if lookup else None
    shape = search.types.of(table).shape if table else None
    return shape[0] if shape and isinstance(shape[0], int) else 0


def _reaches_a_sequence(search: Search, index: int) -> bool:
    def takes_a_sequence(block: Block) -> bool:
        return block.role in ("attention", "transformer_layer") or block.category == "recurrent"

    def adjusts(block: Block) -> bool:
        return is_light(block) or block.category == "norm" or block.is_projection

    return search.nearest(index, search.dag.after, takes_a_sequence, adjusts, 24) is not None


def _cuts_patches(search: Search, index: int) -> bool:
    """Whether it convolves an input in windows that do not overlap."""
    conv, sources = search.settings(search[index].node, Convolution), search.dag.before[index]
    is_first = len(sources) == 1 and search.origin(sources[0], is_light) < 0
    tiles = conv and conv.kernel and conv.kernel == conv.stride and max(conv.kernel) > 1
    return bool(is_first and tiles)


def _fixed_addition(search: Search, index: int) -> Role | None:
    """A stored token that is put before the patches, or a vector for each position."""
    block = search[index]
    if block.meaning not in ("add", "concat") or len(search.dag.before[index]) != 1:
        return None
    if block.meaning == "add":
        role: Role | None = "position_embedding" if table_added_by(search, block) else None
    else:
        weights = [w.declared.shape or () for w in search.weights(block.node)]
        is_token = len(weights) == 1 and sum(size != 1 for size in weights[0]) == 1
        role = "class_token" if is_token else None
    return role if role and _reaches_a_sequence(search, index) else None


def _averages_an_image(search: Search, index: int) -> bool:
    """Whether it is a mean over just the axes that the nearest convolution slides along."""

    def keeps_axes(block: Block) -> bool:
        return block.category in ("norm", "activation", "pool") or block.meaning in ("add", "mul")

    mean = search.settings(search[index].node, Reduction)
    earlier = search.nearest(
        index, search.dag.before, lambda b: b.category == "conv", keeps_axes, 8
    )
    conv = search.settings(search[earlier].node, Convolution) if earlier is not None else None
    if earlier is None or not (mean and mean.axes and conv and conv.output_axes):
        return False
    is_moved = any(block.meaning in ("transpose", "reshape") for block in search[earlier].members)
    return not is_moved and mean.axes == conv.output_axes.spatial


def _takes_first_token(search: Search, index: int) -> bool:
    """Whether it keeps only the first position of what a transformer layer gives."""
    block = search[index]
    is_cut = block.meaning in ("slice", "gather") and block.category != "embedding"
    if not (is_cut and (source := block.node.input_at(0))):
        return False
    origin = search.origin(search.maker(source), lambda each: each.category == "norm")
    if origin < 0 or search[origin].role != "transformer_layer":
        return False
    return len(search.types.of(source).shape or ()) == 3 and _picks_first_row(search, block.node)


def _picks_first_row(search: Search, node: Node) -> bool:
    if cut := search.settings(node, Slice):
        return cut.spans == ((1, 0, 1, 1),)
    lookup = search.settings(node, Lookup)
    indices = node.input_at(lookup.indices) if lookup and lookup.axis == 1 else None
    return indices is not None and scalar_constant(indices, search.types) == 0


def _is_softmax(block: Block) -> bool:
    return block.meaning in ("softmax", "log_softmax")


def _ending(search: Search, index: int) -> list[int]:
    """A block with the reshapes, capping and softmax after it."""

    def finishes(block: Block) -> bool:
        return carries(block) or _is_softmax(block) or block.meaning in ("mul", "div", "tanh")

    return [index, *search.follow(index, finishes)]


def _is_final(search: Search, index: int) -> bool:
    return any(search[at].is_returned for at in _ending(search, index))


def _head(search: Search, index: int, vocabulary: int, judges_images: bool) -> Match | None:
    block = search[index]
    found = search.settings(block.node, Contraction)
    if not found or not found.out_features or found.out_features < 2:
        return None
    ending = [search[at] for at in _ending(search, index)[1:]]
    activation = activation_of(search, block)
    if found.out_features == vocabulary:
        whole = [at for at in _ending(search, index) if not _is_softmax(search[at])]
        is_capped = any(each.meaning == "tanh" for each in ending)
        return search.layer(whole if is_capped else [index], index, "output_head")
    is_softmax_next = not activation and any(map(_is_softmax, ending))
    has_softmax = activation in ("softmax", "log_softmax") or is_softmax_next
    gives_scores = not activation and all(map(carries, ending))
    if has_softmax or (gives_scores and judges_images and _follows_pooling(search, index)):
        return search.layer([index], index, "classifier")
    return None


def _follows_pooling(search: Search, index: int) -> bool:
    """Whether pooled features or a class token lead to it, through at most a few dense layers."""

    def is_pooled(block: Block) -> bool:
        if block.meaning in ("slice", "gather") and block.is_plain:
            return _takes_first_token(search, search.maker(block.node.outputs[0]))
        return block.meaning == "mean" or search.settings(block.node, Pool) is not None

    def is_dense(block: Block) -> bool:
        return (
            is_light(block)
            or is_pointwise(search, block)
            or block.category in ("activation", "norm")
        )

    return search.nearest(index, search.dag.before, is_pooled, is_dense, 16) is not None
