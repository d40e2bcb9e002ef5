"""The feature maps between the stages of a convolutional network."""

from __future__ import annotations

from collections.abc import Callable

from ..analysis.axes import keeps_axes
from ..ir import CallTypes, Value, settings_of
from ..ir.settings import Convolution, Pool, Transposition
from ..outline import WRAPPER_SHARE
from .captions import outputs_of
from .places import Place
from .scene import Scene
from .wire.levels import Slab

_MOST_STAGES = 40
"""A longer level is no overview."""
_FEWEST_SLABS = 3
"""Fewer show no progress, as in a transformer that begins with one convolution."""
_LONGEST_WAY = 32
"""The most operators between a tensor and a convolution or pool that tells its axes."""
_IMAGE_RANK = 4


def slabs_of(
    scene: Scene, level: Place, types: CallTypes, shows_maps: Callable[[Place], bool]
) -> list[tuple[int, Slab]]:
    """For a level that holds most of the model, each child whose result has new sizes or maps."""
    is_overview = scene.ops.of(level) >= WRAPPER_SHARE * scene.ops.of(scene.root)
    if not is_overview or level.kind == "repeat" or len(level.children) > _MOST_STAGES:
        return []
    slabs: list[tuple[int, Slab]] = []
    for at, child in enumerate(level.children):
        results = outputs_of(child) if child.kind != "output" and child.role is None else []
        slab = _slab(results[-1], types) if results else None
        is_new = not (slabs and slabs[-1][1] == slab)
        if slab and (is_new or (child.kind == "repeat" and shows_maps(child))):
            slabs.append((at, slab))
    has_maps = any(shows_maps(level.children[at]) for at, _ in slabs)
    return slabs if has_maps or len(slabs) >= _FEWEST_SLABS else []


def _slab(value: Value, types: CallTypes) -> Slab | None:
    shape = types.of(value).shape or ()
    sizes = [size for size in shape[1:] if isinstance(size, int)]
    if not len(shape) == len(sizes) + 1 == _IMAGE_RANK:
        return None
    if not (axis := channel_axis(value, types)):
        return None
    text = "×".join(map(str, sizes))
    channels = sizes.pop(axis - 1)
    height, width = sizes
    if height * width <= 1:
        return None
    return {"channels": channels, "height": height, "width": width, "text": text}


def channel_axis(value: Value, types: CallTypes) -> int | None:
    """Of a batch of images or feature maps. It looks no further than the nearest convolution."""
    if not _is_image(value, types):
        return None
    return _channels_behind(value, types) or _channels_ahead(value, types)


def _channels_behind(value: Value, types: CallTypes) -> int | None:
    """The channel axis, as the nearest convolution or pool upstream left it."""
    axes = list(range(_IMAGE_RANK))  # For each axis of the value, that of the tensor at hand.
    for _ in range(_LONGEST_WAY):
        if (node := value.producer) is None:
            break
        found = settings_of(node, types)
        if isinstance(found, Convolution | Pool):
            image = found.output_axes if isinstance(found, Convolution) else found.axes
            return axes.index(image.channels % _IMAGE_RANK) if image else None
        if isinstance(found, Transposition) and found.permutation:
            axes = [found.permutation[axis] % _IMAGE_RANK for axis in axes]
        elif not keeps_axes(node):
            break
        sources = [each for each in node.inputs if each and _is_image(each, types)]
        if not sources:
            break
        value = sources[0]
    return None


def _channels_ahead(value: Value, types: CallTypes) -> int | None:
    """The channel axis, as the first convolution downstream takes it."""
    for _ in range(_LONGEST_WAY):
        node = next((each for each in value.consumers if each.spec.meaning != "shape"), None)
        if node is None or not node.outputs:
            break
        if isinstance(found := settings_of(node, types), Convolution):
            return found.input_axes.channels % _IMAGE_RANK if found.input_axes else None
        if not (keeps_axes(node) and _is_image(value := node.outputs[0], types)):
            break
    return None


def _is_image(value: Value, types: CallTypes) -> bool:
    return not value.is_constant and len(types.of(value).shape or ()) == _IMAGE_RANK
