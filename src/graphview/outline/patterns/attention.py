"""Recognises attention, eager or fused, and sorts its operators into query, key and value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ...ir import Value
from ...ir.settings import Attention
from ..blocks import AttentionAnatomy, Block, Role, Side
from ..dag import Dag
from .layers import is_pointwise
from .search import Match, Search, carries, compound, is_light, moves, replace_role

_LARGEST_ATTENTION = 400
"""A shifted window's mask alone takes about a hundred operators."""
_AROUND_SOFTMAX = 48
_STEPS = ("norm", "conv", "pool", "activation")
_PROJECTION_ROLES: Mapping[frozenset[Side], Role] = {
    frozenset({"query"}): "query",
    frozenset({"key"}): "key",
    frozenset({"value"}): "value",
    frozenset({"query", "key"}): "query_key",
    frozenset({"key", "value"}): "key_value",
    frozenset({"query", "key", "value"}): "query_key_value",
}


@dataclass
class _Core:
    """The positions of the products and the softmax, or of the one fused operator."""

    mix: int
    operands: dict[Side, Value]
    scores: int | None = None
    softmax: int | None = None
    is_rotary: bool = False
    has_output: bool = False
    """Whether a fused operator holds the output projection."""


def find_attention(search: Search, anchor: int) -> Match | None:
    """The attention around a softmax or a fused operator, with its projections."""
    is_fused = search[anchor].meaning == "attention"
    core = _fused_core(search, anchor) if is_fused else _eager_core(search, anchor)
    return _Attention(search, core).match() if core else None


def _fused_core(search: Search, index: int) -> _Core | None:
    node = search[index].node
    if not (found := search.settings(node, Attention)):
        return None
    query, key, value = (node.input_at(at) for at in (found.query, found.key, found.value))
    if not (query and key and value):
        return None
    has_output = any("output" in each.applies_to for each in found.projections)
    operands: dict[Side, Value] = {"query": query, "key": key, "value": value}
    return _Core(index, operands, is_rotary=found.is_rotary, has_output=has_output)


def _is_product(block: Block) -> bool:
    """Whether it multiplies two tensors that are both computed."""
    return block.meaning == "matmul" and block.is_plain and not block.is_projection


def _adjusts_scores(block: Block) -> bool:
    return is_light(block) or block.meaning in ("tanh", "clip", "max")


def _eager_core(search: Search, softmax: int) -> _Core | None:
    dag = search.dag
    scores = search.nearest(softmax, dag.before, _is_product, _adjusts_scores, _AROUND_SOFTMAX)
    mix = search.nearest(softmax, dag.after, _is_product, is_light, _AROUND_SOFTMAX)
    if scores is None or mix is None:
        return None
    pair, mixed = (search.factors(search[at].node) for at in (scores, mix))
    weighted = _probabilities(search, softmax, mix)
    values = [value for value in mixed if search.maker(value) not in weighted]
    if len(pair) != 2 or len(values) != 1:
        return None
    return _Core(mix, {"query": pair[0], "key": pair[1], "value": values[0]}, scores, softmax)


def _probabilities(search: Search, softmax: int, mix: int) -> list[int]:
    """The softmax, and the light operators between it and the second product."""
    found = [softmax]
    for index in found:
        readers = search.dag.after[index]
        found += [r for r in readers if r < mix and r not in found and is_light(search[r])]
    return found


class _Attention:
    def __init__(self, search: Search, core: _Core) -> None:
        self._search, self._core, self._dag = search, core, search.dag
        self._tail, self._output = self._find_output()
        last = max([core.mix, *self._tail])
        self._region = search.cone(
            last, self._belongs, self._is_entry, _LARGEST_ATTENTION, self._reported()
        )
        self._sides = {side: self._feeding(value) for side, value in core.operands.items()}
        self._projections: dict[Side, int] = {
            side: max(found)
            for side, members in self._sides.items()
            if (found := [at for at in members if self._is_entry(search[at])])
        }
        self._trim()
        self._ancestries = {side: self._ancestry(side) for side in core.operands}
        self._approach = self._take_approach()

    def match(self) -> Match | None:
        search, core, region = self._search, self._core, self._region
        if not region.issuperset(at for at in (core.mix, core.scores) if at is not None):
            return None
        for projection in set(self._projections.values()):
            region.update(search.lead_in(projection, _rearranges))
        if len(region) == 1:
            block = replace_role(search[core.mix], "attention")
        else:
            block = compound(self._inside(), "attention", search[core.mix])
            block.resamples = False  # Whatever is done to the keys, each query has its result.
        block.category, block.meaning, block.anatomy = "attention", None, self._anatomy()
        for member in block.members:
            if member.role == "attention_core":
                member.anatomy = block.anatomy
        return sorted(region), block

    def _reported(self) -> list[int]:
        """What only reshapes and averages the probabilities, to hand them to the caller."""
        search, core, after = self._search, self._core, self._dag.after
        if core.softmax is None:
            return []
        way = [at for at in _probabilities(search, core.softmax, core.mix) if at < core.mix]
        found = [at for each in way for at in after[each] if at != core.mix and at not in way]
        for index in found:
            is_plain = is_light(search[index]) or search[index].category == "reduce"
            if not is_plain or len(self._dag.before[index]) > 1 or len(found) > _AROUND_SOFTMAX:
                return []
            found += after[index]
        return found

    def _is_entry(self, block: Block) -> bool:
        is_output = self._output is not None and block is self._search[self._output]
        return not is_output and is_pointwise(self._search, block)

    def _belongs(self, block: Block) -> bool:
        if block.node.bodies:
            return False
        kinds = ("linear", "norm", "activation", "embedding", "reduce")
        is_core = block is self._search[self._core.mix] or block.role == "rotary"
        return is_core or is_light(block) or block.category in kinds or self._is_weighted(block)

    def _is_weighted(self, block: Block) -> bool:
        return is_pointwise(self._search, block)

    def _find_output(self) -> tuple[list[int], int | None]:
        """What follows the core within the attention, and the output projection among it."""
        search, index = self._search, self._core.mix
        way: list[int] = []
        while not self._core.has_output and len(way) < _AROUND_SOFTMAX:
            if (reader := search.sole_reader(index)) is None:
                break
            way.append(index := reader)
            block = search[index]
            if self._is_weighted(block):
                return [*way, *search.follow(index, _rearranges)], index
            is_sum = block.meaning == "add" and not self._adds_positions(index)
            if (
                is_sum
                or block.meaning == "concat"
                or not (is_light(block) or block.category == "norm")
            ):
                break
        return search.follow(self._core.mix, moves), None

    def _adds_positions(self, total: int) -> bool:
        """Whether a sum joins two products with the probabilities, as relative positions do."""
        origins = [self._search.origin(source) for source in self._dag.before[total]]
        return all(at >= 0 and self._search[at].meaning == "matmul" for at in origins) and not any(
            self._search[at].is_projection for at in origins if at >= 0
        )

    def _feeding(self, value: Value) -> set[int]:
        """The members from which a value is computed."""
        found = [at for at in [self._search.maker(value)] if at in self._region]
        seen = set(found)
        for index in found:
            if not self._is_entry(self._search[index]):
                fresh = [s for s in self._dag.before[index] if s in self._region and s not in seen]
                seen.update(fresh)
                found += fresh
        return seen

    def _trim(self) -> None:
        """Leaves out what feeds a side that has no projection: it is the layer before."""
        for side, members in self._sides.items():
            if side not in self._projections:
                foreign = {at for at in members if not moves(self._search[at])}
                self._region -= {at for at in members if at <= max(foreign, default=-1)}

    def _take_approach(self) -> set[int]:
        """Takes in what lies between the sides' common source and their projections.

        Latent attention compresses there, and attention over images may shorten its keys.
        """
        ways = [{at for at in own if isinstance(at, int)} for own in self._ancestries.values()]
        common = set.intersection(*ways)
        taken: set[int] = set()
        if common and len(self._projections) == len(ways):
            for index in sorted(set.union(*ways) - common - self._region, reverse=True):
                if index >= 0 and self._region.issuperset(self._dag.after[index]):
                    taken.add(index)
                    self._region.add(index)
        return taken

    def _anatomy(self) -> AttentionAnatomy:
        search, core = self._search, self._core
        projections = {side: search[at].node for side, at in self._projections.items()}
        if self._output is not None:
            projections["output"] = search[self._output].node
        rotated = (search[at].meaning == "rotary" for at in self._sides["query"])
        return AttentionAnatomy(
            search[core.mix].node,
            None if core.scores is None else search[core.scores].node,
            None if core.softmax is None else search[core.softmax].node,
            core.operands,
            projections,
            self._is_cross(),
            core.is_rotary or any(rotated),
        )

    def _is_cross(self) -> bool | None:
        """Whether keys come from another sequence than queries. None if either is a constant."""
        queries, keys = self._ancestries["query"], self._ancestries["key"]
        return queries.isdisjoint(keys) if queries and keys else None

    def _ancestry(self, side: Side) -> set[object]:
        """What a side is made from, as far back as it has been treated on its own."""
        search, before = self._search, self._dag.before
        if side in self._projections:
            pending = list(before[self._projections[side]])
        else:
            value = self._core.operands[side]
            if (maker := search.maker(value)) < 0:
                is_drawn = value not in search.folding.hidden
                return {search.folding.aliases.get(value, value)} if is_drawn else set()
            pending = [maker]
        found: set[object] = set()
        for depth, index in enumerate(pending):
            found.add(index)
            if index < 0 or depth > _AROUND_SOFTMAX:
                continue
            block = search[index]
            if any(source < 0 for source in before[index]):
                found.update(
                    v for v in block.node.inputs if v and not v.producer and not v.is_constant
                )
            is_layer = block.is_projection or block.category in _STEPS
            is_step = is_light(block) or is_layer
            if is_step and len(before[index]) == 1:
                pending += before[index]
        return found

    def _inside(self) -> Dag[Block]:
        """The members as the figure draws them: projections, rotations, the core, the output."""
        search, members = self._search, self._by_owner()
        parts = []
        for owner, own in members.items():
            sides = frozenset(side for side, at in self._projections.items() if at == owner)
            if owner == self._core.mix:
                parts.append(search.layer(own, owner, "attention_core"))
                parts[-1][1].category = "attention"
            elif owner == self._output:
                parts.append(search.layer(own, owner, "attention_output"))
            elif sides in _PROJECTION_ROLES:
                parts.append(search.layer(own, owner, _PROJECTION_ROLES[sides]))
            else:
                parts.append(search.layer(own, owner))
        return search.with_parts(self._region, parts)

    def _by_owner(self) -> dict[int, list[int]]:
        """Gives each light member to the projection before it, or else to the part after it."""
        search, dag, region, mix = self._search, self._dag, self._region, self._core.mix
        prepared = self._approach.union(*self._sides.values())
        owners = {at: at for at in prepared & region if not is_light(search[at])}
        owners |= {at: at for at in prepared & region if search[at].meaning == "rotary"}
        owners |= dict.fromkeys(self._tail, mix if self._output is None else self._output)
        owners[mix] = mix
        for index in sorted(region - owners.keys()):
            sources = {owners.get(source, -1) for source in dag.before[index]}
            first, last = min(sources, default=-1), max(sources, default=-1)
            if first < 0 or index not in prepared or not _rearranges_or_joins(search[index]):
                continue
            is_partly_rotated = first != last and search[last].meaning == "rotary"
            if is_partly_rotated or (first == last and self._is_entry(search[first])):
                owners[index] = last
        for index in sorted(region - owners.keys(), reverse=True):
            readers = [owners[reader] for reader in dag.after[index] if reader in region]
            owners[index] = min(readers, default=mix)
        members: defaultdict[int, list[int]] = defaultdict(list)
        for index in sorted(region):
            members[owners[index]].append(index)
        return members


def _rearranges(block: Block) -> bool:
    is_layout = block.is_plain and block.category == "layout"
    return (is_layout and block.meaning not in ("concat", "resize")) or carries(block)


def _rearranges_or_joins(block: Block) -> bool:
    return _rearranges(block) or block.meaning == "concat"
