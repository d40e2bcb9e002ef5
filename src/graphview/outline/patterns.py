"""Recognises the textbook blocks that exporters spell out operator by operator.

Each finder takes an item that may anchor a pattern, and returns the pattern's name and items.
Only the last of those is read from outside, so grouping them invents no cycle.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from ..ir import COPIES, Category, settings_of
from ..ir.settings import Reduction
from .level import Item, Level
from .tree import Leaf

Match = tuple[str, list[int]]
Finder = Callable[[Level, int], Match | None]

CATEGORIES: Mapping[str, Category] = {
    "layer norm": "norm",
    "RMS norm": "norm",
    "normalisation": "norm",
    "GELU": "activation",
    "SiLU": "activation",
    "linear": "linear",
    "quantise and back": "quantize",
    "feed-forward": "linear",
    "attention": "attention",
}
_NEUTRAL = {*COPIES, "cast", "reshape", "broadcast"}
_ARITHMETIC = {"add", "sub", "mul", "div", "pow", "sqrt", "rsqrt", "reciprocal"} | _NEUTRAL
_LIGHT = ("math", "layout")
_LARGEST_FORMULA = 32
_LARGEST_BLOCK = 160


def find(level: Level, finders: Mapping[str, Finder]) -> Iterator[Match]:
    """Matches that do not overlap. `finders` is keyed by the meaning of their anchors."""
    taken: set[int] = set()
    for index, item in enumerate(level.items):
        finder = finders.get(item.meaning or "")
        match = finder(level, index) if finder and index not in taken else None
        if match and len(match[1]) > 1 and taken.isdisjoint(match[1]):
            taken.update(match[1])
            yield match


def enclose(
    level: Level, seeds: set[int], allows: Callable[[Item], bool], limit: int
) -> set[int] | None:
    """The least region around the seeds that reads one tensor and is read at its end alone."""
    region = set(seeds)
    while len(region) <= limit:
        last = max(region)
        sources = {s for member in region for s in level.before[member]} - region
        readers = {r for member in region - {last} for r in level.after[member]} - region
        if len(sources) <= 1 and not readers:
            return region
        joining = max(sources) if len(sources) > 1 else min(readers)
        if joining < 0 or not allows(level.items[joining]):
            return None
        region.add(joining)
    return None


def _follow(level: Level, start: int, allows: Callable[[Item], bool], most: int) -> list[int]:
    """The chain after `start` of items that read nothing else."""
    chain: list[int] = []
    while len(chain) < most and len(level.after[start]) == 1:
        (start,) = level.after[start]
        if len(level.before[start]) != 1 or not allows(level.items[start]):
            break
        chain.append(start)
    return chain


def _formula(level: Level, anchor: int, extras: set[str]) -> set[int] | None:
    """The region from where the anchor's branch forks off to where it joins again."""

    def allows(item: Item) -> bool:
        return item.meaning in _ARITHMETIC or item.meaning in extras

    branch = [anchor, *_follow(level, anchor, allows, 8)]
    joins = level.after[branch[-1]]
    if not joins or not allows(level.items[joins[0]]):
        return None
    return enclose(level, {*branch, joins[0]}, allows, _LARGEST_FORMULA)


def _meanings(level: Level, region: set[int]) -> Counter[str | None]:
    return Counter(level.items[member].meaning for member in region)


def _norm(level: Level, root: int) -> Match | None:
    averages = {"mean", "sum"}
    region = _formula(level, root, averages)
    if not region or averages.isdisjoint(_meanings(level, region)):
        return None
    for source in {s for member in region for s in level.before[member]} - region:
        if source >= 0 and level.items[source].meaning == "sub":
            centred = enclose(
                level,
                region | {source},
                lambda item: item.meaning in averages or item.meaning in _ARITHMETIC,
                _LARGEST_FORMULA,
            )
            region = centred or region
    meanings = _meanings(level, region)
    reductions = [level.items[m] for m in region if level.items[m].meaning in averages]
    if not all(map(_reduces_one_axis, reductions)) or not meanings["mean"]:
        name = "normalisation"
    else:
        name = "layer norm" if len(reductions) > 1 else "RMS norm"
    for meaning in ("cast", "mul", "add"):  # The scale and the shift.
        region.update(_follow(level, max(region), _means(meaning), 1))
    return name, sorted(region)


def _means(*meanings: str) -> Callable[[Item], bool]:
    return lambda item: item.meaning in meanings


def _reduces_one_axis(item: Item) -> bool:
    node = item.part.node if isinstance(item.part, Leaf) else None
    found = settings_of(node) if node else None
    return isinstance(found, Reduction) and len(found.axes or ()) == 1


def _gelu(level: Level, anchor: int) -> Match | None:
    region = _formula(level, anchor, set())
    if region is None:
        return None
    meanings = _meanings(level, region)
    is_cubic = meanings["add"] >= 2 and meanings["mul"] + meanings["pow"] >= 4
    if not (meanings["add"] and meanings["mul"]) or (meanings["tanh"] and not is_cubic):
        return None
    return "GELU", sorted([*region, *_follow(level, max(region), _means("mul"), 1)])


def _silu(level: Level, sigmoid: int) -> Match | None:
    if len(level.after[sigmoid]) != 1:
        return None
    (product,) = level.after[sigmoid]
    is_gate = set(level.before[product]) == {sigmoid, *level.before[sigmoid]}
    return (
        ("SiLU", [sigmoid, product]) if is_gate and level.items[product].meaning == "mul" else None
    )


def _round_trip(level: Level, quantize: int) -> Match | None:
    return "quantise and back", [quantize, *_follow(level, quantize, _means("dequantize"), 1)]


def _is_projection(level: Level, index: int) -> bool:
    """A product of one tensor with weights."""
    return level.items[index].category == "linear" and len(level.before[index]) == 1


def _linear(level: Level, product: int) -> Match | None:
    if not _is_projection(level, product):
        return None
    return "linear", [product, *_follow(level, product, _means("add"), 1)]


def private_cone(
    level: Level, last: int, allows: Callable[[int], bool], ends: Callable[[int], bool], limit: int
) -> set[int]:
    """`last`, and what feeds it alone. Growth stops after an item that `ends` accepts."""
    region = {last}
    pending = [-source for source in level.before[last] if source >= 0]
    heapq.heapify(pending)
    while pending and len(region) < limit:
        index = -heapq.heappop(pending)
        if index in region or not allows(index) or not region.issuperset(level.after[index]):
            continue
        region.add(index)
        for source in () if ends(index) else level.before[index]:
            if source >= 0:
                heapq.heappush(pending, -source)
    return region


def _attention(level: Level, mix: int) -> Match | None:
    """Anchored at the product of the probabilities with the values, or at a fused operator."""
    items = level.items
    if len(level.before[mix]) < 2:
        return None

    def allows(index: int) -> bool:
        item = items[index]
        if item.meaning == "add" and len(level.after[index]) > 2:
            return False  # The residual stream.
        is_core = item.meaning in ("softmax", "matmul") or _is_projection(level, index)
        return is_core or item.category == "quantize" or (item.is_plain and item.category in _LIGHT)

    region = private_cone(level, mix, allows, lambda i: _is_projection(level, i), _LARGEST_BLOCK)
    scores = [
        i for i in region - {mix} if items[i].meaning == "matmul" and len(level.before[i]) > 1
    ]
    softmax = [i for i in region if items[i].meaning == "softmax"]
    is_spelled_out = len(softmax) == 1 and scores and min(scores) < softmax[0]
    if not (is_spelled_out or items[mix].meaning == "attention"):
        return None
    tail = _follow(level, mix, lambda item: item.category in ("layout", "quantize"), 8)
    tail += _follow(level, max([mix, *tail]), lambda item: item.category == "linear", 1)
    return "attention", sorted([*region, *tail])


def _feed_forward(level: Level, down: int) -> Match | None:
    """Anchored at the second projection. The first may be a gated pair."""
    items = level.items
    if not _is_projection(level, down):
        return None

    def allows(index: int) -> bool:
        item = items[index]
        is_link = item.meaning in ("mul", *_NEUTRAL) or item.category == "quantize"
        is_activation = item.category == "activation" and item.meaning != "softmax"
        return is_link or is_activation or _is_projection(level, index)

    region = private_cone(level, down, allows, lambda i: _is_projection(level, i), _LARGEST_FORMULA)
    ups = {index for index in region - {down} if _is_projection(level, index)}
    sources = {s for member in region for s in level.before[member]} - region
    if not ups or len(sources) != 1 or any(sources & {*level.before[i]} for i in region - ups):
        return None
    # Two layers from the middle of a deeper perceptron are no block.
    around = [index for index in (*sources, *level.after[down]) if index >= 0]
    inside, outside = ({items[i].category for i in group} for group in (region, around))
    return ("feed-forward", sorted(region)) if "activation" in inside - outside else None


def _residual(level: Level, add: int) -> Match | None:
    if len(level.before[add]) != 2:
        return None
    region = enclose(level, {add}, lambda item: not item.is_named, 2 * _LARGEST_FORMULA)
    if not region or len(region) < 3 or max(region) != add:
        return None
    inner = level.select(sorted(region))
    depths = inner.depths()
    shortcut = min(depths[s] + 1 if s >= 0 else 0 for s in inner.before[-1])
    has_layers = any(item.category in ("linear", "conv", "attention") for item in inner.items)
    # A shortcut may hold a projection and its norm.
    if not has_layers or shortcut > min(3, depths[-1] - 2):
        return None
    activation = _follow(level, add, lambda item: item.category in ("activation", "quantize"), 5)
    return "residual block", sorted([*region, *activation])


FORMULAS: Mapping[str, Finder] = {
    "sqrt": _norm,
    "rsqrt": _norm,
    "erf": _gelu,
    "erfc": _gelu,
    "tanh": _gelu,
    "quantize": _round_trip,
}
PAIRS: Mapping[str, Finder] = {"sigmoid": _silu, "matmul": _linear}
ATTENTION: Mapping[str, Finder] = {"matmul": _attention, "attention": _attention}
FEED_FORWARD: Mapping[str, Finder] = {"matmul": _feed_forward}
RESIDUAL: Mapping[str, Finder] = {"add": _residual}
