"""Puts back what the author wrote and HLO spells out: softmax, means, dropout, broadcasts.

Each rewrite keeps the result exactly, and applies only where the axes line up as they must.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from ..hlo.catalogue import applied_operator, spec_of
from ..hlo.module import HloShape, Instruction
from .inlining import FlatBody

_Axes = dict[int, int]
"""For each axis of a tensor that is longer than 1, the axis that it becomes."""
_ROUNDING = 0.005
"""A count that is stored as bfloat16 is off by at most this share."""


def rewrite(body: FlatBody, stored: Collection[Instruction]) -> None:
    """`stored` are the parameters that hold the module's variables."""
    written, body.instructions = body.instructions, []
    same: dict[Instruction, Instruction] = {}
    for each in written:
        each.operands = [same.get(operand, operand) for operand in each.operands]
        if each.opcode == "dot" and (product := _with_weights_second(each, stored)):
            body.instructions.append(product)
            body.marks[product] = body.marks[each]
        if each.opcode == "transpose" and (source := _merge_transposes(each)):
            same[each] = source
        elif each.opcode == "divide":
            _ = _fuse_sigmoid(each) or _fuse_softmax(each) or _fuse_mean(each)
        elif each.opcode in ("select", "multiply"):
            _fuse_dropout(each)
        elif each.opcode in ("gather", "reshape"):
            _fuse_lookup(each)
        body.instructions.append(each)
    for each in body.instructions:
        if spec_of(each).category == "math" and len(each.operands) > 1 and not each.called:
            _broadcast_implicitly(each)
    body.results = [same.get(result, result) for result in body.results]
    body.drop_unread()


def _become(each: Instruction, opcode: str, operand: Instruction, **attrs: object) -> bool:
    each.opcode, each.operands, each.attrs, each.called = opcode, [operand], attrs, {}
    return True


def _sizes(each: Instruction) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else -1 for size in each.shape.dims)


def _long_axes(each: Instruction) -> list[int]:
    return [axis for axis, size in enumerate(_sizes(each)) if size != 1]


def _spread_from(each: Instruction) -> Iterator[tuple[Instruction, _Axes]]:
    """A tensor, and then each that it was made from by only adding or repeating axes."""
    axes = {axis: axis for axis in _long_axes(each)}
    yield each, axes
    while each.opcode in ("broadcast", "reshape"):
        source = each.operands[0]
        before = _long_axes(source)
        if each.opcode == "broadcast":
            after = [each.attrs["dimensions"][axis] for axis in before]
        else:
            after = _long_axes(each)
        if [_sizes(source)[a] for a in before] != [_sizes(each)[a] for a in after]:
            return
        each, axes = source, {old: axes[new] for old, new in zip(before, after, strict=True)}
        yield each, axes


def _number(each: Instruction) -> float | None:
    """The one number that fills a tensor."""
    while each.opcode in ("broadcast", "reshape", "convert"):
        each = each.operands[0]
    if each.literal is None or math.prod(_sizes(each)) != 1:
        return None
    number = each.literal.numpy().item()
    return None if isinstance(number, complex) else float(number)


def _uncast(each: Instruction) -> Instruction:
    """Sums of narrow floats are taken in float32."""
    while each.opcode == "convert" and "float" in each.operands[0].shape.element:
        each = each.operands[0]
    return each


def _reduction_behind(each: Instruction, applied: str) -> Instruction | None:
    """The reduction that a tensor repeats, with each remaining axis where it was before."""
    axes = {axis: axis for axis in _long_axes(each)}
    while True:
        *_, (source, inner) = _spread_from(each)
        axes = {old: axes[new] for old, new in inner.items()}
        each = _uncast(source)
        if each.opcode == "maximum" and -math.inf in map(_number, each.operands):
            each = next((x for x in each.operands if _number(x) is None), each.operands[0])
        if each is source:
            break
    if each.opcode != "reduce" or applied_operator(each) != applied:
        return None
    kept = [axis for axis in _long_axes(each.operands[0]) if axis not in each.attrs["dimensions"]]
    return each if [axes[axis] for axis in sorted(axes)] == kept else None


def _fuse_sigmoid(quotient: Instruction) -> bool:
    """`1 / (1 + exp(-x))`, which is how HLO's own `logistic` reaches us."""
    one, total = quotient.operands
    if _number(one) != 1 or total.opcode != "add":
        return False
    for power, other in (total.operands, total.operands[::-1]):
        is_power = power.opcode == "exponential" and power.operands[0].opcode == "negate"
        if is_power and _number(other) == 1:
            return _become(quotient, "logistic", power.operands[0].operands[0])
    return False


def _fuse_softmax(quotient: Instruction) -> bool:
    powers, totals = quotient.operands
    total = _reduction_behind(totals, "add") if powers.opcode == "exponential" else None
    if total is None or _uncast(total.operands[0]) is not powers:
        return False
    logits, axes = powers.operands[0], total.attrs["dimensions"]
    peak = _reduction_behind(logits.operands[1], "maximum") if logits.opcode == "subtract" else None
    if peak and peak.attrs["dimensions"] == axes and peak.operands[0] is logits.operands[0]:
        logits = logits.operands[0]
    return _become(quotient, "softmax", logits, dimensions=axes)


def _fuse_mean(quotient: Instruction) -> bool:
    divisor = _number(quotient.operands[1])
    *_, (total, _) = _spread_from(quotient.operands[0])
    if divisor is None or applied_operator(total) != "add" or _number(total.operands[-1]) != 0:
        return False
    summed = total.operands[0]
    if total.opcode == "reduce":
        axes = total.attrs["dimensions"]
        sizes = [_sizes(summed)[axis] for axis in axes]
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(_sizes(summed)))
        opcode, fits = "mean", _sizes(quotient) in (kept, _sizes(total))
    else:
        window = re.search(r"\bsize=([\dx]+)", str(total.attrs.get("window")))
        sizes = [int(size) for size in window[1].split("x")] if window else []
        opcode, fits = "average-pool", window is not None and total is quotient.operands[0]
    if not (fits and math.isclose(divisor, math.prod(sizes), rel_tol=_ROUNDING)):
        return False
    return _become(quotient, opcode, summed, **total.attrs)


def _fuse_dropout(each: Instruction) -> None:
    """`where(kept, x / p, 0)` or `x * (kept / p)`, where `kept` is drawn with probability `p`."""
    scaled = each.operands[1]
    if each.opcode == "multiply":
        *_, (scaled, _) = _spread_from(scaled)
    if scaled.opcode != "divide" or (each.opcode == "select" and _number(each.operands[2]) != 0):
        return
    first, second = each.operands[0], scaled.operands[0]
    kept, tensor = (first, second) if each.opcode == "select" else (second, first)
    while kept.opcode in ("broadcast", "reshape", "convert"):
        kept = kept.operands[0]
    if kept.opcode != "random" or kept.attrs["function"] != "bernoulli":
        return
    share, divisor = _number(kept.operands[-1]), _number(scaled.operands[1])
    if share and divisor and math.isclose(share, divisor, rel_tol=_ROUNDING):
        _become(each, "dropout", tensor, rate=round(1 - share, 6))


def _fuse_lookup(each: Instruction) -> None:
    """`table[indices]`, which picks whole rows after it has wrapped negative indices around."""
    gather = each.operands[0] if each.opcode == "reshape" else each
    if gather.opcode != "gather" or len(_sizes(table := gather.operands[0])) != 2:
        return
    (rows, width), indices, attrs = _sizes(table), gather.operands[1], gather.attrs
    is_by_row = attrs["slice_sizes"] == [1, width] and attrs["start_index_map"][:1] == [0]
    if not is_by_row or attrs["offset_dims"][-1:] != [len(_sizes(gather)) - 1]:
        return
    if indices.opcode == "concatenate" and len(attrs["start_index_map"]) == 2:
        indices = indices.operands[0]
    *_, (wrapped, _) = _spread_from(indices)
    if wrapped.opcode != "select":
        return
    test, shifted, given = wrapped.operands
    steps = [(x.opcode, x.operands[:1], [*map(_number, x.operands[1:])]) for x in (test, shifted)]
    is_wrapped = steps == [("compare", [given], [0]), ("add", [given], [rows])]
    if is_wrapped and test.attrs["direction"] == "LT" and _sizes(each) == (*_sizes(given), width):
        each.opcode, each.operands, each.attrs = "take", [table, given], {"axis": [0]}


def _with_weights_second(dot: Instruction, stored: Collection[Instruction]) -> Instruction | None:
    """Turns `W @ x` into the transpose of `x @ W`, which it returns, as layers' widths go by it."""
    weights, data = dot.operands
    source = weights.operands[0] if weights.opcode == "convert" else weights
    if source not in stored or data in stored or dot.attrs.get("lhs_batch_dims"):
        return None
    other = {"lhs": "rhs", "rhs": "lhs"}
    attrs = {other.get(key[:3], key[:3]) + key[3:]: value for key, value in dot.attrs.items()}
    own = len(weights.shape.dims) - len(dot.attrs.get("lhs_contracting_dims", ()))
    dims = dot.shape.dims[own:] + dot.shape.dims[:own]
    shape = HloShape(dot.shape.element, dims)
    product = replace(dot, operands=[data, weights], attrs=attrs, shape=shape)
    axes = list(range(len(dims)))
    _become(dot, "transpose", product, dimensions=axes[len(dims) - own :] + axes[: len(dims) - own])
    return product


def _merge_transposes(each: Instruction) -> Instruction | None:
    """Merges it with a transpose before it. Returns its operand if it then changes nothing."""
    source, order = each.operands[0], each.attrs["dimensions"]
    if source.opcode == "transpose":
        order = [source.attrs["dimensions"][axis] for axis in order]
        _become(each, "transpose", source.operands[0], dimensions=order)
    return each.operands[0] if order == sorted(order) else None


def _broadcast_implicitly(each: Instruction) -> None:
    """Reads each operand from before its broadcasts, as far as NumPy's rules would make them."""
    for at, operand in sorted(enumerate(each.operands), key=lambda x: _number(x[1]) is None):
        for source, axes in _spread_from(operand):
            added = len(operand.shape.dims) - len(source.shape.dims)
            if added >= 0 and all(new == old + added for old, new in axes.items()):
                operands = [*each.operands[:at], source, *each.operands[at + 1 :]]
                if _broadcast(operands) == _sizes(each):
                    each.operands = operands


def _broadcast(operands: list[Instruction]) -> tuple[int, ...] | None:
    try:
        return np.broadcast_shapes(*map(_sizes, operands))
    except ValueError:
        return None
