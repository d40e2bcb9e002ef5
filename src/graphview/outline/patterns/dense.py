"""Recognises a dense block, where every layer reads the results of all those before it."""

from __future__ import annotations

from collections.abc import Iterator

from ..blocks import Block
from .search import Match, Search, carries, compound

_FEWEST_LAYERS = 3
"""Two concatenations in a row are also how other blocks end."""


def find_dense_blocks(search: Search) -> Iterator[Match]:
    """Each run of concatenations that grow by the result of one chain of layers."""
    steps = {
        index: step
        for index, block in enumerate(search.dag.items)
        if block.meaning == "concat" and (step := _growth(search, index))
    }
    following = {previous: concat for concat, (previous, _) in steps.items()}
    for first, (previous, _) in steps.items():
        run = [] if previous in steps else [first]
        while run and run[-1] in following:
            run.append(following[run[-1]])
        if len(run) >= _FEWEST_LAYERS:
            yield _block(search, run, [steps[concat][1] for concat in run])


def _in_layer(block: Block) -> bool:
    return carries(block) or block.meaning == "conv" or block.category in ("norm", "activation")


def _growth(search: Search, concat: int) -> tuple[int, list[int]] | None:
    """The tensor that a concatenation extends, and the chain that computes the new part from it."""
    before = search.dag.before
    if len(before[concat]) < 2 or (new := max(before[concat])) < 0 or not _in_layer(search[new]):
        return None
    old = set(before[concat]) - {new}
    chain = [*search.lead_in(new, lambda b: _in_layer(b) or b.meaning == "concat")[::-1], new]
    if len(before[chain[0]]) != 1 or not any(search[at].meaning == "conv" for at in chain):
        return None
    (previous,) = before[chain[0]]
    is_rejoined = previous >= 0 and search[previous].meaning == "concat"
    extends = old == {previous} or (is_rejoined and old == set(before[previous]))
    return (previous, chain) if extends else None


def _block(search: Search, concats: list[int], chains: list[list[int]]) -> Match:
    """A layer ends in its concatenation if the next one extends that, and else begins with it."""
    if concats[0] in search.dag.before[concats[1]]:
        layers = [[*chain, concat] for chain, concat in zip(chains, concats, strict=True)]
    else:
        layers = [chains[0], *([c, *chain] for c, chain in zip(concats, chains[1:], strict=False))]
    parts = [
        search.group(layer, "dense_layer", max(at for at in layer if search[at].meaning == "conv"))
        for layer in layers
    ]
    members = sorted({*concats, *(at for chain in chains for at in chain)})
    return members, compound(search.with_parts(members, parts), "dense_block", parts[0][1])
