"""Remembers a target by id, so that it can be found again in another scene."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...ir import Node
from ...scene.places import Place
from ...scene.scene import Scene
from ...scene.targets import Target, Targets


@dataclass(frozen=True)
class Anchor:
    """One box, or with no `box`, every call of a node."""

    box: str | None
    node: str | None
    """A node's id. With a `box`, it is used only in a scene that lacks that box."""


def anchors_of(targets: Targets, target: Target) -> tuple[Anchor, ...]:
    targets.places(found := _listed(target))  # Refuses a node with too many calls.
    return tuple(map(_anchor, targets.resolve(found)))


def note_anchors(targets: Targets, target: Target) -> tuple[Anchor, ...]:
    """The same, except that a module of several boxes has only its largest, at each call."""
    if isinstance(target, Iterable) and not isinstance(target, str | bytes):
        return tuple(anchor for item in target for anchor in note_anchors(targets, item))
    anchors = anchors_of(targets, target)
    calls = targets.module(target) if isinstance(target, str) else []
    if anchors != tuple(_anchor(place) for places in calls for place in places):
        return anchors
    return tuple(_anchor(targets.largest(places)) for places in calls)


def _listed(target: Target) -> Target:
    """The target with its iterables as lists, because a generator can be read only once."""
    if isinstance(target, Iterable) and not isinstance(target, str | bytes):
        return [_listed(item) for item in target]
    return target


def _anchor(found: Place | Node) -> Anchor:
    if isinstance(found, Node):
        return Anchor(None, found.id)
    return Anchor(found.id, next((node.id for node in found.nodes), None))


class Finder:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._nodes = {node.id: node for node in scene.nodes}

    def places(self, anchors: Iterable[Anchor]) -> list[Place]:
        """The boxes of those anchors, leaving out what the scene lacks."""
        found: list[Place] = []
        for anchor in anchors:
            if anchor.box is not None and (place := self._scene.find(anchor.box)):
                found.append(place)
            elif anchor.node in self._nodes:
                found += self._scene.places_of(self._nodes[anchor.node])
        return list(dict.fromkeys(found))
