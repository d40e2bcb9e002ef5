"""The data of constants. It is None where the source elides it or NumPy cannot hold it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Tensor, element_count
from ..common.dtypes import numpy_dtype
from .module import HloShape

_NOISE = re.compile(r"/\*.*?\*/|(?<=nan)\(0x\w+\)|[{}(),]")


def _dtype(shape: HloShape) -> np.dtype[Any] | None:
    if not re.fullmatch(r"bool|(u?int|b?float|complex)\d\w*", shape.element):
        return None
    try:
        return numpy_dtype(shape.element)
    except TypeError:
        return None


def literal_from_text(text: str, shape: HloShape) -> Tensor | None:
    """Raises `ValueError` or `OverflowError` if the text does not fit the shape."""
    dtype = _dtype(shape)
    if dtype is None or element_count(shape.dims) is None or "..." in text:
        return None
    words = _NOISE.sub(" ", text).split()
    flat: NDArray[Any]
    if shape.element == "bool":
        flat = np.array([word in ("true", "1") for word in words])
    elif "int" in shape.element:
        flat = np.array([int(word) for word in words], dtype)
    else:
        flat = np.array(words, np.float64)
        flat = flat.view(np.complex128) if dtype.kind == "c" else flat
    with np.errstate(over="ignore"):
        array = flat.astype(dtype).reshape(_sizes(shape))
    return Tensor(shape.element, shape.dims, array.copy, in_memory=True)


def literal_from_proto(stored: Any, shape: HloShape) -> Tensor | None:
    """`stored` holds bytes or numbers, in the order of the shape's layout."""
    dtype, count = _dtype(shape), element_count(shape.dims)
    if dtype is None or count is None:
        return None
    is_raw, sizes = isinstance(stored, bytes), _sizes(shape)
    per_element = dtype.itemsize if is_raw else 2 if dtype.kind == "c" else 1
    order = shape.minor_to_major[::-1] or tuple(range(len(sizes)))
    if len(stored) != count * per_element or sorted(order) != list(range(len(sizes))):
        return None

    def read() -> NDArray[Any]:
        flat: NDArray[Any]
        if is_raw:
            flat = np.frombuffer(stored, dtype)
        else:
            scalar = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
            flat = np.array(stored, scalar).view(dtype)
        physical = flat.reshape([sizes[axis] for axis in order])
        return physical.transpose([order.index(axis) for axis in range(len(order))])

    return Tensor(shape.element, shape.dims, read, in_memory=True)


def _sizes(shape: HloShape) -> list[int]:
    return [dim for dim in shape.dims if isinstance(dim, int)]
