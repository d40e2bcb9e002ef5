"""Every channel of a box's result, a page at a time, and a first layer's kernels."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from ...ir import ModelError, settings_of
from ...ir.settings import Convolution
from ..places import Place
from ..scene import Scene
from ..wire.messages import Sheet, Tiles
from .boxes import planes_of
from .pictures import Array, kernels_picture, maps_picture

PAGE = 64
_MOST_COLUMNS = 8
_WIDTH = 544
"""In pixels: twice the inspector's, for dense screens."""
_GAP = 4


def sheet_of(scene: Scene, place: Place, page: int) -> Sheet | None:
    planes = planes_of(scene, place)
    if planes is None or planes[0].size < 2:
        return None
    page = min(max(page, 0), math.ceil(len(planes) / PAGE) - 1)
    chosen = slice(page * PAGE, (page + 1) * PAGE)
    if not np.isfinite(planes[chosen]).all():
        return None  # These maps would paint a NaN as zero. The inspector's heat map marks it.
    columns = min(_MOST_COLUMNS, max(3, math.ceil(math.sqrt(len(planes)))))
    side = _WIDTH // columns - _GAP

    def tiles(picture: str) -> Tiles:
        return {"picture": picture, "columns": columns, "count": len(planes[chosen])}

    sheet: Sheet = {
        "page": page,
        "first": chosen.start,
        "channels": len(planes),
        "maps": tiles(maps_picture(planes[chosen], columns, side, _GAP)),
    }
    if (kernels := _first_kernels(place)) is not None and len(kernels) == len(planes):
        sheet["kernels"] = tiles(kernels_picture(kernels[chosen], columns, side, _GAP))
    return sheet


def _first_kernels(place: Place) -> Array | None:
    """As [kernel, row, column, colour], if the box's one convolution reads an image."""
    convolutions = [node for node in place.nodes if node.spec.category == "conv"]
    if len(convolutions) != 1:
        return None
    found = settings_of(node := convolutions[0], place.call.types(False))
    if not isinstance(found, Convolution) or found.is_transposed or found.groups not in (1, None):
        return None
    weight, colors, count = node.input_at(found.weight), found.in_channels, found.out_channels
    if weight is None or colors not in (1, 3) or len(sides := tuple(found.kernel or ())) != 2:
        return None
    with suppress(ModelError):
        array = place.call.origin(weight).numpy().astype(np.float32)
        is_first = bool(found.input_axes and found.input_axes.channels == 1)
        orders = {
            (*sides, colors, count): (3, 0, 1, 2),
            (count, *sides, colors): (0, 1, 2, 3),
        }
        if is_first:
            orders[count, colors, *sides] = (0, 2, 3, 1)
        if weight.quantization:
            array -= np.ravel(weight.quantization[1])[0]
        return array.transpose(orders[array.shape]) if array.shape in orders else None
    return None
