"""Writes what a comparison found into boxes and the summary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..ir import CallTypes, Node, Value
from ..ir.changes import Change, Changes
from ..outline import Group
from .findings import ObservedTypes
from .places import Place
from .scene import Scene
from .tally import Tally
from .text import attribute_text
from .wire.levels import BoxChange, ChangeList, WireBox

MOST_STOPS = 500
"""For each kind of rewrite."""
_ABSENT = "none"
_UNKNOWN = "not known"


class ChangeWriter:
    def __init__(self, scene: Scene, changes: Changes, *, final: bool) -> None:
        self._scene, self._changes, self._final = scene, changes, final
        self._counts: Tally[int] = Tally(lambda node: int(node.id in changes.by_id), sum)

    def describe(self, box: WireBox, place: Place, types: CallTypes) -> None:
        change = self._changes.by_id.get(place.node.id) if place.node else None
        if place.node and change:
            box["change"] = self._box_change(place.node, change, types)
        elif self._scene.is_ghost(place):
            box["change"] = {"kind": "removed"}
        if held := self._counts.of(place) - bool(change):
            box["changesHeld"] = held
        if not isinstance(place.part, Group) and place.role is None:
            folded = (old for node in place.nodes for old in self._changes.folded.get(node.id, ()))
            if rows := [(old.op, old.name) for old in folded]:
                box["precomputed"] = rows

    def summary(self) -> ChangeList:
        changes = self._changes
        found = [self._places(nodes[:MOST_STOPS]) for _, _, nodes in changes.rewrites]
        ways = {way: None for own in found for place in own for way in (place, *place.ancestors())}
        order = sorted(ways, key=_reading_order)
        index: dict[Place | None, int] = {place: at for at, place in enumerate(order)}
        return {
            "headline": changes.headline,
            "littleMatched": changes.little_matched,
            "places": [(place.id, index.get(place.parent, -1)) for place in order],
            "rewrites": [
                {"kind": kind, "text": text, "count": len(nodes), "stops": sorted(stops)}
                for (kind, text, nodes), own in zip(changes.rewrites, found, strict=True)
                for stops in [{index[place] for place in own}]
            ],
        }

    def _places(self, nodes: Iterable[Node]) -> list[Place]:
        """A change in a body is visited at its first call."""
        drawn = filter(None, map(self._changes.stand_ins.get, nodes))
        calls = ((node, self._scene.first_call_of(node.graph)) for node in drawn)
        return [call.place(call.outline.leaf_of[node]) for node, call in calls if call]

    def _box_change(self, node: Node, change: Change, types: CallTypes) -> BoxChange:
        written: BoxChange = {"kind": change.kind}
        if change.before:
            written["text"] = change.text
            written["attrs"] = list(_attributes(change, node, types))
            written["types"] = list(self._types(change.before, node, types))
        return written

    def _types(
        self, before: tuple[Node, ...], node: Node, types: CallTypes
    ) -> Iterator[tuple[str, str, str]]:
        if isinstance(types, ObservedTypes):  # Only the new model ran, and a size is no change.
            types = types.inferred
        table, text = self._changes.types_before, self._scene.symbols.type
        old_types = table.final() if self._final else table.fast()
        old, new = _boundary(before), _boundary((node,))
        for name in old:
            if old[name] or new[name]:
                was = ", ".join(
                    text(old_types.definition(value)) or _UNKNOWN for value in old[name]
                )
                now = ", ".join(text(types.of(value)) or _UNKNOWN for value in new[name])
                yield name, was or _ABSENT, now or _ABSENT


def _attributes(change: Change, node: Node, types: CallTypes) -> Iterator[tuple[str, str, str]]:
    """Those that differ. A fusion's parts keep their own, so only the new node's are listed."""
    attrs, names = types.attrs(node), list(types.attrs(node))
    if change.kind == "changed":
        (old,) = change.before
        names += [name for name in old.attrs if name not in attrs]
        if old.op != node.op:
            yield "operator", old.op, node.op
    for name in names:
        texts = (attribute_text(old.attrs[name]) for old in change.before if name in old.attrs)
        was = "; ".join(dict.fromkeys(texts)) or "unset"
        now = attribute_text(attrs[name]) if name in attrs else "unset"
        if was != now:
            yield name, was, now


def _boundary(nodes: tuple[Node, ...]) -> dict[str, list[Value]]:
    members = set(nodes)
    read = dict.fromkeys(value for node in nodes for value in node.inputs if value)
    entering = [value for value in read if value.producer not in members]
    return {
        "inputs": [value for value in entering if not value.is_constant],
        "weights": [value for value in entering if value.role == "weight"],
        "outputs": [value for node in nodes for value in node.outputs if value not in read],
    }


def _reading_order(place: Place) -> list[tuple[int, str]]:
    return [(way.part.start, way.role or "") for way in (place, *place.ancestors())][::-1]
