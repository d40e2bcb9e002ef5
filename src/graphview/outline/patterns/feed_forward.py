"""Recognises a transformer's feed-forward part, gated or not."""

from __future__ import annotations

from functools import partial

from ...ir.settings import Contraction
from ..blocks import Block, FeedForwardAnatomy, Role
from .layers import activation_in, is_depthwise
from .search import Match, Search, carries, compound, is_light

_LARGEST = 40
"""Room for an activation that is spelled out and was not recognised."""


def find_feed_forward(search: Search, down: int) -> Match | None:
    """Two projections around an activation that return to the width they began with."""
    if not search[down].is_projection:
        return None
    region = search.cone(
        down, partial(_belongs, search), lambda block: block.is_projection, _LARGEST
    )
    ups = sorted(at for at in region - {down} if search[at].is_projection)
    if not 0 < len(ups) <= 2 or activation_in(search, search[down].node):
        return None
    for up in ups:
        region.update(search.lead_in(up, carries))
    sources = search.dag.sources_of(region)
    if len(sources) != 1 or _skips_the_projections(search, down, region, ups):
        return None
    activations = sorted(at for at in region if search[at].category == "activation")
    fused = [(up, found) for up in ups if (found := activation_in(search, search[up].node))]
    products = [at for at in region if search[at].meaning == "mul" and _is_gating(search, at)]
    if not (activations or fused) or (len(ups) == 2 and not products):
        return None
    tail = search.follow(down, carries)
    if not _stands_alone(search, sources.pop(), ups[0], down, max([down, *tail])):
        return None
    region.update(tail)
    roles: dict[int, Role] = {}
    if products and len(ups) == 1:
        roles = {ups[0]: "gate_and_up", down: "down"}
    elif products:
        gate = fused[0][0] if fused else _projection_before(search, activations[0])
        roles = {up: "gate" if up == gate else "up" for up in ups} | {down: "down"}
    parts = [
        search.layer(_with_attendants(search, at, region, at == down), at, roles.get(at, "layer"))
        for at in (*ups, down)
    ]
    block = compound(search.with_parts(region, _apart(parts)), "feed_forward", search[down])
    activation = search[activations[0]].meaning if len(activations) == 1 else None
    block.anatomy = FeedForwardAnatomy(
        search[ups[0]].node, block.node, fused[0][1] if fused else activation, bool(products)
    )
    return sorted(region), block


def _belongs(search: Search, block: Block) -> bool:
    if block.meaning == "conv":
        return is_depthwise(search, block)
    if block.category == "activation":
        return block.meaning not in ("softmax", "log_softmax")
    return block.is_projection or block.category == "norm" or is_light(block)


def _skips_the_projections(search: Search, down: int, region: set[int], ups: list[int]) -> bool:
    """Whether the input reaches the last projection by a way that avoids the first ones."""
    pending = [down]
    for index in pending:
        if any(source not in region for source in search.dag.before[index]):
            return True
        pending += [s for s in search.dag.before[index] if s not in ups and s not in pending]
    return False


def _is_gating(search: Search, product: int) -> bool:
    """Whether it multiplies an activated tensor by another projection, or by another half."""
    factors = [search.origin(source) for source in search.dag.before[product]]
    if len(factors) != 2 or min(factors) < 0:
        return False
    plain = [at for at in factors if search[at].category != "activation"]
    if len(plain) == 2:
        return all(search[at].is_projection for at in plain)
    if len(plain) != 1:
        return False
    (activated,) = set(factors) - {*plain}
    is_halved = search[plain[0]].meaning in ("split", "slice")
    return is_halved or plain[0] != search.origin(min(search.dag.before[activated], default=-1))


def _projection_before(search: Search, index: int) -> int | None:
    before = search.dag.before
    return search.nearest(index, before, lambda block: block.is_projection, is_light, _LARGEST)


def _stands_alone(search: Search, source: int, up: int, down: int, last: int) -> bool:
    """Tells it from two layers of a deeper perceptron, a classifier and an autoencoder."""
    origin, readers = search.origin(source), search.dag.after[last]
    around = [search[at] for at in (origin, *readers[:1]) if at >= 0]
    is_activated = origin >= 0 and search[origin].is_projection and len(readers) < 2
    if any(block.category == "activation" for block in around):
        return False
    if is_activated and activation_in(search, search[origin].node):
        return False
    first, second = (search.settings(search[at].node, Contraction) for at in (up, down))
    is_merged = any(search[at].meaning in ("add", "mul") for at in readers) or any(
        len(search.dag.before[at]) > 1 and search[at].category == "norm" for at in readers
    )
    if not (first and second and first.in_features and second.out_features and second.in_features):
        return is_merged
    widens = second.in_features > first.in_features
    return first.in_features == second.out_features and (widens or is_merged)


def _with_attendants(search: Search, projection: int, region: set[int], is_last: bool) -> list[int]:
    """A projection with the reshapes around it, and the split of a packed one."""

    def halves(block: Block) -> bool:
        return carries(block) or (not is_last and block.meaning == "split")

    around = [*search.lead_in(projection, carries), *search.follow(projection, halves)]
    return [projection, *(at for at in around if at in region)]


def _apart(parts: list[Match]) -> list[Match]:
    """Drops a part that shares a reshape with an earlier one."""
    taken: set[int] = set()
    kept = []
    for members, block in parts:
        if taken.isdisjoint(members):
            taken.update(members)
            kept.append((members, block))
    return kept
