"""The Kendryte K210, as nncase 0.1 lays it out."""

from __future__ import annotations

import math
import re

from ..dims import itemsize
from .arena import Arena
from .schedule import Schedule, ScheduleStep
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
        image = next((a for a in step.inputs if a and len(a.shape or ()) > 2), None)
        for is_output, tensor in enumerate([image, *step.outputs[:1]]):
            if tensor and tensor.shape and len(tensor.shape) in (3, 4):
                axes = _axes(step, len(tensor.shape), bool(is_output))
                sizes = dict(zip(axes, tensor.shape, strict=True))
                *rows, width = (sizes[axis] for axis in "01" if axis in sizes)
                lines = kpu_lines(sizes["f"], math.prod(rows), width)
                footprints[tensor] = Footprint("kpu", lines * LINE_BYTES, is_dense=False)
    return footprints


def _axes(step: ScheduleStep, rank: int, is_output: bool) -> str:
    """A letter for each axis: b for the batch, f for the channels, 0 and 1 for the rest."""
    attrs, spatial = {**step.node.spec.defaults, **step.attrs}, "01"[: rank - 2]
    if labels := re.fullmatch(r"(\w+)_\w+->(\w+)", str(attrs.get("dim_labels"))):
        axes = labels[1 + is_output]
        if sorted(axes) == sorted(f"bf{spatial}"):
            return axes
    if stated := attrs.get("data_format"):
        is_last = not re.search("NC|first", str(stated))
    else:
        # Convolutions that name their padding, and no layout, all keep their channels last.
        is_last = "padding" in attrs or attrs.get("channels_last") or "Nhwc" in step.node.op
    return f"b{spatial}f" if is_last else f"bf{spatial}"


K210 = Target({"kpu": KpuArena, "main": MainArena}, _measure)
