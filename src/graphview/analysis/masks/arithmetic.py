"""Operators that work on lazy tensors element by element."""

from __future__ import annotations

from typing import Any, get_args

import numpy as np

from ...ir import Meaning
from ...ir.meanings import UnaryMeaning
from ..elementwise import FUNCTIONS
from .tensors import Index, Lazy, Origin, Unsure, arbitrary, derived, origin_of, uniform

_LARGEST_SCALE = 1000  # A larger factor or term can turn data into a mask.
_ORDERINGS = ("less", "less_equal", "greater", "greater_equal")
UNARY = (*get_args(UnaryMeaning), "tanh", "sigmoid", "relu", "cast")


def apply(meaning: Meaning | None, operands: list[Lazy], dtype: str | None) -> Lazy:
    """The result of one of `FUNCTIONS`, given its element type if that is known."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    is_exact = all(operand.is_shape_exact for operand in operands)
    if any(operand.is_arbitrary for operand in operands):
        result = _on_arbitrary(meaning, operands, dtype)
    else:
        result = _computed(meaning, operands, dtype)
    return result._replace(shape=shape, is_shape_exact=is_exact)


def _on_arbitrary(meaning: Meaning | None, operands: list[Lazy], dtype: str | None) -> Lazy:
    """Data is taken to hide nothing, so it must not decide what is hidden."""
    is_decisive = meaning == "log" or (meaning == "select" and operands[0].is_arbitrary)
    if is_decisive or meaning in (*_ORDERINGS, "equal", "not_equal") or _kind(dtype) in (bool, int):
        raise Unsure
    known = [operand for operand in operands if not operand.is_arbitrary]
    if meaning in ("maximum", "minimum", "clip"):
        is_ordinary = all(each.number is not None for each in known)
    else:
        is_ordinary = all(
            each.number is not None and abs(each.number) < _LARGEST_SCALE for each in known
        )
    if is_ordinary:
        return arbitrary((), is_shape_exact=False)
    if meaning == "add":
        return known[0]  # The same tensor, so that layers which share a mask share its reading.
    if meaning in ("mul", "div"):
        if known[0].number is not None and meaning == "mul":
            raise Unsure
        operands = [uniform(1.0) if each.is_arbitrary else each for each in operands]
    return _computed(meaning, operands, dtype)


def _computed(meaning: Meaning | None, operands: list[Lazy], dtype: str | None) -> Lazy:
    function, kind = FUNCTIONS[meaning], _kind(dtype)
    if kind is None and meaning in ("cast", "div"):
        raise Unsure
    is_logic = kind is bool and meaning in ("and", "or", "xor", "not")

    def compute(index: Index) -> Any:
        given = [operand.at(index) for operand in operands]
        result = function(*(each.astype(bool) if is_logic else each for each in given))
        return result if kind is None else result.astype(kind, copy=False)

    origin = _order_of(operands) if meaning in _ORDERINGS else Origin.NONE
    if all(operand.number is not None for operand in operands):
        return uniform(compute(()), origin=origin | origin_of(operands))
    own_shape = np.broadcast_shapes(*(operand.own_shape for operand in operands))
    return derived(own_shape, compute, *operands, origin=origin)


def _order_of(compared: list[Lazy]) -> Origin:
    if all(each.number is None for each in compared):
        return Origin.ORDER | Origin.MUTUAL_ORDER
    # `mask > 0` only converts a padding mask.
    return Origin.NONE if origin_of(compared) == Origin.INPUT else Origin.ORDER


def _kind(dtype: str | None) -> type | None:
    if dtype is None:
        return None
    return bool if dtype == "bool" else int if "int" in dtype else float
