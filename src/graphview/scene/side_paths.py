"""Tells the links that leave a level's main path: attention's side inputs, and a U's skips."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..ir import CallTypes
from ..outline import Group, Leaf, Outline, Part, Wire, walk
from ..outline.attention_facts import AttentionFacts
from ..outline.blocks import AttentionAnatomy
from ..outline.dag import Dag
from ..outline.fitting.skips import mirrored_skips
from .places import Place
from .segments import Piece
from .wire.levels import SideInput

_MOST_U_BOXES = 60
"""A larger level is no figure, and the search for skips is quadratic."""
_LEAST_IMAGE_RANK = 3
"""A batch of signals. A vector that conditions every block has fewer axes."""


class SideInputs:
    """What the attentions of one graph read beside the stream."""

    def __init__(self, outline: Outline, types: CallTypes) -> None:
        self._uses: dict[Wire, dict[Leaf, SideInput]] = {}
        for part in walk(outline.root):
            block = part.block
            if block and block.role == "attention" and isinstance(block.anatomy, AttentionAnatomy):
                facts = AttentionFacts.of(block.anatomy, types)
                for wire, reader, use in _side_reads(part, facts, outline):
                    self._uses.setdefault(wire, {})[reader] = use
        self._wires = {wire.port: wire for wire in self._uses}

    def of(self, piece: Piece) -> SideInput | None:
        """What a link is to its target, if every operator there takes it as the same."""
        wire = self._wires.get(piece.port)
        if wire is None or piece.target is None or piece.target.role is not None:
            return None
        part = piece.target.part
        readers = (leaf for leaf in wire.readers if part.start <= leaf.start < part.stop)
        uses = {self._uses[wire].get(leaf) for leaf in readers}
        return uses.pop() if len(uses) == 1 else None


def _side_reads(
    attention: Part, facts: AttentionFacts, outline: Outline
) -> Iterator[tuple[Wire, Leaf, SideInput]]:
    entering = set(attention.reads)
    operands = {outline.drawn(value) for value in facts.sides}
    masks = {outline.drawn(value) for value in facts.applied_to_scores}
    has_parts = isinstance(attention, Group) and bool(facts.anatomy.projections)
    for part in attention.children if has_parts and isinstance(attention, Group) else [attention]:
        role = (part.block and part.block.role) if has_parts else "attention_core"
        for leaf in part.leaves:
            for wire in entering.intersection(leaf.reads):
                is_given = wire.source is None or wire.source.kind == "input"
                if role in ("key", "value", "key_value") and facts.anatomy.is_cross:
                    yield wire, leaf, "encoder" if _follows_attention(wire) else "context"
                elif is_given and leaf.node and leaf.node.spec.meaning == "concat":
                    yield wire, leaf, "cache"
                elif wire.value in operands:
                    continue
                elif role == "rotary":
                    yield wire, leaf, "positions"
                elif role == "attention_core" and wire.value in masks:
                    yield wire, leaf, "bias" if facts.has_position_bias else "mask"


def _follows_attention(wire: Wire) -> bool:
    """Whether an attention computed the value, however many operators ago."""
    pending, seen = [wire.source], {wire.source}
    for leaf in pending:
        around: Part | None = leaf
        while around is not None:
            if around.block and around.block.role == "attention":
                return True
            around = around.parent
        sources = {read.source for read in leaf.reads} - seen if leaf else set()
        seen |= sources
        pending += sources
    return False


def skips_among(level: Place, found: Sequence[Piece], types: CallTypes) -> set[Piece]:
    """The links from the way down of a U to its way up. Empty if the level is no U."""
    children = level.children
    if len(children) > _MOST_U_BOXES:
        return set()
    index = {child: at for at, child in enumerate(children)}
    ends = {
        piece: (index[piece.source], index[piece.target])
        for piece in found
        if piece.source and piece.target and piece.value and not piece.is_back
        if (shape := types.of(piece.value).shape) is None or len(shape) >= _LEAST_IMAGE_RANK
    }
    pairs = set(ends.values())
    # A U has two links more than a chain through its boxes.
    if len(pairs) <= len({end for pair in pairs for end in pair}):
        return set()
    before: list[list[int]] = [[] for _ in children]
    for source, target in sorted(pairs):
        before[target].append(source)
    dag = Dag(list(children), before)
    if not (series := mirrored_skips(dag, [_resamples(child.part) for child in children])):
        return set()
    depths = dag.depths()
    low, high = (depths[end] for end in series[-1])
    return {piece for piece, (s, t) in ends.items() if depths[s] <= low and high <= depths[t]}


def _resamples(part: Part) -> bool:
    return any(each.block and each.block.resamples for each in (part, *part.leaves))
