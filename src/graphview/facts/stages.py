"""The blocks, stages and resolutions of a convolutional network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import prod

from ..ir import CallTypes, Node, settings_of
from ..ir.settings import Convolution
from ..outline import Outline
from ..outline.blocks import Block, Role

Size = tuple[int, ...]

_NOUNS: Mapping[Role | None, str] = {
    "residual": "residual block",
    "bottleneck": "residual block",
    "inverted_residual": "inverted residual block",
    "inception": "inception module",
    "dense_block": "dense block",
}


@dataclass(frozen=True)
class Stages:
    convolutions: int
    resolutions: list[Size]
    """Of the convolutions' results, largest first. Empty unless all are known."""
    blocks: dict[str, int]
    """How many there are of each kind."""
    is_complete: bool
    """Whether no sum of two paths lies among the blocks without being part of one."""
    stages: list[int]
    """How many blocks in a row give a tensor of one shape. Empty where that is not known."""


def read_stages(outline: Outline, types: CallTypes) -> Stages | None:
    """None for a model without convolutions."""
    dag = outline.blocks
    convs = [conv for block in dag.items for conv in _convolutions(block)]
    if not convs:
        return None
    sizes = [_resolution(node, types) for node in convs]
    # What is pooled to one position, as in a gate or a classifier, is no longer an image.
    known = {size for size in sizes if size and prod(size) > 1}
    found = {at: b for at, b in enumerate(dag.items) if b.role in _NOUNS and _convolutions(b)}
    counts = Counter(_NOUNS[block.role] for block in found.values())
    is_complete = not any(
        block.meaning == "add" and len(dag.before[at]) > 1
        for at, block in enumerate(dag.items[: max(found, default=0)])
    )
    shapes = [_shape_of_stage(block, types) for block in found.values()]
    # One convolution between two blocks only resamples. More are a block of another kind.
    gaps = (dag.items[first + 1 : second] for first, second in pairwise(found))
    is_unbroken = all(sum(len(_convolutions(block)) for block in gap) <= 1 for gap in gaps)
    is_staged = is_complete and is_unbroken and None not in shapes and "dense block" not in counts
    return Stages(
        len(convs),
        [] if None in sizes else sorted(known, key=prod, reverse=True),
        counts,
        is_complete,
        [len(list(run)) for _, run in groupby(shapes)] if is_staged else [],
    )


def _convolutions(block: Block) -> list[Node]:
    """Cutting an image into patches does not make a network convolutional."""
    if block.role == "patch_embedding":
        return []
    return [node for node in block.operators() if node.spec.meaning == "conv"]


def _resolution(node: Node, types: CallTypes) -> Size | None:
    conv, shape = settings_of(node, types), types.of(node.outputs[0]).shape
    axes = conv.output_axes.spatial if isinstance(conv, Convolution) and conv.output_axes else None
    if not (axes and shape) or max(axes) >= len(shape):
        return None
    sizes = tuple(size for axis in axes if isinstance(size := shape[axis], int))
    return sizes if len(sizes) == len(axes) else None


def _shape_of_stage(block: Block, types: CallTypes) -> object:
    """Inception modules of one stage differ in their channels, so only their resolution counts."""
    if block.role == "inception":
        return _resolution(_convolutions(block)[-1], types)
    shape = types.of(block.operators()[-1].outputs[0]).shape
    if not shape or not any(isinstance(size, int) for size in shape[1:]):
        return None
    return tuple(size for size in shape[1:] if isinstance(size, int))
