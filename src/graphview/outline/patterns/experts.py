"""Recognises a mixture of experts: a router, its choice, and the experts that it chooses from."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

from ...ir import Dim, Value
from ...ir.settings import Contraction, TopK
from ..blocks import Block, MixtureAnatomy
from .search import LONGEST_DETOUR, Match, Search, Test, carries, compound, is_light, never

_LARGEST_ROUTER = 48
_OPERATORS_PER_EXPERT = 64
"""Picking an expert's tokens and putting its results back takes up to about forty."""
_SHARED_OPERATORS = 200


def find_mixture(search: Search, choice: int) -> Match | None:
    """The mixture around a top-k or an argmax of a projection's scores."""
    dag = search.dag
    router = search.nearest(
        choice, dag.before, lambda block: block.is_projection, _routes, _LARGEST_ROUTER
    )
    scores = search.settings(search[router].node, Contraction) if router is not None else None
    if router is None or not scores or not (count := scores.out_features) or count < 2:
        return None
    tokens = search.origin(min(dag.before[router], default=-1))
    outside = search[tokens] if tokens >= 0 else None

    def belongs(block: Block) -> bool:
        return block is not outside and block.category != "attention" and not block.node.bodies

    limit = _SHARED_OPERATORS + _OPERATORS_PER_EXPERT * count
    for last in _narrows(search, choice, limit):
        region = search.cone(last, belongs, never, limit)
        if router in region and (weights := _expert_weights(search, region - {router}, count)):
            region.update(search.follow(last, _collects))
            shared = _shared_expert(search, region, belongs)
            return _mixture(search, region, shared, router, count, weights)
    return None


def _shared_expert(search: Search, region: set[int], belongs: Test) -> set[int]:
    """A feed-forward part that all the same tokens pass, with the sum that adds it."""
    dag, total = search.dag, search.sole_reader(max(region))
    if total is None or search[total].meaning != "add":
        return set()
    sources = dag.sources_of(region)
    taken = {search[at] for at in (*region, *sources) if at >= 0}
    shared = search.cone(total, lambda b: belongs(b) and b not in taken, never, _LARGEST_ROUTER)
    origins = {search.origin(source) for source in dag.sources_of(shared) - region}
    is_shared = origins <= {search.origin(source) for source in sources}
    if not is_shared or sum(search[at].role == "feed_forward" for at in shared) != 1:
        return set()
    return shared | {*search.follow(total, carries)}


def _routes(block: Block) -> bool:
    return block.is_plain and (is_light(block) or block.category in ("activation", "reduce"))


def _collects(block: Block) -> bool:
    return carries(block) or block.meaning == "sum"


def _narrows(search: Search, start: int, limit: int) -> Iterator[int]:
    """The first few blocks through which all that depends on `start` has to pass."""
    pending, seen, found = [start], {start}, 0
    while pending and len(seen) <= limit and found < LONGEST_DETOUR:
        index = heapq.heappop(pending)
        if search[index].category == "attention":
            return
        if not pending and len(search.dag.before[index]) > 1:
            found += 1
            yield index
        for reader in search.dag.after[index]:
            if reader not in seen:
                seen.add(reader)
                heapq.heappush(pending, reader)


def _expert_weights(search: Search, region: set[int], count: int) -> frozenset[Value]:
    """The weights of as many twins as there are experts, or those with a leading expert axis."""
    twins = [search[at] for at in region if search[at].role == "feed_forward"]
    if len(twins) < count:
        twins = [search[at] for at in region if search[at].is_projection]
    if len(twins) >= count and not len(twins) % count:
        return frozenset(w for twin in twins for n in twin.operators() for w in search.weights(n))
    stacked = [
        weight
        for at in region
        for node in search[at].operators()
        for weight in search.weights(node)
        if (weight.declared.shape or (0,))[0] == count and len(weight.declared.shape or ()) > 1
    ]
    return frozenset(stacked if any(len(w.declared.shape or ()) > 2 for w in stacked) else ())


def _mixture(
    search: Search,
    region: set[int],
    shared: set[int],
    router: int,
    count: int,
    weights: frozenset[Value],
) -> Match:
    dag, routing = search.dag, {router, *search.lead_in(router, carries)}
    choices: list[int] = []
    for index in sorted(region - routing):
        block = search[index]
        if index < router or not routing.issuperset(dag.before[index]) or not dag.before[index]:
            continue
        is_choice = block.meaning in ("top_k", "argmax")
        normalises = block.meaning in ("sum", "div", "softmax", "cast")
        if is_choice or (normalises if choices else _routes(block)):
            routing.add(index)
            choices += [index] if is_choice else []
    # The tokens are reshaped once for the router and the experts, which then read the router's.
    routing |= {at for at in region if at < router and _feeds(search, at, routing)}
    rest = region - routing
    parts = [search.layer(routing, router, "router"), search.group(rest, "experts", max(rest))]
    parts[1][1].category = "linear"
    block = compound(search.with_parts(region | shared, parts), "mixture", search[router])
    block.anatomy = MixtureAnatomy(block.node, count, _active(search, region, count), weights)
    for _, part in parts:
        part.anatomy = block.anatomy
    return sorted(region | shared), block


def _feeds(search: Search, index: int, routing: set[int]) -> bool:
    chain = [index, *search.follow(index, carries)]
    return not routing.isdisjoint(search.dag.after[chain[-1]])


def _active(search: Search, region: set[int], count: int) -> int | None:
    """How many experts a token gets. A router that chooses in several rounds does not say."""

    def width(choice: int) -> tuple[Dim, ...]:
        scores = search[choice].node.input_at(0)
        return ((scores and search.types.of(scores).shape) or ())[-1:]

    choices = [at for at in region if search[at].meaning in ("top_k", "argmax")]
    if len(choices) > 1:  # Groups of experts may be chosen first.
        choices = [at for at in choices if width(at) in ((count,), (None,), ())]
    if len(choices) != 1:
        return None
    found = search.settings(search[choices[0]].node, TopK)
    return found.k if found else 1 if search[choices[0]].meaning == "argmax" else None
