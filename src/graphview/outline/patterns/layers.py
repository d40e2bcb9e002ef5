"""Gathers a product or a convolution with its bias, and then with its norm and activation."""

from __future__ import annotations

from ...ir import COPIES, Meaning, Node, Shape
from ...ir.settings import Contraction, Convolution
from ..blocks import Block
from .search import Match, Search, carries, moves

_LONGEST_RESCALING = 6
_SPREADING = frozenset({*COPIES, "reshape", "transpose", "cast", "broadcast", "tile", "repeat"})


def find_linear(search: Search, product: int) -> Match | None:
    """A product with weights, with its bias and any rescaling from integers."""
    if not search[product].is_projection:
        return None
    members = {product, *_rescaling(search, product)}
    reshapes = search.follow(max(members), lambda block: block.meaning == "reshape", 1)
    bias = search.follow(max([*members, *reshapes]), lambda block: block.meaning == "add", 1)
    if bias and not _adds_positions(search, bias[0], product):
        whole = {*members, *reshapes, *bias}
        # TensorFlow's `Tensordot` is a scope around the product and a reshape on each side.
        scope = search[product].scope
        before = search.lead_in(product, lambda block: moves(block) and block.scope == scope)
        choices = (whole, whole.union(before))
        members = next((each for each in choices if not search.cuts_a_scope(each)), members)
    return search.layer(members, product) if len(members) > 1 else None


def table_added_by(search: Search, total: Block) -> Shape:
    """The shape of a sum's constant, if it varies along several axes as positions do."""
    for value in filter(search.folding.hidden.__contains__, total.node.inputs):
        while value and value.producer and value.producer.spec.meaning in _SPREADING:
            value = value.producer.input_at(0)
        if value is None or (value.producer and value.producer.spec.meaning == "fill"):
            continue
        shapes = [weight.declared.shape for weight in search.weights(total.node)]
        shape = shapes[0] if len(shapes) == 1 else search.types.of(value).shape
        return shape if sum(size != 1 for size in shape or ()) > 1 else None
    return None


def _adds_positions(search: Search, total: int, layer: int) -> bool:
    """Whether a sum's constant is more than a bias, which may have an axis of heads."""
    if search[total].meaning != "add" or not (shape := table_added_by(search, search[total])):
        return False
    product = search.settings(search[layer].node, Contraction)
    conv = search.settings(search[layer].node, Convolution)
    width = product.out_features if product else conv and conv.out_channels
    return width is not None and shape[-1] == width


def _rescaling(search: Search, product: int) -> list[int]:
    """The cast and the scale that bring a dynamically quantised product back to floats."""
    before = search.dag.before
    cast = search.follow(product, lambda block: block.meaning == "cast", 1)
    scaled = search.sole_reader(cast[0]) if cast else None
    if scaled is None or search[scaled].meaning != "mul" or len(before[scaled]) != 2:
        return []
    (scale,) = set(before[scaled]) - {*cast}
    is_own = scale >= 0 and search.dag.after[scale] == [scaled]
    return [*cast, scale, scaled] if is_own and before[scale] == before[product] else []


def find_adapter(search: Search, total: int) -> Match | None:
    """`W·x + B·A·x`: a projection with a low-rank adapter, which is still one projection."""
    before = search.dag.before

    def passes(block: Block) -> bool:
        return carries(block) or block.meaning == "mul"

    if len(before[total]) != 2:
        return None
    ends = [search.origin(source, passes) for source in before[total]]
    if not all(end >= 0 and search[end].is_projection and before[end] for end in ends):
        return None
    region = search.enclose([total], lambda block: passes(block) or block.is_projection, 12)
    products = [member for member in region or () if search[member].is_projection]
    if not region or len(products) != 3:
        return None
    source = min(search.dag.sources_of(region), default=-1)
    direct = [end for end in ends if search.origin(before[end][0]) == search.origin(source)]
    return search.layer(region, direct[0]) if len(direct) == 1 else None


def find_layer(search: Search, main: int) -> Match | None:
    """A convolution or a projection with its padding, and the norm and activation after it."""
    if not (search[main].meaning == "conv" or search[main].is_projection):
        return None
    members = [main]
    pads = search.lead_in(main, lambda block: block.meaning == "pad", 1)
    is_activated = activation_in(search, search[main].node) is not None
    chain: list[int] = []
    for follower in search.follow(main, _may_follow, 2 * _LONGEST_RESCALING):
        block = search[follower]
        if is_activated and not (moves(block) or block.category in ("quantize", "norm")):
            break
        if _adds_positions(search, follower, main):
            break
        is_activated |= block.category == "activation"
        chain.append(follower)
        is_work = not all(moves(search[at]) for at in chain)
        if is_work and not all(
            search.cuts_a_scope({*members, *chain, *more}) for more in ((), pads)
        ):
            members, chain = [*members, *chain], []
    if pads and not search.cuts_a_scope({*members, *pads}):
        members += pads
    return search.layer(members, main) if len(members) > 1 else None


def find_pool(search: Search, pool: int) -> Match | None:
    """A pool with the padding before it, and the quantiser of its result."""
    pads = search.lead_in(pool, lambda block: block.meaning == "pad", 1)
    quantisers = search.follow(pool, lambda block: block.category == "quantize", 1)
    for members in ([*pads, pool, *quantisers], [*pads, pool]):
        if len(members) > 1 and not search.cuts_a_scope(members):
            return search.layer(members, pool)
    return None


def _may_follow(block: Block) -> bool:
    """A batch norm at inference may be spelled as a product and a sum with constants."""
    if block.category == "activation":
        return block.meaning not in ("softmax", "log_softmax") and not block.node.bodies
    is_affine = block.is_plain and block.meaning in ("add", "sub", "mul")
    return is_affine or moves(block) or block.category in ("norm", "quantize")


def activation_in(search: Search, node: Node) -> Meaning | None:
    """The activation that is fused into an operator."""
    found = search.settings(node, Contraction) or search.settings(node, Convolution)
    return found.activation if found else None


def activation_of(search: Search, layer: Block) -> Meaning | None:
    """The activation that a layer ends in, fused or not."""
    own = (block for block in layer.walk() if block.category == "activation")
    found = next(own, None)
    return (found.meaning or "other_activation") if found else activation_in(search, layer.node)


def is_depthwise(search: Search, block: Block) -> bool:
    """Whether it is a convolution that filters each channel on its own."""
    conv = search.settings(block.node, Convolution) if block.meaning == "conv" else None
    return bool(conv and conv.groups and conv.groups > 1 and conv.groups == conv.in_channels)


def is_pointwise(search: Search, block: Block) -> bool:
    """Whether it is a projection, or a convolution that mixes the channels of one position."""
    if block.meaning != "conv":
        return block.is_projection
    conv = search.settings(block.node, Convolution)
    return bool(conv and conv.kernel and set(conv.kernel) == {1} and conv.groups == 1)
