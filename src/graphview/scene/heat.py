"""One plane of a tensor, small enough to send as a heat map."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .messages import HeatMap, Plane

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_CELLS = 128
"""Along each side."""
_COLOR_CHANNELS = 4


def default_axes(shape: Sequence[int], *, has_images: bool) -> tuple[int, int]:
    """Height by width where the channels seem to come last, else the last two real axes."""
    if len(shape) == 4 and has_images and min(shape[1:3]) > 1:
        _, first, second, last = shape
        is_squarer = abs(math.log(first / second)) < abs(math.log(second / last))
        if is_squarer or last <= _COLOR_CHANNELS < min(first, second):
            return 1, 2
    real = [axis for axis, size in enumerate(shape) if size > 1]
    if len(real) > 1:
        return real[-2], real[-1]
    across = real[0] if real else len(shape) - 1
    return (0 if across else 1), across


def heat_map(array: NDArray[Any], plane: Plane | None, *, has_images: bool) -> HeatMap:
    """Without a `plane`, it shows the first one that holds a NaN or infinity, else the first."""
    rank, array = array.ndim, np.atleast_2d(array)
    if plane is None:
        plane = {"axes": default_axes(array.shape, has_images=has_images), "index": _start(array)}
    down, across = plane["axes"]
    picks = [slice(None) if axis in (down, across) else i for axis, i in enumerate(plane["index"])]
    picked = array[tuple(picks)]
    picked = np.abs(picked) if picked.dtype.kind == "c" else picked
    values = (picked if down < across else picked.T).astype(np.float64)
    tall, wide = (math.ceil(size / MAX_CELLS) for size in values.shape)
    cells = _pooled(_pooled(values, wide).T, tall).T
    return {
        "plane": plane,
        "shape": list(array.shape),
        "rank": rank,
        "block": (tall, wide),
        "cells": base64.b64encode(cells.astype("<f8").tobytes()).decode(),
    }


def _start(array: NDArray[Any]) -> list[int]:
    flaws = np.isnan(array) if array.dtype.kind in "fcV" else None
    if flaws is not None and not flaws.any():
        flaws = np.isinf(array)
    first = 0 if flaws is None else int(flaws.argmax())
    return [int(index) for index in np.unravel_index(first, array.shape)]


def _pooled(values: NDArray[np.float64], block: int) -> NDArray[np.float64]:
    """Of each run along a row, the element of largest magnitude. `argmax` prefers a NaN."""
    padded = np.pad(values, ((0, 0), (0, -values.shape[1] % block)), mode="edge")
    runs = padded.reshape(len(values), -1, block)
    return np.take_along_axis(runs, np.abs(runs).argmax(2, keepdims=True), 2)[..., 0]
