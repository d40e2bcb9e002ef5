"""One plane of a tensor, small enough to send as a heat map."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .wire.messages import HeatMap, Plane

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_CELLS = 128
"""Along each side."""
_COLOR_CHANNELS = 4
_BACKGROUND_SHARE = 0.5  # A value that fills this much of a row is no peak.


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


def heat_map(
    array: NDArray[Any], plane: Plane | None, names: Sequence[str] = (), *, has_images: bool
) -> HeatMap:
    """Without a `plane`, it shows the first one that holds a NaN or infinity, else the first."""
    rank, array = array.ndim, np.atleast_2d(array)
    if plane is None:
        axes = default_axes(array.shape, has_images=has_images)
        if "row" in names and "column" in names and array.shape[names.index("row")] > 1:
            axes = names.index("row"), names.index("column")
        plane = {"axes": axes, "index": _start(array)}
    down, across = plane["axes"]
    picks = [slice(None) if axis in (down, across) else i for axis, i in enumerate(plane["index"])]
    picked = array[tuple(picks)]
    picked = np.abs(picked) if picked.dtype.kind == "c" else picked
    values = (picked if down < across else picked.T).astype(np.float64)
    tall, wide = (math.ceil(size / MAX_CELLS) for size in values.shape)
    # Among log-probabilities, the largest magnitude is the least likely class.
    by_height = not (values > 0).any()
    cells = _pooled(_pooled(values, wide, by_height=by_height).T, tall, by_height=by_height).T
    found: HeatMap = {
        "plane": plane,
        "shape": list(array.shape),
        "rank": rank,
        "block": (tall, wide),
        "cells": base64.b64encode(cells.astype("<f8").tobytes()).decode(),
    }
    if any(names) and len(names) == array.ndim:
        found["names"] = list(names)
    return found


def _start(array: NDArray[Any]) -> list[int]:
    flaws = np.isnan(array) if array.dtype.kind in "fcV" else None
    if flaws is not None and not flaws.any():
        flaws = np.isinf(array)
    first = 0 if flaws is None else int(flaws.argmax())
    return [int(index) for index in np.unravel_index(first, array.shape)]


def _pooled(values: NDArray[np.float64], block: int, *, by_height: bool) -> NDArray[np.float64]:
    """One element of each run along a row.

    That is a NaN, else the row's highest value, such as a winning class, else its lowest, else an
    infinity. Failing those, it is the highest of the run or the one of largest magnitude.
    """
    if block == 1:
        return values
    runs = np.pad(values, ((0, 0), (0, -values.shape[1] % block)), mode="edge")
    tests = [np.isnan(runs), _stands_out(runs, np.fmax), _stands_out(runs, np.fmin), np.isinf(runs)]
    priority = np.select(tests, [np.int8(rank) for rank in range(len(tests), 0, -1)], np.int8(0))
    runs, priority = runs.reshape(len(runs), -1, block), priority.reshape(len(runs), -1, block)
    first = priority.argmax(2, keepdims=True)
    usual = (runs if by_height else np.abs(runs)).argmax(2, keepdims=True)
    return np.take_along_axis(runs, np.where(priority.any(2, keepdims=True), first, usual), 2)[
        ..., 0
    ]


def _stands_out(rows: NDArray[np.float64], extreme: np.ufunc) -> NDArray[np.bool_]:
    """Where each row has its extreme, unless that is its background, as the zeros of a mask are."""
    is_extreme: NDArray[np.bool_] = rows == extreme.reduce(rows, 1, keepdims=True)
    is_extreme &= is_extreme.mean(1, keepdims=True) < _BACKGROUND_SHARE
    return is_extreme
