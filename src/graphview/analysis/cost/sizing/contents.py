"""The elements of short computed values: lists of sizes, and the counters of loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....ir import COPIES, Meaning, Node, Type
from ....ir import settings as s
from ...elementwise import FUNCTIONS
from .facts import Content, Counter, Fact, Numbers, Sizes, Until

_REDUCTIONS: dict[Meaning | None, Callable[[Any], Any]] = {
    **{"sum": sum, "prod": math.prod, "max": max, "min": min, "any": any, "all": all}
}
_MIRRORED: dict[Meaning | None, Meaning] = {
    **{"less": "greater", "greater": "less", "not_equal": "not_equal", "add": "add"},
    **{"less_equal": "greater_equal", "greater_equal": "less_equal", "and": "and"},
}
# The whole numbers that narrow types hold exactly. Beyond them, a count wraps or stalls.
_EXACT = {"float16": 2**11, "bfloat16": 2**8, "float32": 2**24, "int8": 2**7, "uint8": 2**8}


def content_of(
    node: Node, settings: s.Settings | None, given: Sequence[Fact], result: Type, sizes: Sizes
) -> Content:
    """For an operator's only result, which has these sizes and no more than one long axis."""
    meaning = node.spec.meaning
    if not math.prod(sizes):
        return ()
    if meaning in (*COPIES, "reshape"):
        return given[0].content
    if meaning == "cast":
        return _cast(given[0].content, result.dtype)
    match settings:
        case s.ShapeQuery(tuple(axes), is_scalar) if given[0].sizes is not None:
            listed = tuple(given[0].sizes[axis] for axis in axes)
            return (math.prod(listed),) if is_scalar else listed
        case s.Binary(left, right, None):
            return _cast(_binary(meaning, _of(left, given), _of(right, given)), result.dtype)
        case s.Fill(s.Operand(_, number)) if number is not None:
            return _cast((number,) * math.prod(sizes), result.dtype)
        case s.Range(s.Operand(_, int(start)), _, s.Operand(_, int(step))):
            return tuple(start + step * at for at in range(math.prod(sizes)))
        case s.Concatenation(_, is_stacked):
            pieces = [x.numbers for x in given if is_stacked or x.sizes != ()]  # Not the axis.
            return None if None in pieces else sum(filter(None, pieces), ())
    return _cast(_picked(meaning, settings, given), result.dtype)


def _picked(meaning: Meaning | None, settings: s.Settings | None, given: Sequence[Fact]) -> Content:
    """For operators that pick from a vector, or reduce it."""
    source = given[settings.table if isinstance(settings, s.Lookup) else 0]
    numbers = source.numbers
    if numbers is None or source.sizes is None or len(source.sizes) > 1:
        return None
    match settings:
        case s.Lookup(_, int(indices), 0) if places := given[indices].numbers:
            return tuple(numbers[int(at)] for at in places)
        case s.Slice(()) | s.Reduction(()):
            return numbers
        case s.Slice((s.Span(0, int(start), int(stop), int(step)),)):
            return numbers[start:stop:step]
        case s.Reduction((0,)) if meaning in _REDUCTIONS:
            return (_REDUCTIONS[meaning](numbers),)
    return None


def _of(operand: s.Operand, given: Sequence[Fact]) -> Content:
    if operand.input is not None:
        return given[operand.input].content
    return None if operand.number is None else (operand.number,)


def _cast(content: Content, dtype: str | None) -> Content:
    """Only whole numbers are followed, as others depend on how the type rounds."""
    if dtype is None or isinstance(content, Counter):
        return None if dtype in (None, "bool") else content
    if not isinstance(content, tuple):
        return content if dtype == "bool" else None
    if dtype == "bool":
        return tuple(map(bool, content))
    whole = tuple(map(int, content))
    is_exact = all(abs(each) < _EXACT.get(dtype, 2**63) for each in whole)
    return whole if is_exact and ("int" in dtype or whole == content) else None


def whole_number(content: Content) -> int | None:
    is_single = isinstance(content, tuple) and len(content) == 1
    return (
        int(content[0])
        if isinstance(content, tuple) and is_single and content[0] % 1 == 0
        else None
    )


def _binary(meaning: Meaning | None, left: Content, right: Content) -> Content:
    if isinstance(left, tuple) and isinstance(right, tuple):
        with np.errstate(all="raise"):
            numbers: Numbers = tuple(FUNCTIONS[meaning](np.array(left), np.array(right)).tolist())
        return numbers
    if isinstance(left, tuple):
        return _binary(_MIRRORED[meaning], right, left)
    if meaning == "and" and isinstance(left, Until) and isinstance(right, Until):
        return Until(min(left.passes, right.passes))
    if (number := whole_number(right)) is None:
        return None
    if meaning == "and" and isinstance(left, Until):
        return left if number else Until(0)
    if not isinstance(left, Counter):
        return None
    if meaning in ("add", "sub"):
        return Counter(left.start + (number if meaning == "add" else -number), left.step, left.base)
    return None if left.base is not None else _comparison(meaning, left, number)


def _comparison(meaning: Meaning | None, counter: Counter, bound: int) -> Until | None:
    if not FUNCTIONS[meaning](counter.start, bound):
        return Until(0) if meaning in _MIRRORED or meaning == "equal" else None
    way, step = bound - counter.start, counter.step
    if meaning == "not_equal":
        return Until(way // step) if way * step > 0 and not way % step else None
    if meaning in ("greater", "greater_equal"):
        way, step = -way, -step
    if step <= 0:
        return None  # It never ends.
    if meaning in ("less", "greater"):
        return Until(-(-way // step))
    return Until(way // step + 1) if meaning in ("less_equal", "greater_equal") else None
