"""Searches the part of a large model that the browser does not hold."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import islice

from ..ir import CallTypes, Node
from .headings import title_of
from .places import Place, way_to
from .scene import Scene
from .tally import Tally
from .targets import Targets
from .text import attribute_rows
from .wire.messages import RemoteHit

MAX_HITS = 100


def search_unsent(scene: Scene, sent: Container[str], query: str) -> list[RemoteHit]:
    """Outside the sent levels: the module of that path, and nodes that mention every word."""
    words = _plain(query).split()
    # Shapes at a call are not known without visiting it, so bodies match by what they declare.
    main_types = scene.main.types(final=False)

    def matches(node: Node) -> bool:
        types = main_types if node.graph is scene.model.main else CallTypes()
        text = _plain(" ".join(_mentions(scene, node, types)))
        return all(word in text for word in words)

    found = {node for node in scene.nodes if matches(node)} if words else set()
    holds: Tally[bool] = Tally(found.__contains__, any)

    def places() -> Iterator[Place]:
        pending = scene.root.children[::-1]
        while pending:
            place = pending.pop()
            is_unsent = place.parent is not None and place.parent.id not in sent
            if is_unsent and place.node and not found.isdisjoint(place.nodes):
                yield place
            if place.can_open and holds.of(place):
                pending += reversed(place.children)

    module = _module_hits(scene, sent, query.strip())
    taken = {box for hit in module for box in hit["module"]["boxes"]}
    others = islice((place for place in places() if place.id not in taken), MAX_HITS)
    return module + [_hit(scene, place, place.node.name if place.node else "") for place in others]


def _module_hits(scene: Scene, sent: Container[str], path: str) -> list[RemoteHit]:
    """One hit for the module with that path, unless the browser holds all of its boxes."""
    targets = Targets(scene)
    try:
        places = [place for call in targets.module(path) for place in call]
    except ValueError:  # It has more calls than can be shown.
        return []
    if all(place.parent is None or place.parent.id in sent for place in places):
        return []
    hit = _hit(scene, targets.largest(places), path)
    hit["module"] = {"boxes": [p.id for p in places], "open": [p.id for p in way_to(places)]}
    return [hit]


def _hit(scene: Scene, place: Place, name: str) -> RemoteHit:
    label = title_of(scene, place, place.call.types(final=False))
    return {"box": place.id, "label": label, "name": name, "path": [p.id for p in place.way()]}


def _mentions(scene: Scene, node: Node, types: CallTypes) -> Iterator[str]:
    yield from (node.name, node.op, "/".join(node.scope))
    yield from (value.name for value in (*node.inputs, *node.outputs) if value)
    yield from (scene.symbols.type(types.of(value)) for value in node.outputs)
    yield from (f"{name}={text}" for name, text in attribute_rows(node.attrs))


def _plain(text: str) -> str:
    return re.sub(r" ?= ?", "=", re.sub(r"×|, |(?<=\d)x(?=\d)", ",", text.lower()))
