"""Joins transformer layers into towers, by the stream that runs through them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..ir import CallTypes, Node, Value
from ..outline import Outline
from ..outline.blocks import AttentionAnatomy, Block
from ..outline.patterns.search import is_light
from ..outline.titles.operators import looks_up_positions
from .layers import LayerFacts, read_layer, self_attention_of

_FARTHEST = 400
"""The most blocks between two layers of one tower, with several layers of another kind."""


@dataclass
class Stack:
    layers: list[LayerFacts]
    positions: list[int]
    """Where each layer is among the outline's blocks."""
    is_mixed: bool = False
    """Whether other layers lie on its stream too, so that its own are not all."""
    follows: Stack | None = None
    """The stack whose result it takes, through a change of width or the like."""
    has_position_table: bool = False
    """Whether a vector for each position joins its input."""


def find_stacks(outline: Outline, types: CallTypes) -> list[Stack]:
    """Encoders come first. A stack that is run twice is listed once."""
    stacks = _Stream(outline, types).stacks()
    distinct: dict[object, Stack] = {}
    for stack in stacks:
        weights = tuple(layer.weights for layer in stack.layers)
        distinct.setdefault(weights if all(weights) else id(stack), stack)
    return sorted(distinct.values(), key=_decodes)


def _decodes(stack: Stack) -> bool:
    return any(layer.causal or layer.cross_attention for layer in stack.layers)


def _passes_the_stream(block: Block) -> bool:
    """Whether what enters it goes on with no weights in its way, perhaps with a branch added."""
    return is_light(block) or block.category == "norm" or block.role == "residual"


def _is_sublayer(block: Block) -> bool:
    """Whether it holds what belongs in a layer. An attention that pools the result does not."""
    return any(
        each.anatomy.is_cross is False
        if isinstance(each.anatomy, AttentionAnatomy)
        else each.anatomy is not None
        for each in block.walk()
    )


class _Stream:
    def __init__(self, outline: Outline, types: CallTypes) -> None:
        self._outline, self._types = outline, types
        self._dag = outline.blocks
        self._items = self._dag.items
        self._positions = {n: at for at, b in enumerate(self._items) for n in b.operators()}

    def stacks(self) -> list[Stack]:
        stacks: list[Stack] = []
        homes: dict[int, Stack] = {}
        for index, block in enumerate(self._items):
            own = self_attention_of(block) if block.role == "transformer_layer" else None
            if own is None or own.is_cross is None:
                continue
            layer = read_layer(block, own, self._outline, self._types)
            entries = list(self._entries(index, own))
            near = self._reach(entries, self._dag.before, _passes_the_stream)
            before = max((at for at in near if at in homes), default=None)
            if before is not None and _continues(homes[before], before, layer):
                stack = homes[before]
                stack.is_mixed |= any(at > before and self._has_weights(at) for at in near)
            else:
                far = self._reach(entries, self._dag.before, _is_no_layer)
                before = max((at for at in far if at in homes), default=None)
                stack = Stack([], [], follows=None if before is None else homes[before])
                stack.is_mixed = self._has_strays(near)
                stack.has_position_table = any(map(self._embeds_positions, far))
                stacks.append(stack)
            stack.layers.append(layer)
            stack.positions.append(index)
            homes[index] = stack
        for stack in stacks:
            readers = self._dag.after[stack.positions[-1]]
            stack.is_mixed |= self._has_strays(
                self._reach(readers, self._dag.after, _passes_the_stream)
            )
        return stacks

    def _entries(self, index: int, own: AttentionAnatomy) -> Iterator[int]:
        """The blocks from which a layer's queries come, rather than its mask or its memory."""
        first = own.projections.get("query")
        values: list[Value | None] = list(first.inputs) if first else [own.operands["query"]]
        seen: set[Node] = set()
        for value in values:
            node = value.producer if value and value not in self._outline.hidden else None
            if node is None or node in seen:
                continue
            seen.add(node)
            if (position := self._positions.get(node, index)) == index:
                values += node.inputs
            else:
                yield position

    def _reach(
        self, starts: Sequence[int], steps: list[list[int]], through: Callable[[Block], bool]
    ) -> set[int]:
        """The blocks that are met from `starts`, going on only from those that `through` takes."""
        found, pending = set(starts), deque(starts)
        while pending and len(found) < _FARTHEST:
            if through(self._items[index := pending.popleft()]):
                fresh = [at for at in steps[index] if at >= 0 and at not in found]
                found.update(fresh)
                pending += fresh
        return found

    def _has_weights(self, index: int) -> bool:
        return any(b.is_projection or b.category == "conv" for b in self._items[index].walk())

    def _embeds_positions(self, index: int) -> bool:
        block = self._items[index]
        return _is_no_layer(block) and any(
            each.role == "position_embedding"
            or (each.category == "embedding" and looks_up_positions(each.node, self._types))
            for each in block.walk()
        )

    def _has_strays(self, positions: set[int]) -> bool:
        blocks = (self._items[at] for at in positions)
        return any(_is_no_layer(block) and _is_sublayer(block) for block in blocks)


def _is_no_layer(block: Block) -> bool:
    return block.role != "transformer_layer"


def _continues(stack: Stack, before: int, layer: LayerFacts) -> bool:
    last = stack.layers[-1]
    changes_mask = {last.causal, layer.causal} == {True, False}
    changes_width = bool(last.width and layer.width) and last.width != layer.width
    return stack.positions[-1] == before and not changes_mask and not changes_width
