"""Searches the part of a large model that the browser does not hold."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import islice

from ..ir import CallTypes, Node
from .captions import label_of
from .messages import RemoteHit
from .places import Place
from .scene import Scene
from .tally import Tally
from .text import attribute_rows

MAX_HITS = 100


def search_unsent(scene: Scene, sent: Container[str], query: str) -> list[RemoteHit]:
    """The first boxes outside the sent levels whose nodes mention every word of the query."""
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

    return [
        {
            "box": place.id,
            "label": label_of(scene, place),
            "name": place.node.name if place.node else "",
            "path": [frame.id for frame in place.ancestors()][::-1],
        }
        for place in islice(places(), MAX_HITS)
    ]


def _mentions(scene: Scene, node: Node, types: CallTypes) -> Iterator[str]:
    yield from (node.name, node.op, "/".join(node.scope))
    yield from (value.name for value in (*node.inputs, *node.outputs) if value)
    yield from (scene.symbols.type(types.of(value)) for value in node.outputs)
    yield from (f"{name}={text}" for name, text in attribute_rows(node.attrs))


def _plain(text: str) -> str:
    return re.sub(r" ?= ?", "=", re.sub(r"×|, |(?<=\d)x(?=\d)", ",", text.lower()))
