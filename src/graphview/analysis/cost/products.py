"""Multiply-adds of products, convolutions, attention and recurrent layers."""

from __future__ import annotations

import re
from math import prod

from .operands import NO_RULE, Operands, Sizes, Uncounted


def product(op: Operands) -> int:
    if equation := op.attr("equation", "subscripts"):
        return _einsum(op, str(equation))
    if not op.is_called(
        r"mat_?mul|gemm|dense|fully|^(dot|linear|b?mm|addmm|baddbmm)$"
    ) or op.is_called("sparse"):
        raise Uncounted(NO_RULE)
    if factors := op.named("mat1|batch1"):  # The first operand is only added.
        depth = factors[0][-1]
    elif op.is_called("^dot$") and not op.named("self"):
        depth = prod(op.at(0)[axis] for axis in op.attr("lhs_contracting_dims") or ())
    elif weights := op.named("weights"):  # The input may be flattened to fit them.
        depth = weights[0][-1]
    elif op.attr("transA", "transpose_a", "adj_x"):
        depth = op.at(0)[0 if op.attr("transBatchA") else -2]
    else:
        depth = op.at(0)[-1]
    return prod(op.result) * depth


def _einsum(op: Operands, equation: str) -> int:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) > 2:  # The count depends on the order of contraction.
        raise Uncounted(NO_RULE)
    summed: dict[str, int] = {}
    for index, term in enumerate(terms):
        shape = op.at(index)
        head, _, tail = term.partition("...")
        letters = [*zip(head, shape, strict=False), *zip(tail[::-1], shape[::-1], strict=False)]
        for letter, size in letters:
            if letter not in right if arrow else left.count(letter) > 1:
                summed[letter] = max(size, summed.get(letter, 0))
    return prod(op.result) * prod(summed.values()) if summed or len(terms) == 2 else 0


def convolution(op: Operands) -> int:
    """Every weight is used once at each position, whatever the groups and the multiplier."""
    is_transposed = op.is_called("transpose") or "lhs_dilate" in str(op.attr("window"))
    is_transposed |= bool(op.attr("transposed"))
    if filters := op.named("W|w|weight"):  # These start with the channels of the side they visit.
        visited = op.at(0) if is_transposed else op.result
        return prod(visited) * prod(filters[0][1:])
    filters = op.named("filter|(.*_)?kernel")
    if gradients := op.named("out_backprop"):
        visited, filters = gradients[0], filters or [op.result]
    else:
        visited = op.named("inputs?")[0] if is_transposed else op.result
    if not filters:
        raise Uncounted(NO_RULE)
    return _without(visited, _channel_axis(op, is_transposed)) * sum(map(prod, filters))


def _channel_axis(op: Operands, of_input: bool) -> int:
    if labels := op.attr("dim_labels"):
        return re.split("_|->", labels)[0 if of_input else -1].index("f")
    return 1 if str(op.attr("data_format")).startswith(("NC", "channels_first")) else -1


def attention(op: Operands) -> int:
    """The projections that it holds, the scores, and the mixing of values."""
    query = op.at(0)
    if op.is_called("linear|sparse|longformer|paged|packed|flex|additive"):
        raise Uncounted(NO_RULE)
    past = sum(shape[-2] for shape in op.named("past|past_key"))
    if packed := op.named("weights?"):
        rows, width = _without(query, -1), packed[0][-1]
        keys_and_values = (width + op.result[-1]) // 2
        return rows * (prod(packed[0]) + (query[-2] + past) * keys_and_values)
    value = op.named("value|V")[0]
    key = (op.named("key|K") or [value])[0]
    if len(query) != 3 and not op.named("Q") and not op.is_called("scaled_dot_product"):
        raise Uncounted(NO_RULE)
    if not op.named(".*kernel"):
        return (value[-2] + past) * (prod(query) + prod(op.result))
    rows = _without(query, -1)
    into, out = op.named("query(_dense)?/kernel")[0], op.named(".*output(_dense)?/kernel")[0]
    projections = rows * (prod(into) + prod(out))
    projections += _without(key, -1) * prod(op.named("key(_dense)?/kernel")[0])
    projections += _without(value, -1) * prod(op.named("value(_dense)?/kernel")[0])
    return projections + rows * value[-2] * (prod(into[1:]) + prod(out[:2]))


def recurrence(op: Operands) -> int:
    """Every matrix is used once for each step of each sequence."""
    sequence, matrices = op.at(0), op.named("W|R|.*kernel|.*weights")
    if len(sequence) > 3 or not matrices or any(len(matrix) == 0 for matrix in matrices):
        raise Uncounted(NO_RULE)
    return _without(sequence, -1) * sum(map(prod, matrices))


def _without(shape: Sizes, axis: int) -> int:
    return prod(shape) // (shape[axis] or 1)
