"""Recognises norms, rotary positions and quantisation that exporters spell out."""

from __future__ import annotations

from collections import Counter

from ...ir import Meaning, element_count
from ...ir.settings import Reduction
from ..blocks import Block
from .search import Match, Search, moves

_AVERAGES = frozenset({"mean", "sum", "variance", "deviation", "vector_norm"})
_ARITHMETIC = frozenset(
    {"add", "sub", "mul", "div", "pow", "neg", "sqrt", "rsqrt", "reciprocal", "squared_difference"}
    | {"cast", "identity", "detach", "reshape", "broadcast"}
)
_INVERTING = frozenset({"div", "rsqrt", "reciprocal", "pow"})
_LARGEST_NORM = 32


def _in_norm(block: Block) -> bool:
    clamps_variance = block.meaning == "relu" and block.node.spec.meaning == "maximum"
    return block.meaning in _ARITHMETIC or block.meaning in _AVERAGES or clamps_variance


def find_norm(search: Search, root: int) -> Match | None:
    """A division by the root of an average, with its centring, scale and shift."""
    branch = [root, *search.follow(root, lambda block: block.meaning in ("clip", "maximum"), 1)]
    branch += search.follow(branch[-1], _in_norm, 8)
    joins = search.dag.after[branch[-1]]
    if joins and search[joins[0]].meaning == "broadcast":  # It reads the tensor for its shape.
        branch.append(joins[0])
        joins = search.dag.after[joins[0]]
    if not joins or not _in_norm(search[joins[0]]):
        return None
    if _INVERTING.isdisjoint(search[step].meaning for step in (*branch, joins[0])):
        return None
    region = search.enclose([*branch, joins[0]], _in_norm, _LARGEST_NORM)
    if not region or not any(search[member].meaning in _AVERAGES for member in region):
        return None
    for source in search.dag.sources_of(region):
        if source >= 0 and search[source].meaning == "sub" and _takes_off_a_mean(search, source):
            region = search.enclose([*region, source], _in_norm, _LARGEST_NORM) or region
    meaning = _kind_of_norm(search, region)
    for wanted in ("cast", "mul", "add", "cast"):
        for follower in search.follow(max(region), _in_norm, 1):
            is_own = wanted == "cast" or _has_a_vector(search, follower)
            if search[follower].meaning == wanted and is_own:
                region.add(follower)
    return search.group(region, "formula", root, "norm", meaning)


def _takes_off_a_mean(search: Search, difference: int) -> bool:
    origins = (search.origin(source, _is_scaling) for source in search.dag.before[difference])
    return any(origin >= 0 and search[origin].meaning in _AVERAGES for origin in origins)


def _is_scaling(block: Block) -> bool:
    return block.meaning in _ARITHMETIC


def _has_a_vector(search: Search, index: int) -> bool:
    """Whether its constant is more than one number, as a learned scale or shift is."""
    constants = (v for v in search[index].node.inputs if v in search.folding.hidden)
    return any(value and element_count(search.types.of(value).shape) != 1 for value in constants)


def _kind_of_norm(search: Search, region: set[int]) -> Meaning | None:
    """Layer or RMS norm if it averages over one axis, other than the batch's."""
    counts = Counter(search[member].meaning for member in region)
    averages = [search[member].node for member in region if search[member].meaning in _AVERAGES]
    axes = {(found.axes if (found := search.settings(n, Reduction)) else None) for n in averages}
    only = axes.pop() if len(axes) == 1 else None
    if not counts["mean"] or only is None or len(only) != 1 or only == (0,):
        return None
    if len(averages) > 1:
        return "layer_norm" if counts["sub"] or counts["neg"] else None
    is_squared = counts["pow"] or counts["mul"] > 1 or (counts["mul"] and counts["div"])
    return "rms_norm" if is_squared and not counts["sub"] else None


def find_batch_norm(search: Search, product: int) -> Match | None:
    """A batch norm at inference: `x · s + t`, where `s` divides by the root of a stored vector."""
    if len(search.dag.before[product]) != 1:
        return None
    shift = search.follow(product, lambda block: block.meaning == "add", 1)
    if not shift or not _has_a_vector(search, shift[0]):
        return None
    pending = [(v, False) for v in search[product].node.inputs if v in search.folding.hidden]
    for value, is_under_root in pending:
        maker = value.producer if value else None
        is_vector = value and (element_count(search.types.of(value).shape) or 0) > 1
        if is_under_root and is_vector:
            return search.group([product, *shift], "formula", product, "norm", "batch_norm")
        if maker and maker.spec.meaning != "shape" and len(pending) < _LARGEST_NORM:
            is_under_root |= maker.spec.meaning in ("sqrt", "rsqrt")
            pending += [(each, is_under_root) for each in maker.inputs if each]
    return None


def find_round_trip(search: Search, quantize: int) -> Match | None:
    """A quantisation that is undone at once."""
    undone = search.follow(quantize, lambda block: block.meaning == "dequantize", 1)
    return search.group([quantize, *undone], "round_trip", quantize) if undone else None


def find_rotary(search: Search, anchor: int) -> Match | None:
    """A rotation of pairs of features, anchored at the negation or subtraction in it."""
    is_negated = search[anchor].meaning == "neg"
    region = _swapped_halves(search, anchor) if is_negated else _two_halves(search, anchor)
    return search.group(region, "rotary", anchor, "math", "rotary") if region else None


def _swapped_halves(search: Search, negation: int) -> set[int] | None:
    """`x · cos + concat(−x₂, x₁) · sin`."""
    before, joined = search.dag.before, search.follow(negation, moves)
    swap = search.sole_reader(max([negation, *joined]))
    if swap is None or search[swap].meaning != "concat" or len(before[swap]) != 2:
        return None
    chain = [swap, *search.follow(swap, moves)]
    turned = search.sole_reader(chain[-1])
    total = search.sole_reader(turned) if turned is not None else None
    if turned is None or total is None or search[total].meaning != "add":
        return None
    products = before[total]
    if [search[p].meaning if p >= 0 else None for p in products] != ["mul", "mul"]:
        return None
    sources = {source for product in products for source in before[product]}
    region = {*chain, *products, total}
    wholes = {_cut_from(search, half, region, sources) for half in before[swap]}
    return region if len(wholes) == 1 and wholes <= sources else None


def _cut_from(search: Search, index: int, region: set[int], wholes: set[int]) -> int:
    """The tensor that a half was cut from. Adds the steps on the way to the region."""
    while index >= 0 and index not in wholes and len(search.dag.before[index]) == 1:
        block = search[index]
        if not (moves(block) or block.meaning in ("slice", "split", "neg")):
            break
        region.add(index)
        (index,) = search.dag.before[index]
    return index


def _two_halves(search: Search, difference: int) -> set[int] | None:
    """`concat(x₁ · cos − x₂ · sin, x₂ · cos + x₁ · sin)`."""
    before, lifted = search.dag.before, search.follow(difference, moves)
    concat = search.sole_reader(max([difference, *lifted]))
    if concat is None or search[concat].meaning != "concat":
        return None
    halves = [search.origin(source, moves) for source in before[concat][:2]]
    if sorted(str(search[half].meaning) for half in halves if half >= 0) != ["add", "sub"]:
        return None
    products = {product for half in halves for product in before[half]}
    if len(products) != 4 or any(p < 0 or search[p].meaning != "mul" for p in products):
        return None
    reads = [{source for p in before[half] for source in before[p]} for half in halves]
    cuts = {s for s in reads[0] if s >= 0 and search[s].meaning in ("slice", "split", "gather")}
    if reads[0] != reads[1] or not cuts:
        return None
    tails = (step for half in halves for step in search.follow(half, moves))
    return {concat, *halves, *products, *cuts, *tails}
