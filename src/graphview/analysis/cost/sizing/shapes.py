"""The sizes of an operator's result where its type leaves some open, as Keras's exports do."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from ....ir import Node
from ....ir import settings as s
from .facts import Fact, Sizes

Pattern = tuple[int | None, ...]
"""A shape, with None for each size that is open."""

_REGROUP = (
    *("reshape", "concat", "tile", "broadcast", "fill", "range", "shape"),
    *("gather", "gather_points"),
)


def sizes_of(
    node: Node, settings: s.Settings | None, given: Sequence[Fact], pattern: Pattern
) -> Sizes | None:
    """By the operator's settings. Raises if they apply, and lack something that they need."""
    match settings:
        case s.Reshape(tuple(sizes)):
            rest = prod(_sizes(given[0])) // -prod(sizes) if -1 in sizes else 0
            return agreeing(pattern, [rest if size == -1 else size for size in sizes])
        case s.Fill(_, tuple(sizes)):
            return agreeing(pattern, sizes)
        case s.Broadcast(tuple(sizes), None):
            return agreeing(pattern, np.broadcast_shapes(_sizes(given[0]), sizes))
        case s.Range(s.Operand(_, int(start)), s.Operand(_, int(stop)), s.Operand(_, int(step))):
            return agreeing(pattern, [len(range(start, stop, step))])
        case s.Lookup(table, int(indices), int(axis), ()):
            whole = _sizes(given[table])
            picked = (*whole[:axis], *_sizes(given[indices]), *whole[axis:][1:])
            return agreeing(pattern, picked) if len(picked) == len(pattern) else None
        case s.Concatenation(int(axis), is_stacked):
            pieces = [_sizes(x) for x in given if is_stacked or x.sizes != ()]  # Not the axis.
            before, after = pieces[0][:axis], pieces[0][axis + (not is_stacked) :]
            length = len(pieces) if is_stacked else sum(piece[axis] for piece in pieces)
            return agreeing(pattern, (*before, length, *after))
        case s.Binary() | s.Select() if all(x.sizes is not None for x in given):
            return _broadcast(pattern, [_sizes(x) for x in given])
        case s.Contraction(left, right, int(depth)):
            return _product(pattern, left, right, depth, given)
        case s.Split(whole, int(axis)):
            sizes = _sizes(given[whole])
            own = pattern[axis : axis + 1] if len(pattern) == len(sizes) else ()
            return agreeing(pattern, (*sizes[:axis], *own, *sizes[axis + 1 :]))
    if node.spec.meaning == "reshape":
        return _holding(pattern, prod(_sizes(given[0])))
    return _moved(node, settings, given[0], pattern) if given else None


def _moved(node: Node, settings: s.Settings | None, source: Fact, pattern: Pattern) -> Sizes | None:
    """For operators that change the axes of their first input."""
    sizes = list(source.sizes or ())
    match settings:
        case s.Transposition(tuple(order)):
            return agreeing(pattern, [sizes[axis] for axis in order])
        case s.Tile(tuple(counts)):
            return agreeing(pattern, [size * n for size, n in zip(sizes, counts, strict=True)])
        case s.Pad(_, tuple(widths)):
            return agreeing(pattern, [size + sum(n) for size, n in zip(sizes, widths, strict=True)])
        case s.Repeat(int(axis), int(count)):
            sizes[axis] *= count
        case s.Rebatch(int(blocks), is_inverse):
            return agreeing(
                pattern, (sizes[0] // blocks if is_inverse else sizes[0] * blocks, *pattern[1:])
            )
        case s.Slice(tuple(spans)) if not any(None in span for span in spans):
            for axis, start, stop, step in spans:
                sizes[axis] = len(range(sizes[axis])[start:stop:step])
        case s.Reduction(tuple(axes)) if node.spec.meaning != "cumsum":
            kept = [size for axis, size in enumerate(_sizes(source)) if axis not in axes]
            sizes = (
                kept
                if len(kept) == len(pattern)
                else [1 if at in axes else n for at, n in enumerate(sizes)]
            )
        case s.Slice() | s.Pad() | s.Rebatch() | s.Filter() | s.Repeat(int()):
            raise LookupError("its sizes depend on the data")
        case _:
            return None
    # A subscript may also drop or add axes of size 1.
    return (
        agreeing(pattern, sizes) if len(sizes) == len(pattern) else _holding(pattern, prod(sizes))
    )


def by_convention(
    node: Node, given: Sequence[Fact], first: Pattern | None, pattern: Pattern
) -> Sizes | None:
    """An operator without a rule is taken for a layer, which keeps the size of the batch."""
    if node.spec.meaning in _REGROUP:
        return None
    if first == pattern and given[0].sizes is not None:
        return given[0].sizes
    size = open_size_among(given)
    if size is None or pattern.count(None) != 1:
        return None
    return tuple(size if each is None else each for each in pattern)


def open_size_among(given: Sequence[Fact]) -> int | None:
    return next((each.open_size for each in given if each.open_size is not None), None)


def _broadcast(pattern: Pattern, shapes: list[Sizes]) -> Sizes | None:
    try:
        return agreeing(pattern, np.broadcast_shapes(*shapes))
    except (ValueError, LookupError):
        return None  # It broadcasts in a way of its own, as a bias along the channels does.


def _product(
    pattern: Pattern, left: s.Factor, right: s.Factor, depth: int, given: Sequence[Fact]
) -> Sizes | None:
    if left.batch is None or right.batch is None or None in (left.contracted, right.contracted):
        return None
    one, other = _sizes(given[left.input]), _sizes(given[right.input])
    if pattern.count(None) > 1:
        return _of_matrices(pattern, left, right, one, other)
    shared = prod(min(one[a], other[b]) for a, b in zip(left.batch, right.batch, strict=True))
    return _holding(pattern, prod(one) * prod(other) // (depth * depth * shared or 1))


def _of_matrices(
    pattern: Pattern, left: s.Factor, right: s.Factor, one: Sizes, other: Sizes
) -> Sizes | None:
    """For stacks of matrices. An einsum may transpose the result, so that must not matter."""
    stack = tuple(range(len(pattern) - 2))
    if not (left.batch == right.batch == stack and len(one) == len(other) == len(pattern)):
        return None
    rows, columns = (
        sizes[-1 if factor.contracted == (len(stack),) else -2]
        for sizes, factor in ((one, left), (other, right))
    )
    if rows != columns and pattern[-2:] == (None, None):
        return None
    return agreeing(pattern, (*np.broadcast_shapes(one[:-2], other[:-2]), rows, columns))


def _sizes(fact: Fact) -> Sizes:
    if fact.sizes is None:
        raise LookupError("an input's sizes are unknown")
    return fact.sizes


def agreeing(pattern: Pattern, sizes: Sequence[int | None]) -> Sizes:
    """The sizes. Raises if they contradict the pattern."""
    known = tuple(int(size) for size in sizes if size is not None and size >= 0)
    if any(stated not in (None, size) for stated, size in zip(pattern, known, strict=True)):
        raise LookupError("the operator was misread")
    return known


def _holding(pattern: Pattern, elements: int) -> Sizes:
    """Fills the one open size so that there are so many elements."""
    size, rest = divmod(elements, prod(each for each in pattern if each is not None))
    if rest or pattern.count(None) != 1:
        raise LookupError("the elements do not decide the sizes")
    return tuple(size if each is None else each for each in pattern)
