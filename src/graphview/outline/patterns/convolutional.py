"""Recognises the blocks of convolutional networks."""

from __future__ import annotations

from ...ir.settings import Convolution, Pool, Transposition
from ..blocks import Block, Role
from ..dag import private_cone
from .layers import activation_of, is_depthwise, is_pointwise
from .search import Match, Search, carries, common_scope, compound, is_light

_LARGEST_GATE = 16
_LARGEST_RESIDUAL = 24
_LARGEST_INCEPTION = 40
_LARGEST_CELL = 80
_FEWEST_PAIRS = 3
_LONGEST_SHORTCUT = 1
"""A shortcut may hold one projection, and must have fewer layers than the branch."""


def _is_layer(block: Block) -> bool:
    return block.meaning == "conv" or block.is_projection


def _convolution(search: Search, index: int) -> Convolution | None:
    block = search[index]
    return search.settings(block.node, Convolution) if block.meaning == "conv" else None


def find_squeeze_excitation(search: Search, product: int) -> Match | None:
    """A tensor times a gate that two layers compute from its global average."""
    before = search.dag.before
    if len(before[product]) != 2:
        return None

    def in_gate(block: Block) -> bool:
        kinds = ("activation", "norm", "pool")
        return (
            carries(block) or _is_layer(block) or block.category in kinds or block.meaning == "mean"
        )

    for gate, tensor in (before[product], before[product][::-1]):
        if gate < 0 or not in_gate(search[gate]) or search.dag.after[gate] != [product]:
            continue
        chain = [*search.lead_in(gate, in_gate, _LARGEST_GATE)[::-1], gate]
        steps = [at for at in chain if not carries(search[at])]
        layers = [at for at in steps if _is_layer(search[at])]
        if before[chain[0]] != [tensor] or len(layers) != 2 or not _squeezes(search, steps[0]):
            continue
        is_gate = activation_of(search, search[steps[-1]]) in ("sigmoid", "hard_sigmoid")
        if is_gate and all(is_pointwise(search, search[at]) for at in layers):
            return search.group([*chain, product], "squeeze_excitation", layers[0], "attention")
    return None


def _squeezes(search: Search, index: int) -> bool:
    block = search[index]
    pool = search.settings(block.node, Pool) if block.meaning == "average_pool" else None
    return block.meaning == "mean" or bool(pool and pool.is_global)


def find_inverted(search: Search, middle: int) -> Match | None:
    """An expansion, a depthwise convolution and a projection that has no activation."""
    dag = search.dag
    if not is_depthwise(search, search[middle]) or not activation_of(search, search[middle]):
        return None
    gate = search.follow(middle, lambda b: b.role == "squeeze_excitation" or carries(b), 3)
    narrow = search.follow(max([middle, *gate]), lambda block: is_pointwise(search, block), 1)
    if not narrow or activation_of(search, search[narrow[0]]):
        return None
    members = [middle, *gate, *narrow]
    for wide in search.lead_in(middle, lambda block: is_pointwise(search, block), 1):
        conv = _convolution(search, wide)
        widens = conv and (conv.out_channels or 0) > (conv.in_channels or 0)
        if widens and activation_of(search, search[wide]):
            members.append(wide)
    way = search.follow(narrow[0], carries)
    total = search.sole_reader(max([*narrow, *way]))
    if total is not None and search[total].meaning == "add":
        if search.dag.sources_of({*members, *way, total}) != {*dag.before[min(members)]}:
            return None
        members += [*way, total]
    if search.cuts_a_scope(set(members)):
        return None
    return search.group(members, "inverted_residual", middle)


def find_separable(search: Search, first: int) -> Match | None:
    """A depthwise and a pointwise layer that are part of no larger block."""
    if not is_depthwise(search, search[first]):
        return None
    members = [first, *search.follow(first, lambda block: is_pointwise(search, block), 1)]
    is_pair = len(members) == 2 and not search.cuts_a_scope(members)
    return search.group(members, "separable", members[1]) if is_pair else None


def find_inception(search: Search, concat: int) -> Match | None:
    """Three or more branches of different reach, which start from one tensor and are joined."""
    dag = search.dag
    ends = dag.before[concat]
    if len(ends) < 3 or any(end < 0 or dag.after[end] != [concat] for end in ends):
        return None

    def belongs(block: Block) -> bool:
        is_layer = block.meaning == "conv" or block.category in ("pool", "norm", "activation")
        return is_layer or carries(block) or block.meaning in ("concat", "pad")

    region = search.enclose([concat], belongs, _LARGEST_INCEPTION)
    if not region or max(region) != concat or search.cuts_a_scope(region):
        return None
    convs = [conv for at in region if (conv := _convolution(search, at))]
    is_dilated = any(max(conv.dilation or (1,)) > 1 for conv in convs)
    if is_dilated or len({conv.kernel for conv in convs}) < 2:
        return None
    return search.group(region, "inception", concat, "conv")


def find_cell(search: Search, concat: int) -> Match | None:
    """A cell of a searched network: sums of pairs of branches from two earlier tensors, joined."""
    before = search.dag.before
    if sum(end >= 0 and search[end].meaning == "add" for end in before[concat]) < _FEWEST_PAIRS:
        return None

    def belongs(block: Block) -> bool:
        is_layer = block.meaning == "conv" or block.category in ("pool", "norm", "activation")
        return is_layer or is_light(block)

    def allows(at: int) -> bool:
        is_earlier_cell = search[at].meaning == "concat" and len(before[at]) >= _FEWEST_PAIRS
        return belongs(search[at]) and not is_earlier_cell

    region = private_cone(search.dag, concat, allows, lambda _: False, _LARGEST_CELL)
    # What every branch passes through comes before the cell.
    region = search.enclose([concat], belongs, len(region)) or region
    filters = [c for at in region if (c := _convolution(search, at)) and max(c.kernel or (1,)) > 1]
    if len(filters) < _FEWEST_PAIRS or len(search.dag.sources_of(region)) > 2:
        return None
    if max(region) != concat or not any(is_depthwise(search, search[at]) for at in region):
        return None
    reduces = any(max(conv.stride or (1,)) > 1 for conv in filters)
    sums = [at for at in region if search[at].meaning == "add" and len(before[at]) == 2]

    def in_branch(at: int) -> bool:
        return at in region and len(before[at]) == len(search.dag.after[at]) == 1

    pairs = [
        search.group(
            private_cone(search.dag, at, in_branch, lambda _: False, _LARGEST_CELL),
            "branch_pair",
            at,
            "conv",
        )
        for at in sums
    ]
    role: Role = "reduction_cell" if reduces else "normal_cell"
    return sorted(region), compound(search.with_parts(region, pairs), role, pairs[0][1])


def find_shuffle(search: Search, swap: int) -> Match | None:
    """Splits the channels of an image into groups, swaps the two new axes, and joins them again."""
    ends = [
        at
        for way in (search.lead_in, search.follow)
        for at in way(swap, lambda block: block.meaning == "reshape", 1)
    ]
    order = search.settings(search[swap].node, Transposition) if len(ends) == 2 else None
    if not order or order.permutation not in ((0, 2, 1, 3, 4), (0, 1, 2, 4, 3)):
        return None
    first, last = (search[at].node for at in ends)
    values = (first.input_at(0), first.outputs[0], last.outputs[0])
    before, split, after = ((value and search.types.of(value).shape) or () for value in values)
    is_channels_first = order.permutation[1] == 2
    keeps_image = split[-2:] == after[-2:] if is_channels_first else split[1:3] == after[1:3]
    is_shuffle = len(after) == 4 and before == after and keeps_image
    return search.group([*ends, swap], "channel_shuffle", swap) if is_shuffle else None


def find_residual(search: Search, total: int) -> Match | None:
    """A branch of layers that is added to its shortcut, with the activation after the sum."""
    dag = search.dag
    if len(dag.before[total]) != 2:
        return None
    ends = [search.origin(source, _finishes_a_branch) for source in dag.before[total]]
    if not any(end >= 0 and _is_heavy(search[end]) for end in ends):
        return None

    def belongs(block: Block) -> bool:
        kinds = ("norm", "activation", "pool")
        return is_light(block) or _is_heavy(block) or block.category in kinds

    region = search.enclose([total], belongs, _LARGEST_RESIDUAL)
    if not region or max(region) != total:
        return None
    shortcut, branch = sorted((_layers_to(search, s, region) for s in dag.before[total]), key=len)
    if len(shortcut) > _LONGEST_SHORTCUT or len(shortcut) == len(branch) or {*shortcut} & {*branch}:
        return None
    if shortcut and not is_pointwise(search, search[shortcut[0]]):
        return None
    if _is_sublayer(search, region, branch):
        return None
    tail = search.follow(total, lambda block: block.category in ("activation", "quantize"), 3)
    more = tail or (_pre_activation(search, region) if shortcut else [])
    for members in (region | {*more}, region):
        if not search.cuts_a_scope(members):
            match = search.group(members, _kind_of_residual(search, branch), branch[-1])
            match[1].has_projected_shortcut = bool(shortcut)
            return match
    return None


def _pre_activation(search: Search, region: set[int]) -> list[int]:
    """The norm and the activation that a projected shortcut shares with its branch."""
    for fork in search.dag.sources_of(region):
        is_own = fork >= 0 and region.issuperset(search.dag.after[fork])
        if is_own and search[fork].category == "activation":
            norm = search.lead_in(fork, lambda block: block.category == "norm", 1)
            return [*norm, fork] if norm else []
    return []


def _is_sublayer(search: Search, region: set[int], branch: list[int]) -> bool:
    """Whether it is only a part of its author's module, which is then the block to draw."""
    scope = common_scope(search[at] for at in region)
    around = (*search.dag.sources_of(region), *search.dag.after[max(region)])
    others = [search[at] for at in around if at >= 0 and search[at].scope[: len(scope)] == scope]
    if not scope or [search[at].role for at in branch] == ["feed_forward"]:
        return bool(scope and others)
    # As in a mixer, whose other half has a sum of its own.
    has_twin = any(block.meaning == "add" and block.scope == scope for block in others)
    return has_twin and all(is_pointwise(search, search[at]) for at in branch)


def _finishes_a_branch(block: Block) -> bool:
    return is_light(block) or (block.category in ("norm", "activation") and not _is_heavy(block))


def _is_heavy(block: Block) -> bool:
    return _is_layer(block) or block.role in ("feed_forward", "squeeze_excitation", "inception")


def _layers_to(search: Search, end: int, region: set[int]) -> list[int]:
    """The layers of the region that lead to `end`, in order."""
    found = [end] if end in region else []
    for index in found:
        found += [s for s in search.dag.before[index] if s in region and s not in found]
    return sorted(at for at in found if _is_heavy(search[at]))


def _kind_of_residual(search: Search, branch: list[int]) -> Role:
    """A bottleneck narrows with a 1×1 convolution, filters, and widens again."""
    layers = [at for at in branch if search[at].role != "squeeze_excitation"]
    if len(layers) != 3:
        return "residual"
    first, middle, last = (_convolution(search, at) for at in layers)
    if not (first and middle and last and last.in_channels and last.out_channels):
        return "residual"
    pointwise = [set(conv.kernel or ()) == {1} for conv in (first, middle, last)]
    widens = last.out_channels > last.in_channels
    return "bottleneck" if pointwise == [True, False, True] and widens else "residual"
