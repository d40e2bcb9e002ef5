"""Lets the reshapes and transposes that no pattern took join the block that they serve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..blocks import Block
from .search import Match, Search, disjoint, is_join, moves

_LAYER_CATEGORIES = ("linear", "conv", "norm", "pool", "embedding", "recurrent", "activation")


def join_reshapes(search: Search) -> Iterator[Match]:
    """Each layer, with the chains of reshapes that lead only to it or come only from it."""
    dag = search.dag
    joining: defaultdict[int, list[int]] = defaultdict(list)
    taken: set[int] = set()
    for index, block in enumerate(dag.items):
        if index in taken or not _is_stray(block) or len(dag.before[index]) != 1:
            continue
        chain = _chain_from(search, index)
        taken.update(chain)
        (source,), reader = dag.before[index], search.sole_reader(chain[-1])
        hosts = [reader] if reader is not None else []
        hosts += [source] if source >= 0 and dag.after[source] == [index] else []
        hosts.sort(key=lambda host: -_shared_depth(search[host], block))
        hosts.sort(key=lambda host: not _is_layer(search[host]))
        for host in hosts:
            can_host = _is_layer(search[host]) or is_join(dag, host)
            if can_host and not search.cuts_a_scope({host, *chain}):
                joining[host] += chain
                break
    for host, chain in joining.items():
        yield _joined(search, host, chain)


def _chain_from(search: Search, first: int) -> list[int]:
    scope = search[first].scope
    return [first, *search.follow(first, lambda block: _is_stray(block) and block.scope == scope)]


def _is_stray(block: Block) -> bool:
    return moves(block) and block.role is None


def _shared_depth(one: Block, other: Block) -> int:
    pairs = enumerate(zip(one.scope, other.scope, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one.scope), len(other.scope)))


def _is_layer(block: Block) -> bool:
    """A larger block cannot take a reshape, because a wrapper around it would hide its parts."""
    is_single = block.meaning is not None and not block.node.bodies
    return is_single and block.category in _LAYER_CATEGORIES


def _joined(search: Search, host: int, chain: list[int]) -> Match:
    block = search[host]
    members, wrapper = search.layer([host, *chain], host)
    if block.role not in (None, "layer", "formula"):
        wrapper.role, wrapper.anatomy = block.role, block.anatomy
    return members, wrapper


def tidy(block: Block, search: Search) -> None:
    """Does the same inside a larger block."""
    if block.inside is not None and any(map(_is_stray, block.members)):
        inner = search.over(block.inside)
        block.inside = inner.dag.contract(disjoint(inner, join_reshapes(inner)))
