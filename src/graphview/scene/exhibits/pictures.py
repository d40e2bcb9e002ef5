"""Paints small maps as PNG images. Ink on a clear ground suits the light and the dark theme."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_PINK, _BLUE, _ORANGE = (208, 72, 152), (92, 104, 226), (226, 128, 52)
_SHADES = 128
_IMAGENET = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_CLIP = np.array([0.481, 0.458, 0.408]), np.array([0.269, 0.261, 0.276])
_CAFFE_MEANS = np.array([103.939, 116.779, 123.68])
_SLACK = 0.01
_BRIGHTEST = 99.5
"""The percentile at which a map saturates, so that one outlier does not blank it."""
_DIMMEST = 0.3
"""How much of an image shows where attention does not look."""


def pooled(values: Array, most: int) -> tuple[Array, tuple[int, int]]:
    """The highest of each block, so that no side is longer than `most`, and the blocks' size."""
    blocks = (math.ceil(values.shape[-2] / most), math.ceil(values.shape[-1] / most))
    for axis, block in zip((-1, -2), blocks[::-1], strict=True):
        if block > 1:
            values = np.maximum.reduceat(values, range(0, values.shape[axis], block), axis)
    return values, blocks


def _resized(values: Array, height: int, width: int) -> Array:
    """By the nearest element, since viewers differ in how they enlarge an image."""
    rows = np.arange(height) * values.shape[0] // height
    return np.asarray(values[rows][:, np.arange(width) * values.shape[1] // width])


def _grid(cells: Sequence[Array], columns: int, gap: int) -> Array:
    (height, width), rest = cells[0].shape[:2], cells[0].shape[2:]
    rows = math.ceil(len(cells) / columns)
    whole = np.zeros((rows * (height + gap) - gap, columns * (width + gap) - gap, *rest), np.uint8)
    for at, cell in enumerate(cells):
        y, x = at // columns * (height + gap), at % columns * (width + gap)
        whole[y : y + height, x : x + width] = cell
    return whole


def _address(pixels: Array, inks: Sequence[tuple[int, int, int]] = ()) -> str:
    """With `inks`, each pixel is an ink's index times `_SHADES`, plus its strength."""
    from PIL import Image

    image, file, options = Image.fromarray(pixels), io.BytesIO(), {}
    if inks:
        image.putpalette([part for ink in inks for part in ink * _SHADES])
        options["transparency"] = bytes(range(0, 256, 256 // _SHADES)) * len(inks)
    image.save(file, "PNG", compress_level=3, **options)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _strength(shares: Array) -> Array:
    return np.asarray(np.clip(np.nan_to_num(shares), 0, 1) * (_SHADES - 1), np.uint8)


def heads_picture(heads: Array, columns: int, side: int, gap: int) -> str:
    """A root lets weights show beside the near 1 that a first token often takes."""
    small = np.nan_to_num(pooled(heads, side)[0])
    shades = _strength(np.sqrt(small / np.maximum(small.max((1, 2), keepdims=True), 1e-12)))
    return _address(_grid([_resized(head, side, side) for head in shades], columns, gap), [_PINK])


def gazes_picture(gazes: Array, image: Array, columns: int, side: int, gap: int) -> str:
    """The image once for each head, lit where that head looks."""
    from PIL import Image

    small = np.asarray(Image.fromarray(image).resize((side, side)))
    cells = []
    for gaze in np.nan_to_num(gazes):
        light = _resized(np.sqrt(gaze / max(gaze.max(), 1e-12)), side, side)[..., None]
        lit = small * (_DIMMEST + (1 - _DIMMEST) * light)
        cells.append(np.dstack([lit, np.full((side, side), 255)]))
    return _address(_grid(cells, columns, gap))


def maps_picture(maps: Array, columns: int, side: int, gap: int) -> str:
    """Positive values are blue and negative ones orange. Each map has its own scale."""
    cells = []
    for each in maps:
        small = np.nan_to_num(_shrunk(each.astype(np.float32), side), posinf=0, neginf=0)
        scale = np.percentile(abs(small), _BRIGHTEST) or abs(small).max() or 1
        shades = _strength(abs(small) / scale) + (small < 0).astype(np.uint8) * _SHADES
        cells.append(_centred(shades, side))
    return _address(_grid(cells, columns, gap), [_BLUE, _ORANGE])


def _shrunk(values: Array, side: int) -> Array:
    from PIL import Image

    if max(values.shape) <= side:
        return values
    height, width = _fitted(values, side)
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BOX))


def _fitted(values: Array, side: int) -> tuple[int, int]:
    height, width = (max(1, round(side * n / max(values.shape[:2]))) for n in values.shape[:2])
    return height, width


def _centred(values: Array, side: int) -> Array:
    height, width = _fitted(values, side)
    cell = np.zeros((side, side, *values.shape[2:]), np.uint8)
    y, x = (side - height) // 2, (side - width) // 2
    cell[y : y + height, x : x + width] = _resized(values, height, width)
    return cell


def kernels_picture(kernels: Array, columns: int, side: int, gap: int) -> str:
    """Takes [kernel, row, column, colour]. Zero is grey, and each kernel has its own scale."""
    scales = np.maximum(abs(kernels).max((1, 2, 3), keepdims=True), 1e-12)
    colors = np.broadcast_to(127.5 + 127.5 * kernels / scales, (*kernels.shape[:3], 3))
    opaque = np.concatenate([np.nan_to_num(colors), np.full((*colors.shape[:3], 1), 255)], 3)
    return _address(_grid([_centred(each, side) for each in opaque], columns, gap))


def as_seen(values: Array, side: int) -> Array:
    """A model's input of [row, column, colour] in RGB, by the usual normalisation that fits it."""
    from PIL import Image

    step = max(1, max(values.shape[:2]) // (2 * side))
    values = np.nan_to_num(values[::step, ::step].astype(np.float32), posinf=0, neginf=0)
    readings = [values, (values + 1) / 2]
    if values.shape[2] == 3:
        readings += [values * deviation + mean for mean, deviation in (_IMAGENET, _CLIP)]
    if np.ptp(values) > 2 / _IMAGENET[1].min():
        readings += [values / 255]
        readings += [(values + _CAFFE_MEANS)[..., ::-1] / 255] if values.shape[2] == 3 else []
    fitting = (x for x in readings if x.min() >= -_SLACK and x.max() <= 1 + _SLACK)
    shares = next(fitting, (values - values.min()) / (np.ptp(values) or 1))
    pixels = np.broadcast_to(np.clip(shares, 0, 1) * 255, (*values.shape[:2], 3)).astype(np.uint8)
    height, width = _fitted(pixels, side)
    if height > len(pixels):
        return _resized(pixels, height, width)
    return np.asarray(Image.fromarray(pixels).resize((width, height)))


def image_picture(pixels: Array) -> str:
    return _address(np.ascontiguousarray(pixels))
