"""Makes up inputs that a model is likely to accept."""

from __future__ import annotations

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import COPIES, Model, ModelError, Value
from .contract import Feeds
from .inputs import numpy_type

SEED = 0
_LENGTH = 16
_IMAGE_SIDE = 64
_INDICES = 10


def made_up_inputs(model: Model, dims: Mapping[str, int] | None) -> tuple[Feeds, str]:
    """The inputs, and a sentence that says how they were made."""
    inputs = model.main.inputs
    sizes = _checked_dims(model, dims or {})
    unnamed: list[str] = []
    shapes = {value: _shape(value, sizes, unnamed) for value in inputs}
    # What a `lengths` input measures.
    length = next((s[1] for v, s in shapes.items() if len(s) > 1 and v.shape != s), 1)
    random = np.random.default_rng(SEED)
    feeds = {value: _sample(value, shapes[value], length, random) for value in inputs}
    chosen = [f"{name} = {size}" for name, size in sizes.items()] + unnamed
    detail = f", with {', '.join(chosen)}" if chosen else ""
    return feeds, f"Inputs were made up from seed {SEED}{detail}."


def _checked_dims(model: Model, dims: Mapping[str, int]) -> dict[str, int]:
    shapes = (value.shape or () for value in model.main.inputs)
    known = list(dict.fromkeys(dim for shape in shapes for dim in shape if isinstance(dim, str)))
    for name, size in dims.items():
        if name not in known:
            raise ModelError(
                f"No input has a size called {name!r}. "
                + (f"Choose among: {', '.join(known)}." if known else "Leave dims= out.")
            )
        if not isinstance(size, Integral) or size < 0:
            raise ModelError(f"The size {name} must be a whole number, 0 or more, not {size!r}.")
    return {name: int(size) for name, size in dims.items()}


def _shape(value: Value, sizes: dict[str, int], unnamed: list[str]) -> tuple[int, ...]:
    declared = (None,) if value.shape is None else value.shape
    shape = []
    for axis, dim in enumerate(declared):
        if isinstance(dim, int):
            shape.append(dim)
        elif dim is None:
            shape.append(_size("", axis, len(declared)))
        else:  # It may be a sum, such as `past_length + 1`.
            terms = [dim] if dim in sizes else [term.strip() for term in dim.split("+")]
            symbols = [term for term in terms if not term.isdecimal()]
            shape.append(
                sum(int(term) for term in terms if term.isdecimal())
                + sum(sizes.setdefault(name, _size(name, axis, len(declared))) for name in symbols)
            )
    if None in declared:
        unnamed.append(f"{value.name} of shape {shape}")
    return tuple(shape)


def _size(name: str, axis: int, rank: int) -> int:
    name = name.lower()
    if "batch" in name:
        return 1
    if "total" in name:  # A cache's length and the new tokens'.
        return 2 * _LENGTH
    if "channel" in name:
        return 3
    if re.search("seq|len|time|token|frame", name):
        return _LENGTH
    if axis == 0:
        return 1
    return _IMAGE_SIDE if rank == 4 else _LENGTH


def _sample(
    value: Value, shape: tuple[int, ...], length: int, random: np.random.Generator
) -> NDArray[Any]:
    dtype = numpy_type(value) or np.dtype(np.float32)
    name = value.name.lower()
    is_setting = len(shape) <= 1
    data: Any
    if dtype.kind == "O":
        data = "text"
    elif dtype.kind == "b" or "mask" in name:
        data = 1
    elif dtype.kind in "iu" and value.quantization and np.size(value.quantization.scale) == 1:
        # The numbers that the float version of the model gets, so that their runs compare.
        steps = np.round(random.random(shape) / value.quantization.scale)
        limits = np.iinfo(dtype)
        data = np.clip(steps + value.quantization.zero_point, limits.min, limits.max)
    elif dtype.kind not in "iu":
        is_factor = is_setting and re.search("scale|speed|temperature|rate", name)
        data = 1 if is_factor else random.random(shape)
    elif is_setting and re.search(r"len(gth)?s?(\b|_)", name):
        data = length
    elif "position" in name and shape:
        data = np.arange(shape[-1])
    elif re.search("type|segment", name):
        data = 0
    elif dtype.itemsize == 1 and len(shape) > 1:  # Pixels, or quantised activations.
        data = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
    elif rows := _fewest_rows(value):
        data = random.integers(0, rows, shape)
    else:
        data = 1 if is_setting else random.integers(0, 2, shape)
    return np.broadcast_to(data, shape).astype(dtype, order="C")


def _fewest_rows(value: Value) -> int | None:
    """A bound on indices that every table looked up with them allows."""
    bounds = []
    pending, seen = [value], {value}
    while pending:
        indices = pending.pop()
        for node in indices.consumers:
            if node.spec.meaning == "gather" or node.spec.category == "embedding":
                tables = [v for v in node.inputs if v and v is not indices and v.shape]
                sizes = [n for table in tables for n in (table.shape or ())[:1]]
                bounds += [n if isinstance(n, int) else 2 for n in sizes]
            elif node.spec.meaning in ("reshape", "cast", *COPIES, "transpose"):
                pending += [output for output in node.outputs if output not in seen]
                seen.update(node.outputs)
    return min(_INDICES, *bounds) if bounds else None
