"""Lets the reshapes and transposes that no pattern took join the block that they serve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..blocks import Block
from ..dag import Dag
from .search import Match, Search, disjoint, moves

_LAYER_CATEGORIES = ("linear", "conv", "norm", "pool", "embedding", "recurrent", "activation")
_LAYER, _JOIN, _LARGER_BLOCK, _OPERATOR = range(4)
"""The kinds of host, the most fitting first."""


def join_reshapes(search: Search) -> Iterator[Match]:
    """Each layer or join, with the reshapes of its module that only it reads or feeds."""
    return _join(search, is_strict=True)


def join_last_reshapes(search: Search) -> Iterator[Match]:
    """The same for what is left, where any block may take a reshape from another module."""
    return _join(search, is_strict=False)


def _join(search: Search, *, is_strict: bool) -> Iterator[Match]:
    dag = search.dag
    joining: defaultdict[int, list[int]] = defaultdict(list)
    taken: set[int] = set()
    for index, block in enumerate(dag.items):
        if not _is_stray(block) or index in taken or len(dag.before[index]) != 1:
            continue
        chain = _chain_from(search, index, is_strict)
        taken.update(chain)
        for kind, host in _hosts(search, chain):
            if not is_strict or (kind <= _JOIN and not search.cuts_a_scope({host, *chain})):
                joining[host] += chain
                break
    for host, chain in joining.items():
        is_extended = _kind(search, host) == _LARGER_BLOCK
        members, block = (_extended if is_extended else _wrapped)(search, host, chain)
        block.scope = block.scope if is_strict else search[host].scope
        yield members, block


def _chain_from(search: Search, first: int, is_strict: bool) -> list[int]:
    def continues(block: Block) -> bool:
        return _is_stray(block) and (not is_strict or block.scope == search[first].scope)

    return [first, *search.follow(first, continues)]


def _is_stray(block: Block) -> bool:
    return moves(block) and block.role is None


def _hosts(search: Search, chain: list[int]) -> list[tuple[int, int]]:
    """The neighbours that could take a chain, each after its kind, and the best first."""
    dag, first = search.dag, search[chain[0]]
    (source,), reader = dag.before[chain[0]], search.sole_reader(chain[-1])
    hosts = [reader] if reader is not None else []
    hosts += [source] if source >= 0 and dag.after[source] == chain[:1] else []
    kinds = {host: _kind(search, host) for host in hosts}
    if reader is not None and kinds[reader] == _LARGER_BLOCK:
        # At the start of a block a reshape may have several readers, and stay in view there.
        hosts = hosts[::-1] if len(dag.before[reader]) == 1 else hosts[1:]
    hosts = [host for host in hosts if not (_is_stray(search[host]) or search[host].node.bodies)]
    hosts.sort(
        key=lambda h: (kinds[h], kinds[h] != _LARGER_BLOCK and -_shared_depth(search[h], first))
    )
    return [(kinds[host], host) for host in hosts]


def _kind(search: Search, index: int) -> int:
    block = search[index]
    if block.meaning is not None and block.category in _LAYER_CATEGORIES:
        return _LAYER
    if block.meaning in ("add", "mul", "concat") and len(search.dag.before[index]) > 1:
        return _JOIN
    return _LARGER_BLOCK if block.inside and block.meaning is None else _OPERATOR


def _shared_depth(one: Block, other: Block) -> int:
    pairs = enumerate(zip(one.scope, other.scope, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one.scope), len(other.scope)))


def _wrapped(search: Search, host: int, chain: list[int]) -> Match:
    block = search[host]
    members, wrapper = search.layer([host, *chain], host)
    if block.role not in (None, "layer", "formula"):
        wrapper.role, wrapper.anatomy = block.role, block.anatomy
    return members, wrapper


def _extended(search: Search, host: int, chain: list[int]) -> Match:
    """Puts the reshapes inside a block, because a wrapper around it would hide its parts."""
    block = search[host]
    assert block.inside is not None
    first = [search[at] for at in chain if at < host]
    last = [search[at] for at in chain if at > host]
    shift = len(first)
    before = [[at - 1] for at in range(shift)]
    before += [[s + shift if s >= 0 or shift else s for s in own] for own in block.inside.before]
    before += [[len(before) + at - 1] for at in range(len(last))]
    longer = replace(
        block,
        inside=Dag([*first, *block.members, *last], before),
        size=block.size + len(chain),
        is_returned=any(search[at].is_returned for at in (host, *chain)),
    )
    tidy(longer, search)
    return sorted([host, *chain]), longer


def tidy(block: Block, search: Search) -> None:
    """Does the same inside a larger block."""
    for stage in (join_reshapes, join_last_reshapes):
        if block.inside and len(block.inside) > 2 and any(map(_is_stray, block.members)):
            inner = search.over(block.inside)
            block.inside = inner.dag.contract(disjoint(inner, stage(inner)))
