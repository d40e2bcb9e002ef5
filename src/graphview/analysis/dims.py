"""Turns symbolic shapes into numbers, and element types into bytes."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Any

from ..ir import Model, Value
from ..ir.types import Dim, Shape

Dims = Mapping[str, int]

BATCH = "batch"
"""The key that also binds a first dimension without a name."""
UNNAMED = "?"
"""What `unbound` calls a size that no key can bind."""

_LONGEST_FORMULA = 400
_OPERATORS: dict[type, Callable[..., Fraction | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base ** range(9).index(power),  # Refuses all but small powers.
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Fraction | int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "ceiling": math.ceil,
    "min": min,
    "max": max,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
}


def bind(shape: Shape, dims: Dims | None) -> tuple[int, ...] | None:
    """The shape in numbers, or None if any size stays unknown."""
    sizes = [size_of(dim, axis, dims or {}) for axis, dim in enumerate(shape or ())]
    known = tuple(size for size in sizes if size is not None)
    return known if shape is not None and len(known) == len(sizes) else None


def unbound(shape: Shape, dims: Dims | None) -> list[str]:
    """The names that `dims` lacks for this shape, each once, and `UNNAMED` for the nameless."""
    if shape is None:
        return [UNNAMED]
    given, names = dims or {}, []
    for axis, dim in enumerate(shape):
        if size_of(dim, axis, given) is None:
            names += [name for name in _names(dim, axis) if name not in given] or [UNNAMED]
    return list(dict.fromkeys(names))


def size_of(dim: Dim, axis: int, dims: Dims) -> int | None:
    if dim is None:
        return dims.get(BATCH) if axis == 0 else None
    if isinstance(dim, int):
        return dim if dim >= 0 else None
    if dim in dims:
        return dims[dim]
    formula = _parse(dim)
    try:
        size = None if formula is None else _evaluate(formula, dims)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return int(size) if size is not None and size >= 0 and size.denominator == 1 else None


def names_in(shapes: Iterable[Shape]) -> list[str]:
    """The keys that would bind these shapes, each once."""
    names = (name for shape in shapes for name in unbound(shape, None))
    return [name for name in dict.fromkeys(names) if name != UNNAMED]


def input_names(model: Model) -> list[str]:
    """The symbolic sizes of the model's inputs."""
    return names_in(value.shape for value in model.main.inputs if not value.is_constant)


def sizes_given(inputs: Mapping[Value, Any]) -> dict[str, int]:
    """The dims that these arrays give to the inputs that they feed."""
    return {
        dim or BATCH: size
        for value, array in inputs.items()
        for axis, (dim, size) in enumerate(zip(value.shape or (), array.shape, strict=False))
        if isinstance(dim, str) or (dim is None and axis == 0)
    }


def check_dims(model: Model, dims: Dims | None) -> dict[str, int]:
    """A plain copy of `dims`. Refuses a key that the model lacks, or a size that is none."""
    if dims is None:
        return {}
    if not isinstance(dims, Mapping):
        raise TypeError(f"dims maps names to sizes, such as {{'batch': 1}}. Got {dims!r}.")
    inputs = input_names(model)
    for name, size in dims.items():
        if name not in inputs and name not in _inner_names(model):
            valid = f"Use {', '.join(map(repr, inputs))}." if inputs else "Leave dims out."
            raise ValueError(f"{model.name} has no dimension named {name!r}. {valid}")
        if isinstance(size, bool) or not isinstance(size, Integral) or size < 0:
            raise ValueError(f"dims[{name!r}] must be a whole number, 0 or more. Got {size!r}.")
    return {name: int(size) for name, size in dims.items()}


def itemsize(dtype: str | None) -> float | None:
    """Bytes for each element: 0.5 for `int4`. None for strings and unknown types."""
    if dtype == "bool":
        return 1
    match = re.match(r"(?:q?u?int|b?float|complex)(\d+)", dtype or "")
    if not match:
        return None
    bits = int(match[1])
    return bits / 8 if bits % 8 else bits // 8


def byte_size(dtype: str | None, shape: Shape, dims: Dims | None) -> int | None:
    """The whole bytes that a tensor takes, or None."""
    sizes, each = bind(shape, dims), itemsize(dtype)
    if sizes is None or each is None:
        return None
    return -(-math.prod(sizes) * int(each * 8) // 8)


def _inner_names(model: Model) -> Iterator[str]:
    for graph in model.graphs:
        yield from names_in(value.shape for value in graph.values.values())


def _names(dim: Dim, axis: int) -> list[str]:
    if not isinstance(dim, str):
        return [BATCH] if dim is None and axis == 0 else []
    formula = _parse(dim)
    if formula is None:
        return [dim]
    parts = list(ast.walk(formula))
    called = {part.func for part in parts if isinstance(part, ast.Call)}
    found = [part for part in parts if isinstance(part, ast.Name) and part not in called]
    return [part.id for part in sorted(found, key=lambda part: part.col_offset)]


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr | None:
    """None for a name that is no formula, such as `batch size`."""
    try:
        return ast.parse(text, mode="eval").body if len(text) <= _LONGEST_FORMULA else None
    except (SyntaxError, ValueError):
        return None


def _evaluate(part: ast.expr, dims: Dims) -> Fraction:
    match part:
        case ast.Constant(int(number)):
            return Fraction(number)
        case ast.Name(name):
            return Fraction(dims[name])
        case ast.UnaryOp(op, operand):
            rule, operands = _OPERATORS[type(op)], [operand]
        case ast.BinOp(left, op, right):
            rule, operands = _OPERATORS[type(op)], [left, right]
        case ast.Call(ast.Name(name), operands):
            rule = _FUNCTIONS[name.lower()]
        case _:
            raise ValueError("no formula of sizes")
    size = Fraction(rule(*(_evaluate(operand, dims) for operand in operands)))
    if max(abs(size.numerator), size.denominator).bit_length() > 256:
        raise ValueError("no tensor is that large")
    return size
