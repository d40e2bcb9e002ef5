"""Samples a framework's variable, whose elements training changes under a loaded model."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Shape, Tensor, Type
from ...ir.types import LiveSample

_MOST_ELEMENTS = 4096  # A step of training moves nearly every element, and loading stays quick.
Read = Callable[[tuple[slice, ...]], NDArray[Any]]


def variable_data(variable: Any, kind: Type) -> Tensor:
    """The data of a variable of Keras or TensorFlow. Slicing it there would compile a kernel."""

    def read() -> NDArray[Any]:
        return np.asarray(variable.numpy())

    live = live_sample(variable, kind.shape, lambda at: np.asarray(read()[at]))
    return Tensor(kind.dtype, kind.shape, read, in_memory=True, live=live)


def live_sample(variable: object, shape: Shape, read: Read) -> LiveSample | None:
    """`read` gives the elements at a subscript. None if they cannot be read."""
    sizes = [size for size in shape or () if isinstance(size, int)]
    if shape is None or len(sizes) < len(shape):
        return None
    digest_now = partial(_digest, read, _subscript(sizes))
    if (digest := digest_now()) is None:
        return None
    return LiveSample(variable, digest, digest_now, math.prod(sizes) <= _MOST_ELEMENTS)


def _subscript(sizes: list[int]) -> tuple[slice, ...]:
    """Evenly spread over every axis."""
    steps, kept = [1] * len(sizes), list(sizes)
    while math.prod(kept) > _MOST_ELEMENTS:
        axis = kept.index(max(kept))
        steps[axis], kept[axis] = 2 * steps[axis], math.ceil(kept[axis] / 2)
    return tuple(slice(None, None, step) for step in steps)


def _digest(read: Read, subscript: tuple[slice, ...]) -> int | None:
    try:
        return zlib.crc32(read(subscript).tobytes())
    except Exception:  # Each framework refuses sparse, sharded or freed tensors in its own way.
        return None
