"""The pieces of links within one level, and how they join through frames."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..ir import Value
from ..ir.calls import arguments, results
from ..outline import Group, Wire
from .places import GraphCall, Place


class Piece(NamedTuple):
    """An end of None lies on the level's frame."""

    source: Place | None
    target: Place | None
    value: Value | None
    port: str
    source_port: str
    target_port: str
    is_back: bool = False


def pieces(level: Place) -> list[Piece]:
    if isinstance(level.part, Group):
        return list(_in_group(level, level.part, None))
    if inner := level.inner:
        return list(_in_group(level, inner.outline.root, inner))
    return list(_to_bodies(level))


def _in_group(level: Place, group: Group, body: GraphCall | None) -> Iterator[Piece]:
    """`body` is given when the group is all of a body, whose frame has the caller's ports."""
    children = level.children
    starts = [child.part.start for child in children]

    def piece(wire: Wire, target: Place | None, target_port: str) -> Piece | None:
        if wire.source is not None and group.holds(wire.source):
            source = children[bisect_right(starts, wire.source.start) - 1]
            is_back = target is not None and (
                wire.is_back or source.part.start >= target.part.start
            )
            return Piece(source, target, wire.value, wire.port, wire.port, target_port, is_back)
        if level.parent is None:
            return None  # The model reads a value that nothing defines.
        outer = body.arguments.get(wire.value) if body and wire.value else None
        source_port = outer.id if outer else wire.port
        return Piece(None, target, wire.value, wire.port, source_port, target_port)

    found = [piece(wire, child, wire.port) for child in children for wire in child.part.reads]
    if body is not None:
        found += [
            piece(wire, None, outer.id)
            for outer, inner in results(*body.path[-1]).items()
            if (wire := body.outline.returned.get(inner))
        ]
    elif level.parent is not None:
        found += [piece(wire, None, wire.port) for wire in group.writes]
    return filter(None, found)


def body_values(frame: Place) -> tuple[list[Value], list[Value]]:
    """The caller's values that enter and leave the box of one body among several."""
    assert frame.parent is not None and frame.parent.node is not None and frame.role is not None
    node, call = frame.parent.node, frame.call
    captured = call.outliner.captures.of_graph(frame.bodies[frame.role])
    entering = dict.fromkeys([*arguments(node, frame.role).values(), *captured])
    linked = [value for value in entering if value not in call.outline.hidden]
    return linked, list(results(node, frame.role))


def _to_bodies(level: Place) -> Iterator[Piece]:
    for frame in level.children:
        entering, leaving = body_values(frame)
        yield from (Piece(None, frame, v, v.id, v.id, v.id) for v in entering)
        yield from (Piece(frame, None, v, v.id, v.id, v.id) for v in leaving)


def join(levels: list[Place]) -> Iterator[tuple[Piece, Place, Place]]:
    """Follows each link through the open levels. Yields its first piece and its two ends."""
    inward: defaultdict[tuple[Place, str], list[tuple[Place, Piece]]] = defaultdict(list)
    outward: defaultdict[tuple[Place, str], list[tuple[Place, Piece]]] = defaultdict(list)
    fed: set[tuple[Place, str]] = set()
    everything = [(level, piece) for level in levels for piece in pieces(level)]
    for level, piece in everything:
        side = outward if piece.source else inward
        side[piece.source or level, piece.source_port].append((level, piece))
        if piece.target is None:
            fed.add((level, piece.target_port))
    for first_level, first in everything:
        if first.source is None or (first.source, first.source_port) in fed:
            continue
        pending = [(first_level, first)]
        while pending:
            level, piece = pending.pop()
            if piece.target is None:
                pending += outward.get((level, piece.target_port), ())
            elif onward := inward.get((piece.target, piece.target_port)):
                pending += onward
            else:
                yield first, first.source, piece.target
