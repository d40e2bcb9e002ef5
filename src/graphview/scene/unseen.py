"""The dependencies that have no link in the picture, because folded operators carry them.

A trace in the browser follows these as well as the links, and so lights what `view.trace` returns.
They pass through frames at ports, as links do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ..ir import Node, Value
from ..ir.calls import arguments, insides, results, steering_inputs
from ..outline import Leaf, Part
from .places import GraphCall, Place
from .wire.levels import UnseenSegment

Need = Value | Node
"""A value, or a node that must have run."""


class _Strand(NamedTuple):
    """A dependency between two leaves, or its piece in one level. None is the frame."""

    source: Part | None
    target: Part | None
    need: Need
    only_forward: bool = False
    outer: Value | None = None
    """What the caller names it, where it passes a body's frame."""


def port_of(need: Need) -> str:
    return need.id if isinstance(need, Value) else f"^{need.id}"


def steers(node: Node | None, need: Need) -> bool:
    """Whether it decides if a call's bodies run, and so affects all that is in them."""
    if node is None or not node.bodies:
        return False
    return need in (steering_inputs(node) if isinstance(need, Value) else node.control_inputs)


def handed_back(node: Node, role: str) -> list[tuple[Value, Value]]:
    """Pairs of a node's output and a body's output behind it. A condition is behind them all."""
    return list(results(node, role).items() or product(node.outputs, insides(node)[role].outputs))


class Unseen:
    """The unseen dependencies of one call."""

    def __init__(self, call: GraphCall, *, draws_weights: bool) -> None:
        self._call = call
        self._draws_weights = draws_weights
        self._outline = outline = call.outline
        self._makers: dict[Need, Leaf] = {}
        self._showing: defaultdict[Need, list[Leaf]] = defaultdict(list)
        """The boxes that show a value without making it: outputs, and weights."""
        for leaf in outline.root.leaves:
            if leaf.value and self._only_shows(leaf):
                self._showing[leaf.value].append(leaf)
            else:
                self._makers.update((wire.value, leaf) for wire in leaf.writes if wire.value)
        self.entering: dict[Part, dict[Need, None]] = {}
        self.leaving: dict[Part, dict[Need, None]] = {}
        self._pieces: dict[Part, dict[_Strand, None]] = {}
        for strand in (*self._between_leaves(), *self._from_shown(), *self._across_frame()):
            self._cut(strand)

    def segments(self, place: Place) -> list[UnseenSegment]:
        """Those that end at a box, and those that lead from it to its level's frame."""
        if place.role is not None:
            return list(self._around_body(place, place.role))
        return [self._segment(place, piece) for piece in self._pieces.get(place.part, ())]

    def _between_leaves(self) -> Iterator[_Strand]:
        for leaf in self._outline.root.leaves:
            linked = {wire.port for wire in leaf.reads}
            for reader, need in self._needs(leaf):
                if port_of(need) in linked or not self._has_origin(need):
                    continue
                source = self._source_of(need)
                # What a call's folded operators give it must still find its way into the body.
                if source is not leaf or (reader and reader is leaf.node and insides(reader)):
                    yield _Strand(source, leaf, need, outer=None if source else self._outer(need))

    def _from_shown(self) -> Iterator[_Strand]:
        """What reads a value lies downstream of each box that shows it."""
        for value, (*others, last) in self._showing.items():
            yield from (_Strand(other, last, value, only_forward=True) for other in others)
        for leaf in self._outline.root.leaves:
            for reader, need in self._needs(leaf):
                if reader and need in self._showing:
                    yield _Strand(self._showing[need][-1], leaf, need, only_forward=True)

    def _across_frame(self) -> Iterator[_Strand]:
        """A loop's variables that start without a link, and results that leave without one."""
        call = self._call
        for inner, outer in call.arguments.items():
            if (leaf := self._makers.get(inner)) and all(wire.source for wire in leaf.reads):
                yield _Strand(None, leaf, inner, outer=outer)
        has_links = bool(call.path and results(*call.path[-1]))
        for outer, inner in handed_back(*call.path[-1]) if call.path else ():
            wire = self._outline.returned.get(inner)
            if wire is None or wire.value is not inner:
                yield _Strand(self._source_of(inner), None, inner, outer=outer)
            elif not has_links:
                yield _Strand(wire.source, None, inner, outer=outer)

    def _needs(self, leaf: Leaf) -> Iterator[tuple[Node | None, Need]]:
        if leaf.value and self._only_shows(leaf):
            yield None, leaf.value
        for node in leaf.nodes:
            if node not in node.graph.ghosts:
                yield from ((node, value) for value in self._call.outliner.captures.reads(node))
                yield from ((node, other) for other in node.control_inputs)

    def _only_shows(self, leaf: Leaf) -> bool:
        return leaf.kind == "output" or leaf.value in self._outline.hidden

    def _source_of(self, need: Need) -> Leaf | None:
        node = need.producer if isinstance(need, Value) else need
        return self._makers.get(need) or (self._outline.leaf_of.get(node) if node else None)

    def _outer(self, need: Need) -> Value | None:
        return self._call.arguments.get(need) if isinstance(need, Value) else None

    def _has_origin(self, need: Need) -> bool:
        """Whether some box stands for where it comes from. For most weights, none does."""
        if self._source_of(need):
            return True
        if isinstance(need, Node) or not (
            self._outer(need) or need.graph is not self._outline.graph
        ):
            return False
        origin = self._call.origin(need)
        return self._draws_weights or origin.producer is not None or not origin.is_constant

    def _cut(self, strand: _Strand) -> None:
        """Cuts a strand into a piece for each level that it passes."""
        up, down = _way_out(strand.source), _way_out(strand.target)
        while len(up) > 1 and len(down) > 1 and up[-1] is down[-1]:
            del up[-1], down[-1]
        for way, ports in ((up, self.leaving), (down, self.entering)):
            for part in way:
                ports.setdefault(part, {})[strand.need] = None
        need, only_forward = strand.need, strand.only_forward
        for piece in (
            *(_Strand(part, None, need, only_forward) for part in up[:-1]),
            strand._replace(source=up[-1] if up else None, target=down[-1] if down else None),
            *(_Strand(None, part, need, only_forward) for part in down[:-1]),
        ):
            # What passes straight through a body is in the `reach` of its box.
            if holder := piece.target or piece.source:
                self._pieces.setdefault(holder, {})[piece] = None

    def _segment(self, place: Place, piece: _Strand) -> UnseenSegment:
        segment: UnseenSegment = {"port": port_of(piece.need)}
        if piece.target is None:
            segment["leaves"] = True
        elif piece.source is not None:
            segment["source"] = self._call.place(piece.source).id
        if piece.outer is not None:
            segment["outerPort"] = piece.outer.id
        if isinstance(piece.need, Node) and piece.need.bodies:
            segment["control"] = True
        if piece.target and steers(place.node, piece.need):
            segment["steers"] = True
        if piece.only_forward:
            segment["onlyForward"] = True
        return segment

    def _around_body(self, place: Place, role: str) -> Iterator[UnseenSegment]:
        """Those between a calling node's frame and the box of one of its several bodies."""
        assert place.parent is not None and place.parent.node is not None
        node = place.parent.node
        captured = self._call.outliner.captures.of_graph(place.bodies[role])
        for value in dict.fromkeys([*arguments(node, role).values(), *captured]):
            if value in self._outline.hidden and self._has_origin(value):
                yield {"port": value.id}
        for value in () if results(node, role) else node.outputs:
            yield {"port": value.id, "leaves": True}


def _way_out(part: Part | None) -> list[Part]:
    """A part and the groups around it, short of the root."""
    way = []
    while part is not None and part.parent is not None:
        way.append(part)
        part = part.parent
    return way
