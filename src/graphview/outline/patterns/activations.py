"""Recognises an activation that is spelled out, by evaluating it at a few points."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping

from ...ir import Meaning, Value
from ...ir.settings import Binary, Clip, Operand
from ..blocks import Block
from .search import Match, Search, moves

ANCHORS = ("erf", "erfc", "tanh", "sigmoid", "hard_sigmoid", "relu6", "clip")
_LARGEST_FORMULA = 16
_POINTS = (-3.5, -1.5, -0.4, 0.7, 2.0, 4.0)
_TOLERANCE = 0.025
"""Wide enough for the approximations of GELU by tanh and by sigmoid, and for nothing else."""


def _sigmoid(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2


def _softplus(x: float) -> float:
    return math.log1p(math.exp(x))


def _relu6(x: float) -> float:
    return min(max(x, 0), 6)


_KNOWN: Mapping[Meaning, Callable[[float], float]] = {
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x * _sigmoid(x),
    "mish": lambda x: x * math.tanh(_softplus(x)),
    "hard_swish": lambda x: x * _relu6(x + 3) / 6,
    "hard_sigmoid": lambda x: _relu6(x + 3) / 6,
}
_UNARY: Mapping[Meaning | None, Callable[[float], float]] = {
    "erf": math.erf,
    "erfc": math.erfc,
    "tanh": math.tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "relu6": _relu6,
    "neg": operator.neg,
    "exp": math.exp,
    "log": math.log,
    "cast": float,
    "identity": float,
}
_BINARY: Mapping[Meaning | None, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": math.pow,
}


def find_activation(search: Search, anchor: int) -> Match | None:
    """GELU, SiLU, Mish, hard swish or hard sigmoid around one of `ANCHORS`."""
    if gate := _self_gate(search, anchor):
        return gate
    for region in _candidates(search, anchor):
        results = _evaluate(search, region)
        for meaning, function in _KNOWN.items() if results else ():
            pairs = zip(results, map(function, _POINTS), strict=True)
            if all(abs(found - wanted) < _TOLERANCE for found, wanted in pairs):
                return search.group(region, "formula", anchor, "activation", meaning)
    return None


def _self_gate(search: Search, gate: int) -> Match | None:
    """`x · sigmoid(x)` or `x · hard_sigmoid(x)`. They are common, and need no evaluating."""
    product, before = search.sole_reader(gate), search.dag.before
    meanings: Mapping[Meaning | None, Meaning] = {"sigmoid": "silu", "hard_sigmoid": "hard_swish"}
    meaning = meanings.get(search[gate].meaning)
    if not meaning or product is None or search[product].meaning != "mul":
        return None
    if not before[gate] or set(before[product]) != {gate, *before[gate]}:
        return None
    return search.group([gate, product], "formula", gate, "activation", meaning)


def _is_arithmetic(block: Block) -> bool:
    return block.is_plain and (block.meaning in _BINARY or block.meaning in _UNARY)


def _candidates(search: Search, anchor: int) -> list[list[int]]:
    """The regions that might be the formula, largest first."""
    tail = search.follow(anchor, _is_arithmetic, 3)
    candidates = []
    join = search.sole_reader(max([anchor, *tail]))
    is_product = join is not None and search[join].meaning == "mul"
    seeds = [anchor, *tail, join] if is_product and join is not None else []
    if seeds and (region := search.enclose(seeds, _is_arithmetic, _LARGEST_FORMULA)):
        candidates += [sorted([*region, *search.follow(max(region), _is_arithmetic, 1)])]
        candidates += [sorted(region)]
    if search[anchor].meaning in ("relu6", "clip") and tail:
        candidates += [[*search.lead_in(anchor, _is_arithmetic, 1), anchor, tail[0]]]
    return candidates


def _evaluate(search: Search, region: list[int]) -> list[float]:
    """The region's result at each of the points. Empty if a step or a constant is unknown."""
    results: dict[Value, list[float]] = {}
    last: list[float] = []

    def at(value: Value | None) -> list[float]:
        value = search.folding.aliases.get(value, value) if value else None
        if value is None or value in search.folding.hidden:
            raise ValueError
        return results.get(value) or list(_POINTS)

    def operand(block: Block, own: Operand) -> list[float]:
        if own.number is not None:
            return [own.number] * len(_POINTS)
        return at(block.node.input_at(own.input))

    try:
        for block in map(search.__getitem__, region):
            node = block.node
            if block.meaning in _UNARY or moves(block):
                last = list(map(_UNARY[block.meaning], at(node.input_at(0))))
            elif clip := search.settings(node, Clip):
                lows, highs = operand(block, clip.low), operand(block, clip.high)
                last = list(map(min, map(max, at(node.input_at(clip.input)), lows), highs))
            elif (pair := search.settings(node, Binary)) and not pair.activation:
                sides = operand(block, pair.left), operand(block, pair.right)
                last = list(map(_BINARY[block.meaning], *sides))
            else:
                return []
            results[node.outputs[0]] = last
    except (ValueError, ArithmeticError, LookupError):
        return []
    return last
