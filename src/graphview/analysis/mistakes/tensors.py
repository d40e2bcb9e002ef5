"""The shapes and indices that arithmetic, joining, reshaping and lookups refuse."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import combinations

from ...ir.settings import Concatenation, Lookup, Reshape
from .attempt import Attempt, Explanation, axes, by, counted


def of_broadcast(a: Attempt, operands: Iterable[int | None]) -> Explanation | None:
    known = [(at, sizes) for at in operands if at is not None and (sizes := a.sizes(at))]
    for (first, one), (second, other) in combinations(known, 2):
        for axis in range(-1, -1 - min(len(one), len(other)), -1):
            if one[axis] != other[axis] and 1 not in (one[axis], other[axis]):
                where = f"axis {axis % len(one)}" if len(one) == len(other) else f"axis {axis}"
                return Explanation(
                    f"{a.subject} cannot combine {by(one)} with {by(other)}.",
                    "Counted from the last axis, sizes must be equal or 1. "
                    f"At {where} they are {one[axis]}{a.origin(first)} "
                    f"and {other[axis]}{a.origin(second)}.",
                )
    return None


def of_concatenation(a: Attempt, found: Concatenation) -> Explanation | None:
    known = [(at, s) for at in range(len(a.node.inputs)) if (s := a.sizes(at)) is not None]
    if len(known) < 2 or (found.axis is None and not found.is_stacked):
        return None
    (first, one), *rest = known
    for second, other in rest:
        headline = f"{a.subject} cannot join {by(one)} and {by(other)}."
        if len(one) != len(other):
            return Explanation(headline, f"One has {axes(len(one))}, and the other {len(other)}.")
        joined = None if found.is_stacked or found.axis is None else range(len(one))[found.axis]
        rule = (
            "It stacks them, so all sizes must be equal."
            if joined is None
            else f"It joins them along axis {joined}, so all other sizes must be equal."
        )
        for axis, (mine, theirs) in enumerate(zip(one, other, strict=True)):
            if mine != theirs and axis != joined:
                return Explanation(
                    headline,
                    f"{rule} At axis {axis} they are {mine}{a.origin(first)} "
                    f"and {theirs}{a.origin(second)}.",
                )
    return None


def of_reshape(a: Attempt, found: Reshape) -> Explanation | None:
    sizes, wanted = a.sizes(0), found.sizes
    if sizes is None or not wanted or wanted.count(-1) > 1 or 0 in wanted:
        return None
    count, fixed = math.prod(sizes), math.prod(size for size in wanted if size != -1)
    if count % fixed == 0 if -1 in wanted else count == fixed:
        return None
    has = f"Its input{a.origin(0)} has {counted(count, 'element')}"
    detail = f"{has}, and that shape holds {fixed}."
    if -1 in wanted:
        detail = f"{has}, which is no multiple of {fixed}."
    if len(wanted) == 2 and len(sizes) > 2 and wanted[0] in (-1, sizes[0]):
        detail += f" Each example has {math.prod(sizes[1:])}, which is {by(sizes[1:])}."
    shape = f"({', '.join(map(str, wanted))})"
    return Explanation(f"{a.subject} cannot give {by(sizes)} the shape {shape}.", detail)


def of_lookup(a: Attempt, found: Lookup) -> Explanation | None:
    if found.indices is None:
        return None
    dtype = a.dtype(found.indices) or ""
    if "float" in dtype and a.mentions(r"type|long|int"):
        return Explanation(
            f"{a.subject} expects integer indices and got {dtype}.",
            "Indices choose entries by their number, so convert them to integers.",
        )
    table, extremes = a.sizes(found.table), a.argument(found.indices).extremes
    if not table or extremes is None or found.axis is None:
        return None
    count, (least, greatest) = table[found.axis], extremes
    # Some operators count a negative index from the end.
    is_negative = least < -count or (least < 0 and a.mentions("range|is not in|bounds"))
    if greatest < count and not is_negative:
        return None
    entries = counted(count, "entry", "entries")
    return Explanation(
        f"{a.subject} has {entries} and got the index {greatest if greatest >= count else least}.",
        f"They are numbered from 0 to {count - 1}. Its indices go from {least} to {greatest}.",
    )
