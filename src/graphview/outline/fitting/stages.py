"""Finds the stages of a network: chains of blocks of one role or one class, at one resolution."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from ...ir.describing import settings_of
from ...ir.settings import Convolution
from ..blocks import Block
from ..dag import Dag
from .items import Item
from .repeats import stem

_READ_FURTHER = ("dense_layer", "normal_cell")
"""The results of these are read beyond the next block."""
_STAGED_ROLES = (
    "residual",
    "bottleneck",
    "inverted_residual",
    "inception",
    "separable",
    *_READ_FURTHER,
)
_FEWEST_HALVINGS = 3


def find_stages(level: Dag[Item]) -> Iterator[list[int]]:
    """The members of each stage. They may differ in detail, as a stage's first block does."""
    convolutions = [bool(item.block and item.block.meaning == "conv") for item in level.items]

    def is_lone_convolution(index: int) -> bool:
        around = (*level.before[index], *level.after[index]) if convolutions[index] else ()
        return convolutions[index] and not any(convolutions[at] for at in around if at >= 0)

    # Settings are slow to read, and a convolution without a like neighbour makes no stage.
    kinds = [None if is_lone_convolution(at) else _kind(i) for at, i in enumerate(level.items)]
    successors: dict[int, int] = {}
    for index, kind in enumerate(kinds):
        if kind is None:
            continue
        previous = max((s for s in level.before[index] if s >= 0 and kinds[s] == kind), default=-1)
        if previous >= 0 and _may_continue(level, previous, index):
            successors.setdefault(previous, index)
    followers = set(successors.values())
    for first in successors:
        chain = [] if first in followers else [first]
        while chain and chain[-1] in successors:
            chain.append(successors[chain[-1]])
        yield from (stage for stage in _cut(level, chain) if len(stage) > 1)


def _kind(item: Item) -> Hashable | None:
    """Equal for the items that may share a stage."""
    block = item.block
    if block is None:
        holds_a_stack = item.inside and any(child.is_stack for child in item.inside.items)
        return (
            (item.module_class, stem(item.name))
            if item.module_class and not holds_a_stack
            else None
        )
    if block.role in (None, "layer"):
        return _kind_of_layer(block) if block.meaning == "conv" else None
    name = stem(item.name) if item.is_named else ""
    if block.role == "transformer_layer":
        return block.role, name, sum(member.role == "attention" for member in block.members)
    return (block.role, name) if block.role in _STAGED_ROLES else None


def _kind_of_layer(block: Block) -> Hashable | None:
    conv = settings_of(block.node)
    if not isinstance(conv, Convolution) or block.resamples or conv.out_channels is None:
        return None
    after = tuple(member.meaning for member in block.members if member.category != "layout")
    return conv.kernel, conv.out_channels, conv.groups, conv.dilation, conv.activation, after


def _may_continue(level: Dag[Item], previous: int, index: int) -> bool:
    """Whether only `index` reads `previous`. Dense layers and cells have more readers."""
    block = level.items[index].block
    if block and block.role in _READ_FURTHER:
        return True
    return level.after[previous] == [index]


def _cut(level: Dag[Item], chain: list[int]) -> list[list[int]]:
    """Cuts before each change of resolution or width, unless every block makes one."""
    items = [level.items[index] for index in chain]
    projects = [bool(item.block and item.block.has_projected_shortcut) for item in items]
    halving = [own or item.resamples for own, item in zip(projects, items, strict=True)]
    if any(projects):
        # Where a stage begins by widening, a block that only strides is the end of one.
        begins = [*projects[1:], True]
        halving = [
            h and (own or not b) for h, own, b in zip(halving, projects, begins, strict=True)
        ]
    if all(halving) and len(chain) >= _FEWEST_HALVINGS:
        return [chain]
    stages: list[list[int]] = []
    for index, halves in zip(chain, halving, strict=True):
        if halves or not stages:
            stages.append([])
        stages[-1].append(index)
    return stages
