"""The Kendryte K210, as nncase 0.1 lays it out."""

from __future__ import annotations

import math

from ...ir import settings_of
from ...ir.settings import Convolution, ImageAxes
from ..dims import itemsize
from .arena import Arena
from .schedule import Activation, Schedule, ScheduleStep
from .target import Footprint, Footprints, Target

LINE_BYTES = 64
KPU_BYTES = 32_768 * LINE_BYTES


def kpu_lines(channels: int, height: int, width: int) -> int:
    """Narrow rows of several channels share a line, and a wide row takes several."""
    channels_per_line = 4 if width <= 16 else 2 if width <= 32 else 1
    return -(-width // LINE_BYTES) * height * -(-channels // channels_per_line)


class MainArena(Arena):
    """Takes the top of the highest block that fits."""

    def _choose(self, blocks: list[tuple[int, int]], first_fit: int) -> int:
        return max(start for _, start in blocks[first_fit:])

    def _splits_from_top(self) -> bool:
        return True


class KpuArena(MainArena):
    """Takes the top and the bottom in turn."""

    def __init__(self) -> None:
        super().__init__(KPU_BYTES)
        self._took_top = False

    def _splits_from_top(self) -> bool:
        self._took_top = not self._took_top
        return self._took_top


def _measure(schedule: Schedule) -> Footprints:
    footprints = {}
    for activation in schedule.activations:
        each = itemsize(dtype := activation.type.dtype)
        if activation.shape is not None and each is not None:
            is_quantised = each <= 1 and "int" in str(dtype)
            size = math.prod(activation.shape) * (1 if is_quantised else 4)
            footprints[activation] = Footprint("main", size, alignment=8)
    for step in schedule.steps:
        if step.node.spec.category != "conv":
            continue
        for tensor, axes in _images(step):
            if tensor and tensor.shape and len(tensor.shape) in (3, 4):
                footprints[tensor] = _in_kpu(tensor.shape, axes)
    return footprints


def _images(step: ScheduleStep) -> list[tuple[Activation | None, ImageAxes | None]]:
    """A convolution's input and result, each with its axes if the reader knows them."""
    result = step.outputs[0] if step.outputs else None
    found = settings_of(step.node, step.types)
    if isinstance(found, Convolution) and step.node.input_at(found.input):
        return [(step.inputs[found.input], found.input_axes), (result, found.output_axes)]
    image = next((each for each in step.inputs if each and len(each.shape or ()) > 2), None)
    return [(image, None), (result, None)]


def _in_kpu(shape: tuple[int, ...], axes: ImageAxes | None) -> Footprint:
    """Where the axes are not known they are taken to be the KPU's own, with channels first."""
    order = (axes.channels, *axes.spatial) if axes and axes.spatial else ()
    if not order or not all(-len(shape) <= axis < len(shape) for axis in order):
        order = tuple(range(1, len(shape)))
    channels, *rows, width = (shape[axis] for axis in order)
    lines = kpu_lines(channels, math.prod(rows), width)
    return Footprint("kpu", lines * LINE_BYTES, is_dense=False)


K210 = Target({"kpu": KpuArena, "main": MainArena}, _measure)
